"""Raw text in and CoNLL-U out, beside the pipelines of `peers`. All are trained on TWITTIRÒ's tweets."""

import csv
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.drawing import styled
from treeshift.experiments.benchmarks.harness import (
    TREESHIFT,
    Row,
    chosen_rows,
    measure,
    print_rows,
    timed,
    trained,
    treebank_file,
    write_lines,
)
from treeshift.experiments.benchmarks.peers import PEERS, official, peer_command, peers_folder, train_peer
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs import estimates
from treeshift.parser.reading import read
from treeshift.parser.storage.description import Description

_TWEETS = ["predict=all", "method=stl_small", "small_size=full", "threads=1", "save_model=true"]
_FASTEST, _SLOW = "swift, quantised", ("stanza", "accurate")
_FEW = 8  # the slow ones get every so many lines


class SpeedAndLas(NamedTuple):
    """One tool's speed and accuracy."""

    speed: float  # words a second
    las: float  # on test, from gold words
    machine_flops: float = 0.0


def _against(peer: str, ours: SpeedAndLas, theirs: SpeedAndLas) -> Row:
    ratio = f"{ours.speed / theirs.speed:.1f}x, at {ours.las - theirs.las:+.1f} LAS"
    return f"Words/s: {_FASTEST}, against {peer}", f"{ours.speed:,.0f}", f"{theirs.speed:,.0f}", ratio


class Bench:
    """Trains each tool when it is first needed. Each public method yields the rows of one part."""

    def __init__(self, options: Namespace, folder: Path) -> None:
        self.options, self.folder, self.kept = options, folder, peers_folder(options)
        tweets = [s for split in ("dev", "test") for s in read(treebank_file("postwita", split))]
        self.sentences = [*tweets, *read(treebank_file("partut", "train"))]
        self.settings = [*_TWEETS, f"out_dir={options.keep / 'pipeline'}"]
        self.models: dict[str, Path] = {}
        self.peers: list[str] = options.against.split(",")

    def _model(self, recipe: str) -> Path:
        if recipe not in self.models:
            self.models[recipe] = trained([*self.settings, f"recipe={recipe}"])[0].path
        return self.models[recipe]

    def _text(self, name: str) -> tuple[Path, int]:
        chosen = self.sentences[:: _FEW if name in _SLOW else 1]
        return write_lines(self.folder / "text", chosen), sum(map(len, chosen))

    def _gold_las(self, name: str, split: str) -> float:
        return float(
            official(self.options.peers, self.kept / f"{split}.conllu", self.kept / name / f"{split}-gold.conllu")[
                "LAS"
            ]
        )

    def _peer(self, name: str) -> SpeedAndLas:
        train_peer(name, self.options.peers, self.kept)
        text, words = self._text(name)
        command = [*peer_command(name, self.options.peers, self.kept), str(text)]
        printed = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL)
        return SpeedAndLas(words / float(printed.split()[-1]), self._gold_las(name, "test"))

    def _ours(self, recipe: str, **how: Any) -> SpeedAndLas:
        text, words = self._text(recipe)
        found = measure(
            self.options,
            "treeshift",
            "annotate",
            model=self._model(recipe),
            source=text,
            gold=self.kept / "test.conllu",
            **how,
        )
        return SpeedAndLas(words / found["seconds"], found["las"], found["machine_flops"])

    @cached_property
    def points(self) -> dict[str, SpeedAndLas]:
        """Return each tool's speed and LAS. The tools are timed in turn, and each figure is a median."""
        rounds = []
        for _ in range(self.options.repeats):
            found = {PEERS[name]: self._peer(name) for name in self.peers}
            found |= {recipe: self._ours(recipe) for recipe in ("swift", "compact", "accurate")}
            rounds.append(found | {f"{r}, quantised": self._ours(r, quantised=True) for r in ("swift", "compact")})
        return {name: SpeedAndLas(*map(median, zip(*(found[name] for found in rounds)))) for name in rounds[0]}

    def beside_peers(self) -> Iterator[Row]:
        """Compare the fastest model's speed with other parsers', and its FLOP/s with the CPU's peak."""
        for name in (PEERS[peer] for peer in self.peers):
            yield _against(name, self.points[_FASTEST], self.points[name])
        for recipe in ("swift", "compact"):
            with open_session([*self.settings, f"recipe={recipe}"]) as session:
                (planned,) = session.plan(sweep=False).runs
            point = self.points[recipe]
            useful = 2 * estimates.multiplications(planned.spec) * point.speed
            rates = f"{useful / 1e9:.0f}", f"{point.machine_flops / 1e9:.0f}", f"{useful / point.machine_flops:.0%}"
            yield f"GFLOP/s: {recipe} in float32, against large products", *rates

    def beside_transformers(self) -> Iterator[Row]:
        """Compare `accurate` with its encoder alone, and with itself in float32."""
        (text, words), model = self._text("accurate"), Description(self._model("accurate")).shape.frozen_model
        theirs = words / measure(self.options, "treeshift", "plain_encoder", model=model, source=text)["seconds"]
        ours, exact = self._ours("accurate"), self._ours("accurate", unrounded=True)
        name = "Words/s: accurate, against its whole encoder alone in transformers"
        yield (
            name,
            f"{ours.speed:,.0f}",
            f"{theirs:,.0f}",
            f"{ours.speed / theirs:.2f}x",
        )
        yield (
            "Its LAS, against itself in float32",
            f"{ours.las:.2f}",
            f"{exact.las:.2f}",
            f"{ours.las - exact.las:+.2f}",
        )

    def training(self) -> Iterator[Row]:
        """Compare the training time that `compact` needs to reach each other parser's dev LAS with that parser's."""
        for name in self.peers:
            theirs = train_peer(name, self.options.peers, self.kept)
            las = self._gold_las(name, "dev")
            if name == "stanza":
                theirs = sum(float((self.kept / name / f"{part}.seconds").read_text()) for part in ("tagger", "parser"))
            overrides = [*_TWEETS, "recipe.evaluate_every=100"]
            found = measure(self.options, "treeshift", "time_to", overrides=overrides, las=las)
            ratio = f"{theirs / found['seconds']:.0f}x less" if found["reached"] else "not reached"
            yield (
                f"Seconds to train compact to {PEERS[name]}'s dev LAS of {las}",
                f"{found['seconds']:.0f}",
                f"{theirs:,.0f}",
                ratio,
            )

    def _parse(self, text: Path, form: str) -> tuple[float, float]:
        flags = ["--format", form, "--threads", "1", "--quantised"]
        return timed([*TREESHIFT, "parse", str(self._model("swift")), str(text), *flags])

    def scaling(self) -> Iterator[Row]:
        """Compare a long input with a tenth of it."""
        words = 10 * sum(map(len, self.sentences))
        for form, between in (("lines", "\n"), ("raw", " ")):
            less, more = (
                self._parse(write_lines(self.folder / "text", self.sentences * n, between), form) for n in (1, 10)
            )
            amount = f"{words:,} words on one line" if form == "raw" else f"{words:,} words"
            way = f"{amount}, against a tenth"
            for what, large, small in zip(("Seconds", "Peak MB"), more, less):
                yield f"{what} for {way}", f"{large:.0f}", f"{small:.1f}", f"{large / small:.2f}x"

    def start(self) -> Iterator[Row]:
        """Compare parsing one sentence with just importing torch."""
        parse = [
            *TREESHIFT,
            "parse",
            str(self._model("compact")),
            str(write_lines(self.folder / "text", self.sentences[:1])),
        ]
        pairs = [[timed(command)[0] for command in (parse, [sys.executable, "-c", "import torch"])] for _ in range(7)]
        ours, torch = map(median, zip(*pairs))
        yield (
            "Seconds to parse one sentence, against importing torch",
            f"{ours:.2f}",
            f"{torch:.2f}",
            f"{ours / torch:.2f}x",
        )


