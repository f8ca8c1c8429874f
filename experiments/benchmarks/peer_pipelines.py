"""The peers' side of `peers`: `python peer_pipelines.py NAME FOLDER [TEXT]`, in their environment.

FOLDER has {train,dev,test}.conllu. Each peer trains in FOLDER/NAME, keeping the stages that are done, and writes
{dev,test}-{lines,gold}.conllu there: from a raw tweet a line, and from gold words. With TEXT, it prints the CPU seconds
that it takes to annotate that file's lines in its quickest way.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Rows = list[list[Any]]
Annotate = Callable[[str | list[str]], Rows]  # one tweet, or its words, to CoNLL-U rows
Bulk = Callable[[list[str]], str]  # many tweets to CoNLL-U
NAME, DATA = sys.argv[1], Path(sys.argv[2]).absolute()
OWN = DATA / NAME
TRAIN, DEV = str(DATA / "train.conllu"), str(DATA / "dev.conllu")


def _sentences(split: str) -> Iterator[tuple[str, Rows]]:
    for block in (DATA / f"{split}.conllu").read_text("utf-8").strip().split("\n\n"):
        lines = block.split("\n")
        text = next(line for line in lines if line.startswith("# text = "))
        yield text.removeprefix("# text = "), [line.split("\t") for line in lines if line[0] != "#"]


@contextmanager
def _stage(name: str) -> Iterator[bool]:
    """Yield whether a training stage has yet to run, and record its CPU seconds when it has."""
    mark, started = OWN / f"{name}.seconds", time.process_time()
    yield not mark.exists()
    if not mark.exists():
        mark.write_text(f"{time.process_time() - started:.1f}")


def udpipe() -> tuple[Annotate, Bulk]:
    """Train and load UDPipe 1, with its default options."""
    import ufal.udpipe as ud

    def sentences(source: Any, text: str) -> list[Any]:
        source.setText(text)
        found = []
        while source.nextSentence(sentence := ud.Sentence()):
            found.append(sentence)
        return found

    with _stage("all") as needed:
        if needed:
            reader = ud.InputFormat.newConlluInputFormat()
            train, dev = (ud.Sentences(sentences(reader, Path(path).read_text("utf-8"))) for path in (TRAIN, DEV))
            trained = ud.Trainer.train("morphodita_parsito", train, dev, "", "", "", ud.ProcessingError())
            (OWN / "model").write_bytes(trained)
    model = ud.Model.load(str(OWN / "model"))

    def annotate(given: str | list[str]) -> Rows:
        if isinstance(given, str):
            (sentence,) = sentences(model.newTokenizer("presegmented"), given)
        else:
            (sentence,) = sentences(ud.InputFormat.newVerticalInputFormat(), "\n".join(given))
        model.tag(sentence, "")
        model.parse(sentence, "")
        text = ud.OutputFormat.newConlluOutputFormat().writeSentence(sentence)
        return [line.split("\t") for line in text.strip().split("\n") if line[0] != "#"]

    whole = ud.Pipeline(model, "tokenizer=presegmented", "", "", "conllu")
    return annotate, lambda lines: whole.process("\n".join(lines))


def spacy() -> tuple[Annotate, Bulk]:
    """Train and load spaCy's default CPU pipeline, which cannot split multiword tokens."""
    library, cli = importlib.import_module("spacy"), importlib.import_module("spacy.cli")
    with _stage("all") as needed:
        if needed:
            for path in (TRAIN, DEV):
                cli.convert(Path(path), OWN, file_type="spacy", converter="conllu", n_sents=1)
            parts = ["tagger", "morphologizer", "trainable_lemmatizer", "parser"]
            cli.init_config(lang="it", pipeline=parts, optimize="efficiency").to_disk(OWN / "config.cfg")
            paths = {f"paths.{split}": str(OWN / f"{split}.spacy") for split in ("train", "dev")}
            importlib.import_module("spacy.cli.train").train(OWN / "config.cfg", OWN, overrides=paths)
    pipeline = library.load(OWN / "model-best")

    def annotate(given: str | list[str]) -> Rows:
        words = [t.text for t in pipeline.make_doc(given) if not t.is_space] if isinstance(given, str) else given
        starts = [True] + [False] * (len(words) - 1)
        found = pipeline(library.tokens.Doc(pipeline.vocab, words, sent_starts=starts))
        root = next(token.i + 1 for token in found if token.head == token)
        return [
            [t.i + 1, t.text, t.lemma_, t.pos_, t.tag_, str(t.morph), head, t.dep_.lower(), "_", "_"]
            for t in found
            for head in [t.head.i + 1 if t.head != t else (0 if t.i + 1 == root else root)]
        ]

    def bulk(lines: list[str]) -> str:
        row = "{0}\t{1.text}\t{1.lemma_}\t{1.pos_}\t{1.tag_}\t{1.morph}\t{2}\t{1.dep_}\t_\t_\n".format
        return "\n".join(
            "".join(row(t.i + 1, t, t.head.i + 1) for t in doc) for doc in pipeline.pipe(lines, batch_size=256)
        )

    return annotate, bulk


