"""Every recipe on a GPU: a short training, stopped and resumed, and its model on a CPU. It needs no network."""

import string
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import torch

from treeshift.experiments.benchmarks.harness import Row, measure, print_rows, supar_settings
from treeshift.experiments.data import sample
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.job import Job, run_job
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.model import Parser
from treeshift.parser.system.devices import pick_device

_RECIPES = {
    "fast": "",
    "dakota2021": "",
    "striebel2024": "embedding=bert recipe.frozen_updates=10",
    "compact": "predict=all",
    "swift": "predict=all",
    "accurate": "predict=all",
    "transformer": "predict=all",
    "tuned": "predict=all",
}
_UPDATES, _LEAST_AGREEMENT = 40, 0.9


class _StoppedError(BaseException):
    """A simulated kill of a run, which is not recorded as a failure."""


def _encoder(folder: Path) -> Path:
    """A small transformer with random weights, which reads letters."""
    import transformers

    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    pieces = {piece: n for n, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])}
    transformers.BertTokenizer(vocab=pieces).save_pretrained(folder)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return folder


def _stop_half_way(updates: int, expected: int, note: str) -> None:
    if 2 * updates > _UPDATES:
        raise _StoppedError


def _row(recipe: str, overrides: Sequence[str], device: str) -> Row:
    with open_session(overrides) as session:
        plan = session.plan(sweep=False)
    plan.require_sound()
    planned = plan.runs[0]
    job, pairings = Job(planned.spec.directory, planned.point.config, [], single=True), Pairings(downloads=False)
    with suppress(_StoppedError):
        run_job(job, pairings, _stop_half_way)
    outcome, record = run_job(job, pairings), RunDirectory(job.directory).record()
    if record is None or not record.resumed_from_update:
        raise TreeshiftError(f"recipe={recipe} did not resume and finish on {device}: {outcome.message}")
    test = planned.spec.targets[-1].part.test
    there, here = (
        [head for _, found in Parser.load(job.directory, device=d).annotations(test) for head in found["head"]]
        for d in (device, "cpu")
    )
    if (agreement := fmean(a == b for a, b in zip(there, here))) < _LEAST_AGREEMENT:
        raise TreeshiftError(f"recipe={recipe}: only {agreement:.0%} of the heads are the same on a CPU.")
    speed, las = f"{record.cost.words / record.cost.seconds:,.0f}", f"{record.scores['chat'].test.las:.1f}"
    return recipe, planned.spec.settings["precision"], speed, record.resumed_from_update, las, f"{agreement:.1%}"


def training_rows(device: str, folder: Path, recipes: Sequence[str], more: Sequence[str] = ()) -> Iterator[Row]:
    """Yield a row for each recipe, after training it on a device, resuming it, and loading it on the CPU."""
    shared = ["pairing=sample", "size=200", f"max_updates={_UPDATES}", f"recipe.evaluate_every={_UPDATES // 2}", *more]
    shared += [f"device={device}", f"out_dir={folder / 'runs'}", f"embedding.model={_encoder(folder / 'encoder')}"]
    return (_row(recipe, [*shared, f"recipe={recipe}", *_RECIPES[recipe].split()], device) for recipe in recipes)


def _beside_supar(options: Namespace, folder: Path) -> Row:
    (train := folder / "train.conllu").write_text(sample.generate("prose")["train"], "utf-8")
    overrides = ["pairing=sample", "method=stl_large", "recipe=dakota2021"]
    ours = measure(options, "treeshift", "epoch", overrides=overrides, save=folder / "model")
    theirs = measure(options, "supar", "epoch", train=train, settings=supar_settings(ours["recipe"]))
    rates = (f"{ours['words'] / each['seconds']:,.0f}" for each in (ours, theirs))
    return "Training words/s, the paper's network", *rates, f"{theirs['seconds'] / ours['seconds']:.1f}x"


def run(options: Namespace, folder: Path) -> None:
    """Print every recipe's row on the GPU, and SuPar's speed if it is installed."""
    print(f"{torch.cuda.get_device_name(pick_device('cuda'))}, torch {torch.__version__}, synthetic data\n")
    header = ("Recipe", "Precision", "Words/s", "Resumed at update", "LAS", "The same heads on a CPU")
    print_rows(header, training_rows("cuda", folder, list(_RECIPES)))
    print()
    if Path(options.supar).exists():
        print_rows(("Measure", "treeshift", "SuPar", "Ratio"), [_beside_supar(options, folder)])
    else:
        print(f"{options.supar} is missing, so SuPar was not timed. `make .venv-supar/.ready` installs it.")
