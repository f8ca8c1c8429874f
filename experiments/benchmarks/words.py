"""The tokeniser alone on running text, without a transformer and with one."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from treeshift.conf.schema import TreebankConfig
from treeshift.experiments.benchmarks.harness import Row, chosen_rows, print_rows
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.treebanks import Library
from treeshift.parser import evaluate
from treeshift.parser.inference.inputs import Reader
from treeshift.parser.network.boundaries import TransformerScorer, readings
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.sentence import Sentence, conllu_texts
from treeshift.parser.tokeniser.learning import as_typed, learn
from treeshift.parser.tokeniser.tokeniser import Tokeniser
from treeshift.parser.training.boundaries import learn_boundaries


def _with_any_trees(sentences: list[Sentence], path: Path) -> Path:
    """Write sentences with each word under the one before it, since the scorer needs trees."""
    trees = ((s, {"head": range(len(s)), "deprel": ["root", *["dep"] * (len(s) - 1)]}) for s in sentences)
    path.write_text("".join(conllu_texts(trees)), "utf-8")
    return path


def _scores(tokeniser: Tokeniser, splits: dict[str, list[Sentence]], folder: Path) -> list[str]:
    f1 = {}
    for split in ("dev", "test"):
        text = "".join(token.text for tokens in as_typed(splits[split]) for token in tokens)
        reader = Reader(tokeniser=tokeniser)
        found = list(reader.sentences(reader.text([text], split, "raw")))
        f1[split] = evaluate(
            _with_any_trees(splits[split], folder / "gold"), _with_any_trees(found, folder / "found")
        ).f1
    return [f"{f1['test'][measure]:.2f} ({f1['dev'][measure]:.2f})" for measure in ("words", "sentences")]


def _rows(name: str, place: TreebankConfig, with_encoder: bool, folder: Path) -> Iterator[Row]:
    splits = Library(data_root(None), downloads=True).treebank(place, name).splits
    tokeniser = Tokeniser(learn([splits["train"]]), 0)
    yield name, "None", *_scores(tokeniser, splits, folder)
    if with_encoder:
        encoder = FrozenFeatures(
            "FacebookAI/xlm-roberta-base", 4, 20, torch.device("cpu"), depth=0.75, rounded=True
        ).encoder
        if network := learn_boundaries([splits["train"]], partial(readings, encoder)):
            tokeniser.boundary_scorer = TransformerScorer(network, lambda: encoder)
            yield name, "XLM-R base", *_scores(tokeniser, splits, folder)


def run(options: Namespace, folder: Path) -> None:
    """Print the F1 of words and sentences on test, with that on dev in parentheses."""
    torch.set_num_threads(options.threads)
    chinese = (
        TreebankConfig(dir=options.chinese) if options.chinese else TreebankConfig(ud="UD_Chinese-GSD", release="2.5")
    )
    treebanks = {
        "vietnamese": ("Vietnamese-VTB 2.5", TreebankConfig(ud="UD_Vietnamese-VTB", release="2.5"), False),
        "thai": ("Thai-TUD 2.17", TreebankConfig(ud="UD_Thai-TUD", release="2.17"), False),
        "coptic": ("Coptic-Scriptorium 2.12", TreebankConfig(ud="UD_Coptic-Scriptorium", release="2.12"), False),
        "chinese": ("Chinese-GSD", chinese, True),
    }
    parts = {key: partial(_rows, *treebank, folder) for key, treebank in treebanks.items()}
    print_rows(("Treebank", "Transformer", "Words", "Sentences"), chosen_rows(options, parts))
