"""Computing the user's metrics from a finished run's predictions. They are no part of its identity."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from treeshift.analysis.records.columns import SETTINGS, section_of
from treeshift.analysis.records.measures import is_built_in
from treeshift.analysis.records.metrics import Measured, Metric, write_metric
from treeshift.analysis.records.runs import Run, inspect
from treeshift.experiments.config import components
from treeshift.experiments.config.identity import canonical, settings_hash
from treeshift.experiments.config.plug_ins import Node, named_nodes
from treeshift.experiments.runs.spec import RunSpec
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.reading import read
from treeshift.parser.sentence import Sentence

_COLUMNS = {"run", "hash", "state", "split", "treebank", "role", "setup", "variant", "large", "small", "document"}
_checked: set[str] = set()


def _definition(name: str, node: Node) -> str:
    return settings_hash(canonical(components.recorded(f"metrics.{name}", node)))


def check_metrics(spec: RunSpec) -> None:
    """Raise unless each user metric has an unused name, and can score the gold dev sentences against themselves."""
    for name, node in named_nodes("metrics", spec.config.metrics):
        if is_built_in(name) or name in _COLUMNS or name in map(section_of, SETTINGS) or name.endswith("_total"):
            raise SettingsError(f"metrics.{name}: results already use that name. Choose another.")
        components.check_signature(f"metrics.{name}", node, (), ("gold", "predicted"))
        if spec.targets and (definition := _definition(name, node)) not in _checked:
            _measured(name, node, spec.targets[-1].part.dev, spec.targets[-1].part.dev)
            _checked.add(definition)


def add_metrics(spec: RunSpec, run: Run) -> Run | None:
    """Return a run with the config's metrics, or None if it lacks one and has no predictions to compute it from."""
    nodes = dict(named_nodes("metrics", spec.config.metrics))
    if not (stale := [name for name in nodes if run.record.metrics.get(name) != _definition(name, nodes[name])]):
        return run
    parses: dict[str, dict[str, tuple[list[Sentence], list[Sentence]]]] = {}
    for target, split in ((target, split) for target in spec.targets for split in ("dev", "test")):
        if run.exported or not (path := run.predictions(target.name, split)):
            return None
        parses.setdefault(target.name, {})[split] = getattr(target.part, split), read(path)
    for name in stale:
        measured = {
            treebank: {split: _measured(name, nodes[name], *pair) for split, pair in splits.items()}
            for treebank, splits in parses.items()
        }
        write_metric(run.path, name, Metric(_definition(name, nodes[name]), measured))
    return next(each for each in inspect(run.path)[0] if each.name == run.name)


def _measured(name: str, node: Node, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Measured:
    metric: Callable[..., Any] = components.callable_of(f"metrics.{name}", node)
    try:
        found = metric(gold, predicted)
        found = found if isinstance(found, Real) else list(found)
    except TreeshiftError:
        raise
    except Exception as error:  # it is the user's code
        raise SettingsError(f"metrics.{name}: {node['_target_']} failed: {type(error).__name__}: {error}") from error
    if isinstance(found, Real) and math.isfinite(found):
        return Measured(float(found))
    if isinstance(found, list) and len(found) == len(gold) and all(map(_is_pair, found)):
        correct, total = ([float(pair[side]) for pair in found] for side in (0, 1))
        return Measured(100 * sum(correct) / sum(total) if sum(total) else 0.0, correct, total)
    raise SettingsError(
        f"metrics.{name}: {node['_target_']} must return one finite number, or a pair (correct, total) for each of "
        f"the {len(gold):,} sentences; got {found!r:.80}."
    )


def _is_pair(value: Any) -> bool:
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(n, Real) and math.isfinite(n) for n in value)
    )
