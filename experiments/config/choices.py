"""What a config's method, weighting and sampler come to, before any data is read."""

import math
from dataclasses import dataclass
from typing import Any

from treeshift.conf.schema import Config, MethodConfig
from treeshift.experiments.config import components, plug_ins
from treeshift.parser.errors import SettingsError

_EQUAL = {"name": "equal", "_target_": "treeshift.parser.training.sampling.Shuffled"}


@dataclass(frozen=True)
class Choices:
    """The method, weights and plug-ins that a config resolves to.

    `idle` explains each given setting that has no effect.
    """

    method: MethodConfig
    w: float | None
    mu: float | None
    loss_weight: dict[str, Any] | None
    sampling_weight: dict[str, Any] | None
    task_schedule: dict[str, Any] | None
    auxiliary: dict[str, dict[str, Any]]  # by name
    encoder: dict[str, Any] | None  # the user's
    idle: list[str]

    @property
    def favour(self) -> str | None:
        """Return the domain that gets mu in the place of the target, if there is one."""
        return (self.sampling_weight or {}).get("favour")


def choose(config: Config) -> Choices:
    """Resolve a config's method, weighting and sampler, or raise if its settings contradict each other."""
    w, idle = config.w, []
    weighting: Any = config.loss_weight if {"_target_", "weights"} & _given(config.loss_weight) else None
    schedule: Any = config.task_schedule if config.task_schedule != _EQUAL else None
    sampler: Any = config.sampling_weight
    mu = sampler.get("mu")
    if not isinstance(mu, int | float | None):
        raise SettingsError(f"sampling_weight.mu must be a number, got {mu}.")
    if config.mu not in (None, mu):
        idle.append(f"mu has no effect on sampling_weight={sampler.get('name')}, which does not read it")
    if mu is None and components.requires("sampling_weight", sampler, "mu"):
        if sampler.get("name") != "paper" or sampler.get("favour"):
            idle.append("sampling_weight has no effect without mu")
        sampler = None

    method = config.method
    if method.name == "auto":
        if method != MethodConfig(name="auto"):
            raise SettingsError("Choose a method, such as method=mtl_shared, before setting its keys.")
        pooled = w is None and not weighting and (sampler or (config.pairing.cross_validate and not schedule))
        method = MethodConfig() if pooled else MethodConfig(name="mtl_shared", head_per_treebank=True)

    if sampler and method.sampler:
        raise SettingsError(
            f"mu cannot be used with method={method.name}, which has its own sampler. "
            "Use method=pooled or method=domain_embedding."
        )
    if sampler and method.head_per_treebank and (mu in (0, 1) or sampler.get("favour")):
        cause = f"mu={mu:g}" if mu in (0, 1) else "sampling_weight.favour"
        raise SettingsError(f"{cause} would leave a head of method={method.name} untrained. Use method=pooled.")
    if sampler and method.trains_on != "all" and not config.teacher:
        idle.append(f"mu has no effect on method={method.name}, which trains on one treebank")
        sampler = mu = None
    if not method.head_per_treebank:
        given = {"w": w is not None, "loss_weight": weighting, "task_schedule": schedule}
        idle += [f"{key} has no effect on method={method.name}, which has one head" for key in given if given[key]]
        w = weighting = schedule = None
    if schedule and (sampler or method.sampler):
        idle.append("task_schedule has no effect when a sampler, such as mu's, chooses the batches")
        schedule = None
    for key, node in (("loss_weight", weighting), ("task_schedule", schedule)):
        if node and not isinstance(node.get("name"), str):
            raise SettingsError(f"{key}.name must be a word, which goes into the run's name; got {node.get('name')}.")
    if weighting and w is not None:
        idle.append(f"w has no effect when loss_weight={weighting['name']} sets the weights")
        w = None
    if w is not None and config.pairing.extra:
        raise SettingsError("w is for two treebanks. Give each its own: loss_weight.weights='{NAME:0.6,...}'.")

    if weighting and "_target_" in weighting:
        components.check("loss_weight", weighting, {"large": 2, "small": 1})
    if method.sampler:
        components.check("method.sampler", method.sampler)
    if sampler and mu is None:  # the sampler's own default
        mu = components.recorded("sampling_weight", sampler).get("mu")
    if not (encoder := plug_ins.own_encoder(config.encoder)):
        idle += [f"encoder.{key} has no effect without encoder._target_" for key in sorted(_given(config.encoder))]
    auxiliary = plug_ins.auxiliary_losses(config.auxiliary)
    if config.unlabelled and not (config.teacher or auxiliary):
        idle.append("unlabelled has no effect without a teacher to label it or an auxiliary loss to read it")
    w, mu = (None if value is None else round(value, 10) for value in (w, mu))
    return Choices(
        method,
        w,
        mu,
        weighting,
        _checked("sampling_weight", sampler),
        _checked("task_schedule", schedule),
        auxiliary,
        encoder,
        idle,
    )


def _given(node: dict[str, Any]) -> set[str]:
    return {key for key, value in node.items() if value is not None}


def _checked(key: str, node: dict[str, Any] | None) -> dict[str, Any] | None:
    if node is None:
        return None
    components.check(key, node)
    return node


def fixed_weights(choices: Choices, tasks: list[str]) -> dict[str, float] | None:
    """Return each task's weight, if the config states them."""
    if choices.w is not None:
        return dict.fromkeys(tasks[:-1], choices.w) | {tasks[-1]: 1 - choices.w}
    weights = (choices.loss_weight or {}).get("weights")
    if weights is None or "_target_" in (choices.loss_weight or {}):
        return None
    if not isinstance(weights, dict) or set(weights) != set(tasks):
        raise SettingsError(f"loss_weight.weights must give a weight to each of {', '.join(tasks)}; got {weights}.")
    numbers = all(isinstance(weight, int | float) and 0 <= weight < math.inf for weight in weights.values())
    if not numbers or not any(weights.values()):
        raise SettingsError(f"loss_weight.weights must be numbers of at least 0, not all 0; got {weights}.")
    return weights
