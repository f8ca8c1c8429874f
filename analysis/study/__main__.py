"""`python -m treeshift.analysis.study DOCS PAGE...`: rewrite the table after each `<!-- table: NAME -->`."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.study import (
    adaptation,
    convergence,
    dakota2021,
    grids,
    headlines,
    languages,
    low_w,
    minilm,
    pairings,
    recipes,
    recommended,
    specified,
    striebel2024,
)
from treeshift.analysis.views.pages import Row, with_tables
from treeshift.parser.system.files import write_text

TABLES = {
    "dakota2021 claims": dakota2021.claims,
    "dakota2021 scores": dakota2021.scores,
    "dakota2021 test": dakota2021.table4,
    "striebel2024 claims": striebel2024.claims,
    "striebel2024 genres": striebel2024.genres,
    "w peaks": grids.peaks,
    "w moves": grids.movement,
    "searches": grids.searches,
    "selection bias": grids.selection_bias,
    "favour": striebel2024.favour,
    "leakage": striebel2024.leakage,
    "recipes": recipes.to_their_stop,
}
BESIDE: dict[str, Callable[[Path], Sequence[Row]]] = {  # from the other exports and the benchmarks' CSV files
    "tag-free": headlines.tag_free,
    "speed": headlines.speed,
    "languages": partial(languages.language_scores, recipe="accurate"),
    "languages, fine-tuned": partial(languages.language_scores, recipe="tuned"),
    "languages, large": partial(languages.language_scores, recipe="large"),
    "tweets": languages.tweet_scores,
    "beside Trankit": languages.beside_trankit,
    "minilm": minilm.claims,
    "low w": low_w.falls,
    "adaptation": adaptation.scores,
    "calibration": adaptation.calibration,
    "pairings' claims": pairings.claims,
    "strong encoder's claims": pairings.encoder_claims,
    "one value": pairings.one_value,
    "recommended": recommended.claims,
    "pairings' answer": recommended.answer,
    "longer pairings": convergence.pairing_claims,
    "longer genres": convergence.genre_claims,
    "speed-ups": convergence.speed_ups,
}


def filled(page: str, conditions: Sequence[Condition], docs: Path = Path("docs")) -> str:
    """Return a page with its tables computed from these conditions."""

    def rows_of(name: str) -> Sequence[Row] | str:
        if name in TABLES:
            return TABLES[name](conditions)
        return BESIDE[name](docs) if name in BESIDE else specified.markdown(docs, name)

    return with_tables(page, rows_of)


def main() -> None:
    """Rewrite the pages that the command line names."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="the folder that holds results/")
    parser.add_argument("pages", type=Path, nargs="+")
    options = parser.parse_args()
    conditions = specified.conditions_in(options.docs, "papers")
    for page in options.pages:
        write_text(page, filled(page.read_text("utf-8"), conditions, options.docs))


if __name__ == "__main__":
    main()
