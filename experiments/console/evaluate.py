"""`treeshift evaluate`: a parse against gold trees."""

import json

from treeshift.experiments.display import print_table
from treeshift.parser.scoring.evaluation import evaluate

_HEADINGS = {"las_subtypes": "LAS with subtypes", "alltags": "all tags"}
_PLAIN = ("tokens", "sentences", "words", "lemmas")


def print_scores(gold: str, system: str, *, extra_roots: str | None, as_json: bool) -> None:
    """Print the scores, as tables or as JSON."""
    found = evaluate(gold, system, extra_roots=extra_roots)
    f1 = found.f1
    sizes = {"words": found.words, "sentences": found.sentences}
    tables = {"relation": found.by_relation, "length": found.by_length}
    if as_json:
        whole = f1 | sizes | {"f1": f1, "gold": sizes}
        print(json.dumps(whole | {f"by_{name}": table for name, table in tables.items()}, indent=1))
        return
    headings = {name: name if name in _PLAIN else _HEADINGS.get(name, name.upper()) for name in f1}
    print_table([*list(headings.values())[:4], *sizes], [[*list(f1.values())[:4], *sizes.values()]])
    print()
    print_table(("F1 of", *list(headings.values())[4:]), [["", *list(f1.values())[4:]]])
    for name, table in tables.items():
        print()
        print_table((name, *next(iter(table.values()))), ((key, *row.values()) for key, row in table.items()))