# Stanza's defaults are meant for a GPU: tens of thousands of steps, of 5,000 words each.
_STANZA_NETWORK = "--no_pretrain --char_hidden_dim 100 --deep_biaff_hidden_dim 200 --eval_interval 250"
_STANZA = {
    "tokenizer": "--steps 3000",
    "mwt_expander": "--num_epoch 10",
    "tagger": f"{_STANZA_NETWORK} --batch_size 16 --max_steps 3000",
    "lemmatizer": "--num_epoch 12",
    "parser": f"{_STANZA_NETWORK} --hidden_dim 200 --batch_size 400 --max_steps 3000 --optim adam --lr 3e-3 "
    "--beta2 0.95 --no_second_optim --no_checkpoint",
}


def _stanza_files(module: str) -> list[Any]:
    """Prepares a module's data, and returns the arguments that name it."""
    from stanza.models import tagger
    from stanza.utils.datasets import prepare_tokenizer_data
    from stanza.utils.datasets.contract_mwt import contract_mwt

    if module == "tokenizer":
        for split, path in (("train", TRAIN), ("dev", DEV)):
            (text := OWN / f"{split}.txt").write_text("".join(f"{line}\n\n" for line, _ in _sentences(split)), "utf-8")
            prepare_tokenizer_data.main([str(text), path, "-o", f"{text}.labels", "-m", f"{text}.json"])
        files = {"txt_file": "train.txt", "label_file": "train.txt.labels", "mwt_json_file": "dev.txt.json"}
        files |= {"dev_txt_file": "dev.txt", "dev_label_file": "dev.txt.labels", "conll_file": "out"}
        files |= {"dev_conll_gold": DEV}
    elif module == "mwt_expander":
        contract_mwt(DEV, str(OWN / "contracted"))
        files = {"train_file": TRAIN, "eval_file": "contracted", "gold_file": DEV, "output_file": "out"}
    elif module == "parser":  # it learns from predicted tags
        files = {"train_file": "train.conllu", "eval_file": "dev.conllu"}
        for name in files.values():
            model = ["--save_dir", str(OWN), "--save_name", "tagger.pt", "--shorthand", "it_own", "--no_pretrain"]
            tagger.main(
                [*model, "--mode", "predict", "--eval_file", str(DATA / name), "--output_file", str(OWN / name)]
            )
    else:
        files = {"train_file": TRAIN, "eval_file": DEV, "output_file": "out"}
    return [part for key, name in files.items() for part in (f"--{key}", OWN / name)]


def stanza() -> tuple[Annotate, Bulk]:
    """Train and load Stanza, without word vectors or a character language model."""
    for module, options in _STANZA.items():
        with _stage(module) as needed:
            if needed:
                place = ["--save_dir", OWN, "--save_name", f"{module}.pt", "--shorthand", "it_own"]
                arguments = [*place, *([] if module == "lemmatizer" else ["--lang", "it"]), *options.split()]
                importlib.import_module(f"stanza.models.{module}").main([*map(str, arguments + _stanza_files(module))])
    (OWN / "resources.json").write_text(json.dumps({"it": {"lang_name": "Italian"}}))
    steps = dict(zip(("tokenize", "mwt", "pos", "lemma", "depparse"), _STANZA))
    settings = {f"{step}_model_path": str(OWN / f"{module}.pt") for step, module in steps.items()}

    def pipeline(*used: str, **how: bool) -> Any:
        make = importlib.import_module("stanza").Pipeline
        return make("it", str(OWN), None, ",".join(used), download_method=None, **settings, **how)

    raw = pipeline(*steps, tokenize_no_ssplit=True)
    gold = pipeline(*(step for step in steps if step != "mwt"), tokenize_pretokenized=True)

    def annotate(given: str | list[str]) -> Rows:
        text = f"{raw(given) if isinstance(given, str) else gold([given]):C}"
        return [line.split("\t") for line in text.strip().split("\n") if line[0] != "#"]

    return annotate, lambda lines: format(raw("\n\n".join(lines)), "C")


def main() -> None:
    """Train the peer that the command line names, and then time it or write its parses."""
    OWN.mkdir(exist_ok=True)
    annotate, bulk = {"udpipe": udpipe, "spacy": spacy, "stanza": stanza}[NAME]()
    if sys.argv[3:]:
        bulk(["Una prova."])
        started = time.process_time()
        (OWN / "timed.conllu").write_text(bulk(Path(sys.argv[3]).read_text("utf-8").splitlines()), "utf-8")
        print(time.process_time() - started)
        return
    for split in ("dev", "test"):
        lines, gold = [], []
        for text, rows in _sentences(split):
            lines.append(annotate(text))
            words = annotate([row[1] for row in rows if row[0].isdigit()])
            for place, row in enumerate(rows):
                if "-" in row[0]:  # a gold multiword token
                    words.insert(place, row)
            gold.append(words)
        for way, found in (("lines", lines), ("gold", gold)):
            blocks = ("".join("\t".join(str(v) or "_" for v in row) + "\n" for row in rows) + "\n" for rows in found)
            (OWN / f"{split}-{way}.conllu").write_text("".join(blocks), "utf-8")


if __name__ == "__main__":
    main()
