"""`treeshift evaluate`: a parse against gold trees."""

import json
from argparse import Namespace

from treeshift.experiments.display import print_table
from treeshift.parser import scoring
from treeshift.parser.reading import read


def run(options: Namespace) -> None:
    gold, system = (read(path, extra_roots=options.extra_roots) for path in (options.gold, options.system))
    scoring.require_same_words(gold, system)
    counts = scoring.count(gold, [sentence.tree for sentence in system])
    summary, tables = counts.summary(), {"relation": counts.by_relation(), "length": counts.by_length()}
    if options.json:
        print(json.dumps({**summary, **{f"by_{name}": table for name, table in tables.items()}}, indent=1))
        return
    print_table(("LAS", "UAS", "CLAS", "LAS with subtypes", "words", "sentences"), [list(summary.values())])
    for name, table in tables.items():
        print()
        print_table((name, *next(iter(table.values()))), ((key, *row.values()) for key, row in table.items()))
