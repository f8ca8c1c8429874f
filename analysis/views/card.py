"""A model's card, in Markdown."""

import re
from collections.abc import Sequence

import yaml

from treeshift.analysis.charts.escaping import markdown
from treeshift.analysis.records.conditions import Score
from treeshift.analysis.records.measures import SIZES, label_of
from treeshift.analysis.records.record import Origin, Record
from treeshift.analysis.records.runs import Run
from treeshift.analysis.stats.comparison import interval_of

_CREATIVE_COMMONS = re.compile(r"CC BY((?:-NC)?(?:-SA|-ND)?) (\d\.\d)(?: International| Unported)?")
# The Creative Commons licences that the Hugging Face hub has an id for. It refuses a card with any other.
_HUB_VERSIONS = {
    "by": "2.0 2.5 3.0 4.0",
    "by-sa": "3.0 4.0",
    "by-nc": "2.0 3.0 4.0",
    "by-nd": "4.0",
    "by-nc-nd": "3.0 4.0",
    "by-nc-sa": "2.0 3.0 4.0",
}
_HUB_LICENCES = {f"cc-{terms}-{version}" for terms, versions in _HUB_VERSIONS.items() for version in versions.split()}


def _origins(records: Sequence[Record]) -> dict[str, Origin]:
    """Return the data that the models trained on, by name."""
    trained = {size.name for record in records for size in record.data.values()}
    found: dict[str, Origin] = {}
    for record in records:
        for name, origin in record.origins.items():
            if name in trained or record.settings.folds:
                found.setdefault(name, origin)
    return found


def _hub_licence(licences: Sequence[str | None]) -> dict[str, str]:
    """Return the model card's licence, which combines the terms of the training data's licences.

    A licence without a Hugging Face id is given by name.
    """
    stated = sorted({licence for licence in licences if licence})
    if not stated:
        return {"license": "unknown"}
    matches = [found for licence in stated if (found := _CREATIVE_COMMONS.fullmatch(licence))]
    if len(matches) == len(stated):
        terms = [term for term in ("-NC", "-ND", "-SA") if any(term in found[1] for found in matches)]
        name = f"cc-by{''.join(terms)}-{max(found[2] for found in matches)}".lower()
    else:
        name = "-and-".join(re.sub(r"[^a-z0-9.]+", "-", licence.lower()).strip("-") for licence in stated)
    return {"license": name} if name in _HUB_LICENCES else {"license": "other", "license_name": name}


def _front_matter(origins: Sequence[Origin], base_model: str | None) -> str:
    languages = sorted({origin.language for origin in origins if origin.language})
    fields = {
        "library_name": "treeshift",
        "pipeline_tag": "token-classification",
        "tags": ["dependency-parsing"],
        "language": languages,
        **_hub_licence([origin.licence for origin in origins]),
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
    for measure in (name for name in found if name not in SIZES):
        interval = interval_of(Score(run, key, {}, measure))
        ends = "{:.2f} to {:.2f}".format(*interval[1:]) if interval else ""
        rows.append((label_of(measure), f"{found[measure]:.2f}", ends))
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
    """Return a model card as Markdown.

    `records` are those of the model's run, its warm-start models and its teachers.
    """
    sections = [
        _front_matter(list(_origins(records).values()), base_model),
        f"# A dependency parser for {markdown(target)}",
        "Trained with treeshift. Its output is model-labelled.",
        "    treeshift parse MODEL input.txt -o parsed.conllu",
        "## Scores",
        scores,
        "## Data",
        _data(records),
        "Check each licence before you share or use this model. The card's own has all their terms. The "
        "model holds word lists from its training data, without addresses, links and long numbers.",
        "## Training",
        "\n".join(f"    {line}" for command in commands for line in command.splitlines()),
        "## Limits",
        "\n".join(f"- {markdown(limit)}" for limit in limits),
    ]
    return "\n\n".join(sections) + "\n"
