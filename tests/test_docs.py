"""The docs' commands run, and their reference is complete."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from support import BIN, NETWORK, ROOT, assert_plans, needs, rows, sentences, treeshift

from treeshift.analysis.views.pages import with_tables
from treeshift.conf.declarations import settings_of
from treeshift.conf.schema import Config
from treeshift.experiments.reference import rows_of

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# The commands are the docs' own; only the network and the schedule are made small.
PREAMBLE = f"""
set -euo pipefail
small=({" ".join(NETWORK)} recipe.char_dim=16 max_updates=10 threads=1)
treeshift-train() {{
  if [[ $* == *--cfg* ]]; then command treeshift-train "$@"; else command treeshift-train "$@" "${{small[@]}}"; fi
}}
nth() {{ command treeshift runs --csv | sed -n "$1p" | cut -d, -f1; }}
treeshift() {{
  if [[ $1 =~ tune|adapt|plan ]]; then command treeshift "$@" "${{small[@]}}"; else command treeshift "$@"; fi
}}
"""


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def masked(line):
    """A line without its numbers and its spacing, which depend on the size of the network."""
    line = re.sub(r"\b[0-9a-f]{10}\b|[-+]?\d[\d.,]*\d|[-+]?\d", "0", line.replace("**", ""))
    return " ".join(re.sub(r"0 (s|min|kB|MB)\b|\\\*", "", line).split())


def follow(folder, *names):
    """Run the pages' examples in order, and check the outputs that they show. A hash stands for any run's."""
    script, shown, hashes = PREAMBLE, [], {}
    for number, (language, text) in enumerate(block for name in names for block in blocks(ROOT / "docs" / name)):
        if language == "sh":
            script += re.sub(
                r"\b[0-9a-f]{10}\b", lambda m: f"$(nth {hashes.setdefault(m[0], 2 + 2 * len(hashes))})", text
            )
        elif language == "output":
            shown += [line for line in text.splitlines() if line != "..."]
        elif named := re.search(r"^# (\S+\.(?:py|yaml))$", text, re.M):
            script += f"mkdir -p $(dirname {named[1]}); printf %s {shlex.quote(text)} > {named[1]}\n"
        elif language == "python":
            (folder / f"example{number}.py").write_text(text)
            script += f"python {folder / f'example{number}.py'}\n"
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    printed = set(map(masked, (done.stdout + done.stderr).splitlines()))
    assert [line for line in shown if masked(line) not in printed] == []
    return done.stdout


def test_the_guides_on_adapting_and_parsing(files, tmp_path):
    shutil.copy(files["prose", "dev"], tmp_path / "news.conllu")
    shutil.copy(files["chat", "dev"], tmp_path / "mine.conllu")
    (tmp_path / "posts.txt").write_text("".join(f"{s.comment('text')}\n" for s in sentences("chat", "test")))
    posts = [{"id": f"{n:03}", "text": s.comment("text")} for n, s in enumerate(sentences("chat", "test"))]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    assert "\tban\t" in follow(tmp_path, "adapt.md", "parsing.md", "reference.md")
    assert "For mine, use " in (tmp_path / "adapted/rounds/1/report.html").read_text("utf-8")
    assert (tmp_path / "next.conllu").read_text().count("# annotation = corrected") == 50
    table = rows(tmp_path / "arcs.csv")
    assert len(table) > 100
    assert {row["doc_id"] for row in table} <= {post["id"] for post in posts}


def test_the_tutorial(tmp_path):
    follow(tmp_path, "tutorial.md")
    assert "Smoothness weight" in (tmp_path / "paper" / "final" / "gains.tex").read_text()
    assert (tmp_path / "paper" / "final" / "smoothness.pdf").exists()


def test_the_guides_on_sweeps_and_their_results(tmp_path):
    follow(tmp_path, "sweeps.md", "analysis.md", "inspecting.md", "extending.md")
    assert "Multi-task" in (tmp_path / "final" / "gains.tex").read_text()
    assert len(list(tmp_path.glob("runs/*/result.json"))) == 13


@needs("TREESHIFT_TEST_SLURM", "a Slurm cluster, such as the one that .ci/slurm starts")
def test_the_slurm_array_gives_what_one_job_gives(source_model, tmp_path):
    shutil.copytree(source_model / "model", tmp_path / "adapted" / "model")
    (tmp_path / "corpus").mkdir()
    for split in ("dev", "test"):
        posts = [{"id": n, "text": s.comment("text")} for n, s in enumerate(sentences("chat", split))]
        (tmp_path / "corpus" / f"{split}.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    (tmp_path / "array.sh").write_text(dict(blocks(ROOT / "docs" / "parsing.md"))["slurm"])
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        ["sbatch", "--wait", "--array=1-2", "array.sh"], cwd=tmp_path, env=environment, check=True, timeout=300
    )
    for split in ("dev", "test"):
        alone = treeshift("parse", source_model, tmp_path / "corpus" / f"{split}.jsonl", "--to", "jsonl").stdout
        assert (tmp_path / "parsed" / f"{split}.jsonl").read_text() == alone


def test_from_a_sweep_to_a_plot_in_python(tmp_path):
    assert follow(tmp_path, "python.md").count("mtl_shared") >= 2
    assert (tmp_path / "las-over-w.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", ["../README.md", "data.md", "sweeps.md", "methods.md", "reproduction.md"])
def test_the_other_pages_launch_only_valid_settings(page, stand_ins, tiny_bert, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = {"news": files["prose", "dev"].read_text(), "mine": files["chat", "dev"].read_text()}
    own["all"] = "".join(
        f"# newdoc\n# meta::genre = {genre}\n{text}" for genre, text in zip(("news", "blog"), own.values())
    )
    for name, text in own.items():
        (tmp_path / f"{name}.conllu").write_text(re.sub("# newdoc id.*\n", "", text))
    text = "".join(text for kind, text in blocks(ROOT / "docs" / page) if kind in ("sh", "cluster")).replace("\\\n", "")
    launches = re.findall(r"^treeshift-train (?:-m )?(.*)", text, re.M)
    assert launches
    for line in launches:
        assert_plans(shlex.split(line, comments=True), stand_ins, tiny_bert)


def test_every_key_and_option_is_in_the_reference():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert with_tables(text, rows_of) == text, "run `make docs`"
    keys = [
        setting.key
        for setting in settings_of(Config)
        if not setting.key.startswith(("pairing.large", "pairing.small."))
    ]
    options = [path.stem for path in ROOT.glob("conf/*/*.yaml")]
    assert [name for name in (*keys, *options) if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
