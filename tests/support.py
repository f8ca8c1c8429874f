"""Ways to drive treeshift from a test."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from treeshift.experiments import cli
from treeshift.experiments.data import sample
from treeshift.experiments.launch.app import task
from treeshift.experiments.launch.sweeper import open_session
from treeshift.parser.formats.conllu import stream_conllu
from treeshift.parser.sentence import Tree

NETWORK = [
    "recipe.lstm_hidden=16",
    "recipe.word_dim=16",
    "recipe.tag_dim=16",
    "recipe.arc_dim=16",
    "recipe.label_dim=8",
]
QUICK = [*NETWORK, "recipe.batch_size=80", "recipe.lr=0.02", "max_updates=20", "threads=1", "device=cpu"]
TINY = ["pairing=sample", "size=80", "small_size=40", *QUICK]
BIN = Path(sys.executable).parent
ROOT = Path(__file__).parent.parent
FAULTS = ROOT / "tests" / "faults"
_DATA = os.environ.get("TREESHIFT_DATA")


def real_data():
    if not _DATA or not Path(_DATA, "ud-treebanks-v2.12").is_dir():
        pytest.skip("needs real treebanks: set TREESHIFT_DATA")
    return Path(_DATA).absolute()


def needs(variable, what):
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"needs {what}: set {variable}")


def plan(*overrides, multirun=False):
    with open_session(overrides) as session:
        return session.plan(sweep=multirun)


def assert_plans(overrides, data_dir, encoder):
    """Every point comes to a run on the stand-ins. What points at the real data, or needs its size, is replaced."""
    kept = [
        line
        for line in overrides
        if not re.match(r"(data_dir|folds_dir|done_in|embedding\.model|pairing\.\w+\.(dir|release))=", line)
    ]
    few = ["pairing.sentences=40"] * bool(
        re.search("ewt_gum|striebel2024|leakage", " ".join(kept).replace("recipe=s", ""))
    )
    found = plan(
        *kept, *few, f"data_dir={data_dir}", f"pairing.bert={encoder}", f"embedding.model={encoder}", multirun=True
    )
    assert found.runs and not (found.problems or found.missing), overrides


def spec(*overrides):
    found = plan(*overrides)
    found.require_sound()
    return found.runs[0].spec


def sweep(out_dir, *overrides):
    """Launch from this process; a single run also trains in it. Returns the directories of the trainings."""
    with open_session([*overrides, f"out_dir={out_dir}"], task=task) as session:
        return [planned.directory for planned in session.run(sweep=False).runs if not planned.spec.scored_on]


def command(name, *arguments, fails=False, **options):
    done = subprocess.run([BIN / name, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert bool(done.returncode) == fails, done.stderr
    assert "Traceback" not in done.stderr
    return done


def treeshift(*arguments, fails=False):
    """In this process, which is quicker than `command`. Any error but a clean exit fails the test."""
    out, err, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), None
    with redirect_stdout(out), redirect_stderr(err), mock.patch("signal.signal"):
        try:
            cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
    out.flush()
    assert fails is None or bool(status) == fails, f"{err.getvalue()}{status}"
    return SimpleNamespace(
        stdout=out.buffer.getvalue().decode(), stderr=f"{err.getvalue()}{status or ''}", failed=bool(status)
    )


def edit(run, change):
    """Change a run's record. Without its checksum, it is one of the first release."""
    outcome = result(run)
    change(outcome)
    outcome.pop("checksum", None)
    (run / "result.json").write_text(json.dumps(outcome))


def validate(path):
    """By UD's own validator, at level 2."""
    done = subprocess.run([BIN / "udvalidate", "--lang", "ud", "--level", "2", path], capture_output=True, text=True)
    assert "PASSED" in done.stdout + done.stderr, done.stdout + done.stderr


def result(run):
    return json.loads((run / "result.json").read_text())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def sentences(domain="chat", split="dev"):
    return list(stream_conllu(enumerate(sample.generate(domain)[split].split("\n"), 1), domain, [], trees=True))


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word == 0

    return list(heads).count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


def trees_of(parser, sentences):
    return [Tree.of(annotation) for _, annotation in parser.annotations(sentences)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def browser_page(path):
    """The page in Chromium, at a laptop's width. It must raise no error and ask the network for nothing."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, events = browser.new_page(offline=True), []
        page.on("pageerror", events.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))
        page.goto(path.as_uri())
        yield page
        browser.close()
        assert not events