def _draw(points: dict[str, SpeedAndLas], path: Path) -> None:
    with styled():
        figure = Figure(figsize=(6.4, 3.4), layout="tight")
        axes = figure.add_subplot(
            xscale="log", xlabel="words a second, on one core", ylabel="test LAS, from gold words"
        )
        for name, point in points.items():
            peer, rounded = name in PEERS.values(), name.endswith("quantised")
            colour = drawing.GREY if peer else drawing.BLUE
            axes.plot(
                point.speed,
                point.las,
                "s" if peer else "o",
                color=colour,
                markerfacecolor="white" if rounded else colour,
            )
            offset = (0, -14 if name == "swift" else 6)  # above it lies quantised compact
            axes.annotate("" if rounded else name, point[:2], xytext=offset, textcoords="offset points", ha="center")
        axes.set_title("Trained on TWITTIRÒ's 1,138 tweets. Hollow points are quantised")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(0.1)
        figure.savefig(path)


def run(options: Namespace, folder: Path) -> None:
    """Print the rows, and write the figure of accuracy against speed."""
    bench = Bench(options, folder)
    parts = {"peers": bench.beside_peers, "transformers": bench.beside_transformers, "training": bench.training}
    parts |= {"start": bench.start, "scaling": bench.scaling}
    print_rows(("Measure", "treeshift", "Reference", "Ratio"), chosen_rows(options, parts))
    if "points" in vars(bench):
        print()
        print_rows(
            ("Model", "Words/s", "LAS"), ((n, f"{p.speed:,.0f}", f"{p.las:.2f}") for n, p in bench.points.items())
        )
        _draw(bench.points, options.keep / "speed.png")
        with (options.keep / "speed.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(name, round(point.speed), f"{point.las:.1f}") for name, point in bench.points.items()]
            csv.writer(file, lineterminator="\n").writerows([("model", "words_per_second", "las"), *rows])
