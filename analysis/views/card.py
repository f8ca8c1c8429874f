"""A model's card, in Markdown."""

from collections.abc import Mapping, Sequence

import numpy as np

from treeshift.analysis.records.escaping import markdown
from treeshift.analysis.records.measures import LABELS, measured
from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import Run
from treeshift.analysis.stats.bootstrap import score_interval

_FRONT = "---\nlibrary_name: treeshift\npipeline_tag: token-classification\ntags: [dependency-parsing]\n---"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown(str(value)) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _data(records: Sequence[Record], licences: Mapping[str, str]) -> str:
    rows: dict[str, tuple[str, ...]] = {}
    used = sorted((size.sentences, size.name) for record in records for size in record.data.values())
    sizes = {name: f"{sentences:,}" for sentences, name in used}  # the most that any of the models saw
    for record in records:
        for name, origin in record.origins.items():
            if name in sizes or record.settings.folds:
                kind = f"UD {origin.release}" if origin.release else origin.stand_in or "own files"
                kind = "model-labelled text" if origin.labelled_by else "SYNTHETIC" if origin.synthetic else kind
                licence = licences.get(name) if origin.release or origin.stand_in else None
                rows.setdefault(name, (name, kind, sizes.get(name, ""), licence or "not recorded"))
    return _table(("Data", "Kind", "Training sentences", "Licence"), list(rows.values()))


def scores_of(run: Run, key: str) -> str:
    rows, found = [], run.record.scores[key].test.by_name
    for measure in (name for name in LABELS if name in found):
        counts = measured([run], measure)[0].sentences(key, "test")
        interval = score_interval(np.array(counts["words"]), np.array(counts["labelled"]))
        rows.append((LABELS[measure], f"{interval[0]:.2f}", "{:.2f} to {:.2f}".format(*interval[1:])))
    opening = f"On the {found['sentences']:,} test sentences of {markdown(key)}, from gold words:"
    return f"{opening}\n\n{_table(('Measure', 'Score', '95% interval'), rows)}"


def card(
    target: str,
    records: Sequence[Record],
    licences: Mapping[str, str],
    scores: str,
    commands: Sequence[str],
    limits: Sequence[str],
) -> str:
    """`records` are the model's own, and those of the models that it started from or learned from."""
    sections = [
        _FRONT,
        f"# A dependency parser for {markdown(target)}",
        "Trained with treeshift. Its output is model-labelled.",
        "    treeshift parse MODEL input.txt -o parsed.conllu",
        "## Scores",
        scores,
        "## Data",
        _data(records, licences),
        "Check each licence before you share or use this model. It holds word lists from its training data.",
        "## Training",
        "\n".join(f"    {line}" for command in commands for line in command.splitlines())
        or "Its command was not kept.",
        "## Limits",
        "\n".join(f"- {markdown(limit)}" for limit in limits),
    ]
    return "\n\n".join(sections) + "\n"
