"""The two papers' figures and tables of results, under their own numbers."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import resources

from msgspec.structs import replace

from treeshift.analysis.charts import published
from treeshift.analysis.charts.artifacts import Artifact, Mean, Options, Row, Table
from treeshift.analysis.charts.caveats import caveats
from treeshift.analysis.charts.specs import PlotSpec, read_specs
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.filters import matching
from treeshift.analysis.records.grouping import Group, groups_of
from treeshift.analysis.views import sampling, weight_tables
from treeshift.analysis.views.items import Item, item_of

_TREEBANKS = {"isdt", "twittiro", "postwita", "partut", "gsd", "tweede", "ewt", "gum"}
_FIRST_PAPERS_DATA = "small_size=1000,null subset=first,null extra=null folds=null fold=null"
_TABLES = {  # the pairings and the splits of each
    3: ([("postwita", "twittiro"), ("isdt", "partut")], ["dev"]),
    4: ([("gsd", "tweede"), ("isdt", "twittiro"), ("isdt", "postwita")], ["dev", "test"]),
}
_GENRES = list(published.scores()["by_mu"])
_MEAN = "mean of all ten"
_GENRE_FIGURES = {1: ["reviews", "fiction", _MEAN], 2: _GENRES[:5], 3: _GENRES[5:]}
_GENRE_COMMAND = "treeshift-train +experiment=striebel2024"


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield every figure and table of both papers, if any run has one of their treebanks."""
    if any(_TREEBANKS & condition.record.origins.keys() for condition in conditions):
        first = matching(conditions, _FIRST_PAPERS_DATA)
        yield from _first_figures(first, options)
        yield from _first_tables(first)
        yield from _second_paper(conditions, options)


def _usual_setup(conditions: Sequence[Condition]) -> Group:
    """Return the largest group of these conditions that share a recipe and its settings."""
    return max(groups_of(conditions, ["setup"]), key=lambda group: len(group.conditions), default=Group({}, []))


def _first_figures(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    for name, spec in read_specs(resources.files(__package__).joinpath("papers.yaml").read_bytes(), "papers").items():
        assert isinstance(spec, PlotSpec)
        setup = _usual_setup(matching(matching(conditions, *spec.only), *spec.panels.values()))
        caption = f"{spec.caption}, with recipe={setup.title}" if setup.conditions else spec.caption
        spec = replace(spec, only=[], caption=caption, measure=options.measure, split=options.split)
        yield item_of(f"papers/{name}", setup.conditions, spec, options)


def _first_tables(conditions: Sequence[Condition]) -> Iterator[Item]:
    full = matching(conditions, "size=full,null embedding=word_pos mu=null variant=null")
    for number, (pairings, _) in _TABLES.items():
        filters = [f"large={large},null small={small},null" for large, small in pairings]
        setup = _usual_setup(matching(full, *filters))
        yield Item(f"papers/dakota2021-table{number}", setup.conditions, partial(_first_table, number, setup), False)


def _first_table(number: int, setup: Group) -> Table:
    (pairings, splits), rows, commands = _TABLES[number], list[Row](), []
    for large, small in pairings:
        own = Group({}, matching(setup.conditions, f"large={large},null small={small},null"))
        found = list(weight_tables.best_rows(own, "mtl_shared", splits))
        if not found:
            commands.append(f"Not run: treeshift-train +experiment=table{number} pairing={large}_{small}.")
        blank = [
            {"treebank": name, "split": splits[0] if splits[1:] else None, "mtl_shared": "not run"}
            for name in (large, small)
        ]
        rows += [{"pairing": f"{large} + {small}"} | row for row in found or blank]
    kept = ("split", "pairing", "treebank", "stl_small", "stl_large", "mtl_shared", "with w", "w", "gain over it")
    rows = [
        {key.replace(" over it", ""): row.get(key) for key in kept}
        for row in sorted(rows, key=lambda row: str(row["split"]))
    ]
    shown = [value.condition for row in rows for value in row.values() if isinstance(value, Mean) and value.condition]
    notes = [
        weight_tables.CHOICE_NOTE,
        *(["Gains are over the baseline that is strongest on dev."] if splits[1:] else []),
    ]
    scope = "Dev scores at full size" if number == 3 else "Scores at full size"
    caption = f"Table {number} of Dakota et al. 2021. {scope}" + (f", with recipe={setup.title}" if shown else "")
    return Table("", "", [*notes, *caveats(shown), *commands], rows, own_caption=caption)


def _second_paper(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    text = (
        "folds=authors,sentence method=pooled sampling_weight=rounds,paper,null sampling_weight.favour=null size=full"
    )
    own = [each for each in matching(conditions, text) if "gum" in each.record.origins]
    groups = sampling.curve_groups(own)
    subject, curves = max(groups, key=lambda group: sum(len(curve.conditions) for curve in group[1]), default=("", []))
    by_genre = {curve.name: [curve] for curve in curves} | {_MEAN: curves if len(curves) == len(_GENRES) else []}
    used, described = sampling.conditions_in(curves), f" ({options.names.text(subject)})" if curves else ""

    def captioned(artifact: Artifact, number: str, topic: str) -> Artifact:
        artifact.own_caption = f"{number} of Striebel et al. 2024. {topic}{described}"
        return artifact

    def figure(number: int) -> Artifact:
        names = _GENRE_FIGURES[number]
        commands = {name: _GENRE_COMMAND + ("" if name == _MEAN else f" domain={name}") for name in names}
        topic = ("Two genres and the mean of all", "The genres of EWT", "The genres of GUM")[number - 1]
        caption = f"Figure {number} of Striebel et al. 2024. {topic}, by the sampling weight{described}"
        return sampling.figure("", {name: by_genre.get(name, []) for name in names}, options, commands, caption)

    def table(number: int) -> Artifact:
        make, topic = {2: (sampling.scores_table, "Scores"), 3: (sampling.length_table, "Length of training")}[number]
        empty = Table("", "", [], [{"domain": genre, "score": "not run"} for genre in _GENRES])
        found = make(subject, curves) if len(curves) > 1 else empty
        if absent := [genre for genre in _GENRES if genre not in by_genre]:
            found.notes.append(f"Not run: {_GENRE_COMMAND} domain={','.join(absent)}.")
        return captioned(found, f"Table {number}", topic)

    yield from (Item(f"papers/striebel2024-figure{n}", used, partial(figure, n)) for n in _GENRE_FIGURES)
    yield from (Item(f"papers/striebel2024-table{n}", used, partial(table, n), False) for n in (2, 3))
