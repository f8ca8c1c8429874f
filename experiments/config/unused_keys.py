"""The settings that a run never reads, so that none is silently without effect."""

from itertools import compress
from operator import attrgetter

from treeshift.conf.declarations import settings_of
from treeshift.conf.inactive_settings import Situation
from treeshift.conf.schema import Config, inactive_in
from treeshift.experiments.config.choices import Choices

_KEYS = [setting.key for setting in settings_of(Config)]
_values = attrgetter(*_KEYS)


def unread_keys(
    config: Config, choices: Choices, *, heads: int, datasets: int, whole: bool, splits: bool, in_sweep: bool
) -> dict[str, str]:
    """Return each setting that has no effect on a run, with the reason.

    `sized` must have been applied to the recipe.
    """
    method, embedding, sampler = choices.method, config.embedding, choices.sampling_weight
    return inactive_in(
        Situation(
            method=method.name,
            trains_on=method.trains_on,
            heads=heads,
            datasets=datasets,
            embedding=embedding.name,
            tags=bool(embedding.tags),
            characters=embedding.characters,
            transformer=embedding.transformer,
            predict=config.predict.name,
            outputs=len(config.predict.outputs),
            recipe=config.recipe.name,
            schedule=config.recipe.schedule,
            batching=config.recipe.batching,
            given=frozenset(compress(_KEYS, _values(config))),
            sampler_moves=bool(method.sampler or (sampler and sampler.get("name") not in ("paper", "rounds"))),
            whole=whole,
            splits=splits,
            own_model=embedding.model != config.pairing.bert,
            in_sweep=in_sweep,
        )
    )
