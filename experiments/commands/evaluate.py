"""`treeshift evaluate`: a parse against gold trees."""

import json
from argparse import Namespace

from treeshift.experiments.display import print_table
from treeshift.parser.alignment import align
from treeshift.parser.reading import read, read_gold

_HEADINGS = {"las_subtypes": "LAS with subtypes", "alltags": "all tags"}
_PLAIN = ("tokens", "sentences", "words", "lemmas")


def run(options: Namespace) -> None:
    gold = read_gold(options.gold, extra_roots=options.extra_roots)
    system = read(options.system, extra_roots=options.extra_roots)
    alignment = align(gold, system)
    f1, counts = alignment.measures(), alignment.counts()
    sizes = {"words": sum(counts.words), "sentences": len(counts.words)}
    tables = {"relation": counts.by_relation(), "length": counts.by_length()}
    if options.json:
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
