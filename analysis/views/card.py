"""A model's card, in Markdown."""

import re
from collections.abc import Sequence

import yaml

from treeshift.analysis.records.escaping import markdown
from treeshift.analysis.records.measures import LABELS, measured
from treeshift.analysis.records.record import Origin, Record
from treeshift.analysis.records.runs import Run
from treeshift.analysis.stats.comparison import interval_of

_CREATIVE_COMMONS = re.compile(r"CC BY((?:-NC)?)((?:-SA|-ND)?) (\d\.\d)\b")


def _origins(records: Sequence[Record]) -> dict[str, Origin]:
    """Return the data that the models trained on, by name."""
    trained = {size.name for record in records for size in record.data.values()}
    found: dict[str, Origin] = {}
    for record in records:
        for name, origin in record.origins.items():
            if name in trained or record.settings.folds:
                found.setdefault(name, origin)
    return found


def _hub_licence(licences: Sequence[str | None]) -> str:
    """Return the hub's name for the strictest licence of the data, if all are from Creative Commons."""
    stated = [licence for licence in licences if licence]
    terms = [found.groups() for licence in stated if (found := _CREATIVE_COMMONS.match(licence))]
    if not terms or len(terms) < len(stated):
        return "other" if stated else "unknown"
    non_commercial, sharing, version = max(terms)
    return f"cc-by{non_commercial}{sharing}-{version}".lower()


def _front_matter(origins: Sequence[Origin], base_model: str | None) -> str:
    languages = sorted({origin.language for origin in origins if origin.language})
    fields = {
        "library_name": "treeshift",
        "pipeline_tag": "token-classification",
        "tags": ["dependency-parsing"],
        "language": languages,
        "license": _hub_licence([origin.licence for origin in origins]),
        "base_model": base_model,
    }
    return f"---\n{yaml.safe_dump({key: value for key, value in fields.items() if value}, sort_keys=False)}---"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown(str(value)) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _data(records: Sequence[Record]) -> str:
    used = sorted((size.sentences, size.name) for record in records for size in record.data.values())
    sizes = {name: f"{sentences:,}" for sentences, name in used}  # the most that any of the models saw
    rows = []
    for name, origin in _origins(records).items():
        kind = f"UD {origin.release}" if origin.release else origin.stand_in or "own files"
        kind = "model-labelled text" if origin.labelled_by else "SYNTHETIC" if origin.synthetic else kind
        rows.append((name, kind, sizes.get(name, ""), origin.licence or "not recorded"))
    return _table(("Data", "Kind", "Training sentences", "Licence"), rows)


def scores_of(run: Run, key: str) -> str:
    """Return a run's test scores on one treebank, with their intervals, as Markdown."""
    rows, found = [], run.record.scores[key].test
    for measure in (name for name in LABELS if name in found):
        counts = measured([run], measure)[0].sentences(key, "test")
        interval = interval_of(counts)
        rows.append((LABELS[measure], f"{interval[0]:.2f}", "{:.2f} to {:.2f}".format(*interval[1:])))
    opening = f"On the {found['sentences']:,} test sentences of {markdown(key)}, from gold words:"
    return f"{opening}\n\n{_table(('Measure', 'Score', '95% interval'), rows)}"


def card(
    target: str,
    records: Sequence[Record],
    scores: str,
    commands: Sequence[str],
    limits: Sequence[str],
    base_model: str | None,
) -> str:
    """Return a model's card. `records` are its own, and those of the models that it started from or learned from."""
    sections = [
        _front_matter(list(_origins(records).values()), base_model),
        f"# A dependency parser for {markdown(target)}",
        "Trained with treeshift. Its output is model-labelled.",
        "    treeshift parse MODEL input.txt -o parsed.conllu",
        "## Scores",
        scores,
        "## Data",
        _data(records),
        "Check each licence before you share or use this model. The card's own is the strictest of them. The "
        "model holds word lists from its training data, without addresses, links and long numbers.",
        "## Training",
        "\n".join(f"    {line}" for command in commands for line in command.splitlines())
        or "Its command was not kept.",
        "## Limits",
        "\n".join(f"- {markdown(limit)}" for limit in limits),
    ]
    return "\n\n".join(sections) + "\n"
