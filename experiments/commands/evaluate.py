"""`treeshift evaluate`: a parse against gold trees."""

import json
from typing import Annotated

from typer import Argument

from treeshift.experiments.commands.options import AsJson, ExtraRoots
from treeshift.experiments.display import print_table

_HEADINGS = {"las_subtypes": "LAS with subtypes", "alltags": "all tags"}
_PLAIN = ("tokens", "sentences", "words", "lemmas")


def evaluate(
    gold: Annotated[str, Argument(metavar="GOLD", help="The CoNLL-U file with the gold trees.")],
    system: Annotated[str, Argument(metavar="SYSTEM", help="A parser's CoNLL-U file of the same text.")],
    extra_roots: ExtraRoots = None,
    as_json: AsJson = False,
) -> None:
    """Score a parse against gold trees, in any tokenisation, as the CoNLL 2018 scorer does."""
    from treeshift.parser.scoring import evaluation

    found = evaluation.evaluate(gold, system, extra_roots=extra_roots)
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
