"""The command that trains a condition."""

import shlex

from treeshift.analysis.records.conditions import Condition

_OF_ONE_LAUNCH = ("seed", "seeds", "fold", "workers", "save_model", "done_in", "hydra.sweep.dir", "hydra.sweep.subdir")


def command_of(condition: Condition) -> str:
    """Return the command that trains a condition's model. An export kept no overrides, so DATA stands for its files."""
    known = next(filter(None, (score.run.overrides() for score in condition.scores)), None)
    lines = [line for line in known or _rebuilt(condition) if line.partition("=")[0] not in _OF_ONE_LAUNCH]
    if any(line.startswith("+experiment=") for line in lines):  # its grid must shrink to this one point
        lines = [*lines, *_rebuilt(condition)[1:], "hydra.sweeper.params=null", "hydra.sweeper.grids=null"]
    lines = list({line.partition("=")[0]: line for line in lines}.values())
    everything = [] if condition.scores[0].target.fold is None else ["fold=all"]
    if everything and condition.record.recipe.get("patience"):  # there will be no dev score to stop by
        everything.append(f"max_updates={condition.scores[0].target.updates_to_best}")
    return shlex.join(["treeshift-train", *lines, *everything, "save_model=true"])


def _rebuilt(condition: Condition) -> list[str]:
    settings, traits = condition.record.settings, condition.traits
    values = {
        "method": traits.method,
        "embedding": traits.embedding,
        "recipe": settings.recipe.name,
        "predict": settings.whole["predict"]["name"],
        "domain": traits.treebank if traits.folds else None,
        "folds": traits.folds,
        "size": traits.size,
        "small_size": condition.factors.small_size,
        "loss_weight": traits.weighting,
        "task_schedule": traits.schedule,
        "sampling_weight": traits.sampler,
        "sampling_weight.favour": traits.favour,
        "w": traits.w,
        "mu": traits.mu,
        "max_updates": settings.max_updates,
    }
    return ["DATA", *(f"{key}={value}" for key, value in values.items() if value is not None)]
