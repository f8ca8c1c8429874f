import json
import re
import shlex
import shutil
import statistics

import pytest
from figures import assert_fits, conditions_in, first, made
from matplotlib.text import Text
from support import QUICK, TINY, browser_page, command, edit, plan, result, rows, sweep, treeshift

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Options, Plot
from treeshift.analysis.charts.caveats import caveats
from treeshift.analysis.charts.point_labels import label_point
from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.export import export
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.records.tables import read_table, table_name, write_table
from treeshift.analysis.stats.choosing import choices
from treeshift.analysis.views.commands import training_command
from treeshift.analysis.views.figures import write_figures
from treeshift.analysis.views.findings import Finding
from treeshift.experiments.runs.repeating import command_of
from treeshift.parser.errors import DataError
from treeshift.parser.formats.cells import csv_text, from_csv_text

NASTY = "=<b>&_$x$%"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A partial sweep of most things, on a treebank with an awkward name."""
    folder = tmp_path_factory.mktemp("runs")
    grids = [
        "{method:'stl_large,stl_small,mtl_shared',size:'40,80',seed:'1,2'}",
        "{method:mtl_unshared,size:80,seed:1}",
        "{w:'0.1,0.5,0.9',size:80,seed:'1,2'}",
        "{mu:'null,0.2,0.7',method:pooled,size:80,seed:1}",
        "{loss_weight:lbtw,size:80,seed:1}",
        "{method:stl_small,small_size:20,seed:1}",
    ]
    named = f"pairing.small.name='{NASTY}'"
    small = [f"{grid[:-1]},small_size:40}}" if "small_size" not in grid else grid for grid in grids]
    sweep(folder, "pairing=sample", named, *QUICK, f"hydra.sweeper.grids=[{','.join(small)}]")
    return folder


@pytest.fixture(scope="module")
def figures(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    command("treeshift", "figures", runs, "-o", folder)
    return folder


def test_every_kind_comes_in_every_format(figures):
    def suffixes(kind):
        return {path.suffix for path in figures.glob(f"{kind}-*")}

    for kind in ("sizes", "annotation", "weights", "tradeoff", "gains", "moving"):
        assert suffixes(kind) == {".png", ".pdf", ".csv"}, kind
    for kind in ("best", "joint", "methods", "mu-scores", "mu-length"):
        assert suffixes(kind) == {".md", ".tex", ".csv"}, kind
    notes = (figures / "notes.md").read_text()
    assert "mtl_unshared, prose, size=40\n" in notes
    assert "mtl_unshared, prose, size=80: seed 2" in notes


def test_a_figures_numbers_are_the_runs(runs, figures):
    scores = [result(run)["scores"]["prose"]["dev"]["las"] for run in runs.glob("*-w0.9-*")]
    (row,) = [r for r in rows(next(figures.glob("weights-*.csv"))) if (r["w"], r["treebank"]) == ("0.9", "prose")]
    expected = [statistics.mean(scores), statistics.stdev(scores), min(scores), 2]
    assert [float(row[key]) for key in ("las", "sd", "min", "runs")] == pytest.approx(expected, abs=1e-3)


def test_figures_carry_their_caveats_and_baselines(runs):
    plot = first(conditions_in(runs), "sizes")
    assert {"SYNTHETIC data from a toy grammar: draw no conclusions.", "Gold XPOS tags were input."} <= set(plot.notes)
    labels = [text.get_text() for text in plot.figure.legends[0].get_texts()]
    assert {NASTY, "prose", "stl_large", "stl_small", "mtl_shared"} <= set(labels)


def test_each_method_has_its_own_row_of_gain_and_cost(runs):
    found = {kind: first(conditions_in(runs), kind) for kind in ("methods", "gains")}
    methods = [row for row in found["methods"].rows if row["gain"]]
    gains, costs = found["gains"].figure.axes
    assert len(methods) > 3
    assert [label.get_text() for label in gains.get_yticklabels()] == [row["method"] for row in methods]
    drawn = {line.get_ydata()[0]: line.get_xdata()[0] for line in gains.lines[1:]}
    assert drawn == {n: row["gain"].difference for n, row in enumerate(methods) if n in drawn}
    assert len(drawn) + len(gains.texts) == len(methods) and len(drawn) > len(gains.texts)
    assert [bar.get_width() for bar in costs.patches] == pytest.approx([row["minutes"] for row in methods])


def test_a_filter_keeps_its_runs_and_their_baselines(runs, tmp_path):
    command("treeshift", "figures", runs, "--only", "w=0.9", "--only", "method=pooled mu=0.2", "-o", tmp_path)
    table = rows(tmp_path / "runs.csv")
    assert {(row["method"], row["w"], row["mu"]) for row in table} == {
        ("mtl_shared", "0.9", ""),
        ("pooled", "", "0.2"),
        ("stl_small", "", ""),
        ("stl_large", "", ""),
    }
    assert ({row["size"] for row in table}, {row["small_size"] for row in table}) == ({"80", ""}, {"40", ""})
    for text, complaint in (("w=0.8", "No finished run matches w=0.8"), ("colour=red", "The keys are")):
        assert complaint in command("treeshift", "report", runs, "--only", text, cwd=tmp_path, fails=True).stderr


@pytest.mark.parametrize(("las", "scales"), [(0, 2), (100, 1)])
def test_a_distant_source_only_baseline_has_its_own_scale(runs, tmp_path, las, scales):
    copy = shutil.copytree(runs, tmp_path / "runs")
    for run in copy.glob("*parsed_by-*"):
        edit(run, lambda outcome: outcome["scores"][NASTY]["dev"].update(las=las))
    plot = first(conditions_in(copy), "sizes")
    assert len(plot.figure.axes) == scales == 1 + any("own y scale" in note for note in plot.notes)
    assert f"stl_large, {NASTY}" in plot.figure.axes[-1].get_legend_handles_labels()[1]


@pytest.mark.parametrize("mu", [0.2, 0.7])  # only one is shown, but the minutes count both
def test_minutes_from_different_machines_are_flagged(runs, tmp_path, mu):
    def warnings(folder):
        table = first(conditions_in(folder), "methods")
        return [note for note in table.notes if "different hardware" in note]

    copy = shutil.copytree(runs, tmp_path / "runs")
    edit(next(copy.glob(f"*-mu{mu}-*")), lambda outcome: outcome["hardware"].update(instructions="SVE512"))
    (warning,) = warnings(copy)
    assert "SVE512" in warning and not warnings(runs)


def test_runs_that_differ_are_never_averaged(tmp_path):
    for change in ("seed=1", "seed=2", "recipe.lr=0.01", "max_updates=10", "embedding.tags=upos", "subset=random"):
        sweep(tmp_path, *TINY, "method=stl_small", change)
    assert sorted(len(condition.scores) for condition in conditions_of(find_runs(tmp_path).runs)) == [1, 1, 1, 1, 2]


def test_w_and_mu_are_chosen_on_dev_and_collapsed_seeds_are_flagged(runs, tmp_path):
    copy = shutil.copytree(runs, tmp_path / "runs")
    for run in (*copy.glob("*-w0.1-*"), *copy.glob("*-mu0.2-*")):
        edit(run, lambda outcome: outcome["scores"][NASTY]["dev"].update(las=99))
    for run in (*copy.glob("*-w0.9-*"), *copy.glob("*-mu0.7-*")):
        counts = read_table(run, name := table_name(NASTY, "test", "sentences"))
        write_table(run, name, counts | {"labelled": counts["words"]})
        edit(run, lambda outcome: (outcome.pop("files"), outcome["scores"][NASTY]["test"].update(las=100)))
    collapsed = next(copy.glob("*-w0.1-seed2-*"))
    edit(collapsed, lambda outcome: outcome["scores"][NASTY]["dev"].update(las=68))
    tables = {kind: first(conditions_in(copy), kind) for kind in ("best", "mu-scores")}
    (row,) = [r for r in tables["best"].rows if r["with w"] and (r["treebank"], r["split"]) == (NASTY, "dev")]
    assert (row["w"], row["with w"]) == (0.1, (99 + 68) / 2)
    scores = dict(row.values() for row in tables["mu-scores"].rows)
    assert (scores["mu, chosen on dev"], scores["mu, best on test (optimistic)"]) == (0.2, 0.7)
    notes = write_figures(find_runs(collapsed.parent), tmp_path / "figures", Options(), [])[1]
    assert [note for note in notes if note.startswith("Collapsed") and collapsed.name in note]


def test_names_stay_text(figures):
    assert r"=\textless{}b\textgreater{}\&\_\$x\$\%" in next(figures.glob("best-*.tex")).read_text()
    assert r"=\<b\>\&\_\$x\$%" in next(figures.glob("best-*.md")).read_text()
    assert {row["treebank"] for row in rows(figures / "runs.csv")} == {"prose", f"'{NASTY}"}
    for text in ("=1", "'=1", "'plain", "-", "nsubj"):
        assert from_csv_text(csv_text(text)) == text


def test_exports_merge_hold_no_text_and_draw_the_same(runs, figures, tmp_path):
    found, folder = find_runs(runs).runs, tmp_path / "export"
    assert export(found[:5], folder) == (5, 5)
    assert export(found[3:], folder) == (len(found) - 5, len(found))
    content = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    words = {
        line.split("\t")[1]
        for line in next(runs.glob("*/predictions/*")).read_text().splitlines()
        if "\tNOUN\t" in line
    }
    assert (
        words
        and not any(f'"{word}"' in content or f" {word} " in content for word in words)
        and str(runs) not in content
    )
    (tmp_path / "figures").mkdir()
    for name in ("stale.png", "mine.png"):
        (tmp_path / "figures" / name).touch()
    (tmp_path / "figures" / ".written").write_text("stale.png")  # as release 0.2 listed its files
    write_figures(find_runs(folder), tmp_path / "figures", Options(), [])
    for path in figures.glob("*.csv"):
        assert path.read_text() == (tmp_path / "figures" / path.name).read_text()
    assert not (tmp_path / "figures" / "stale.png").exists() and (tmp_path / "figures" / "mine.png").exists()
    assert len(find_runs(folder, runs).runs) == len(found)


def test_a_newer_format_is_refused(runs, tmp_path):
    edit(shutil.copytree(next(runs.iterdir()), tmp_path / "run"), lambda outcome: outcome.update(format=99))
    with pytest.raises(DataError, match="Upgrade treeshift"):
        find_runs(tmp_path)


def test_compare_by_glob_and_by_filter(runs):
    by_glob = json.loads(command("treeshift", "compare", f"{runs}/*-w0.1-*", f"{runs}/*-w0.9-*", "--json").stdout)
    assert by_glob == json.loads(command("treeshift", "compare", "w=0.1", "w=0.9", "--in", runs, "--json").stdout)
    means = [
        statistics.mean(result(run)["scores"]["prose"]["test"]["las"] for run in runs.glob(f"*-w{w}-*"))
        for w in (0.1, 0.9)
    ]
    found = by_glob["prose"]
    assert found["low"] < found["difference"] == pytest.approx(means[1] - means[0]) and found["runs"] == [2, 2]
    assert "differ in" in command("treeshift", "compare", runs, runs, fails=True).stderr


def test_the_published_curves_can_be_laid_over(ud, tmp_path):
    stand_in = f"pairing.large.dir={ud / 'ud-treebanks-v2.7' / 'UD_Italian-ParTUT'}"
    sweep(
        tmp_path,
        "pairing=isdt_twittiro",
        stand_in,
        f"data_dir={ud}",
        *QUICK,
        "size=500,1000",
        "w=null,0.5,0.9",
        "max_updates=1",
    )
    plots = {kind: first(conditions_in(tmp_path), kind, published=True) for kind in ("weights", "sizes")}
    assert len([row for row in plots["weights"].rows if row["split"] == "published dev"]) == 2 * 19
    assert len([row for row in plots["sizes"].rows if row["split"] == "published dev"]) == 2
    assert "isdt is a stand-in: UD_Italian-ParTUT." in plots["sizes"].notes


def test_the_report_in_a_browser(runs, tmp_path):
    command("treeshift", "report", runs, "-o", tmp_path / "report.html")
    with browser_page(tmp_path / "report.html") as page:
        assert page.locator(".verdict p").first.inner_text().startswith(f"For {NASTY}, use ")
        assert page.locator("b").count() == 0 and page.locator("svg g.marked").count() > 0
        assert page.evaluate("document.images.length > 5 && [...document.images].every(image => image.naturalWidth)")
        assert page.locator(".verdict").count() == 1 and page.locator("p:text-is('Gold') + svg").count() > 0
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll, html')].every(e => e.scrollWidth <= e.clientWidth)"
        )


def finding_of(folder):
    (finding,) = map(Finding, choices(conditions_of(find_runs(folder).runs)))
    return finding


@pytest.mark.parametrize(("lead", "preferred"), [(1, False), (9, True)])
def test_one_lucky_seed_is_not_preferred_to_a_mean_of_three(lead, preferred, tmp_path):
    for seed, w in ((1, 0.5), (2, 0.5), (3, 0.5), (1, 0.7)):
        (run,) = sweep(tmp_path, *TINY, "max_updates=2", f"seed={seed}", f"w={w}", "save_model=false")
        las = 70 + (lead if w == 0.7 else (seed - 2) / 2)
        edit(run, lambda outcome, las=las: outcome["scores"]["chat"]["dev"].update(las=las))
    finding = finding_of(tmp_path)
    assert (finding.winner["w"] == 0.7) == preferred
    assert "No setting that was compared with it differs from it significantly" in finding.recommendation()


def test_the_recommended_command_trains_the_winner(runs):
    finding = finding_of(runs)
    found = plan(
        *shlex.split(training_command(finding.winner, command_of))[1:], f"seed={finding.winner.scores[0].seed}"
    )
    assert [planned.spec.name for planned in found.runs] == [finding.winner.scores[0].run.name]
    assert "100 test sentences" in finding.recommendation()


def test_figures_for_a_paper(runs, tmp_path):
    treeshift("figures", runs, "-o", tmp_path, "--publication")
    for stem, plot in made(conditions_in(runs), publication=True).items():
        if isinstance(plot, Plot):
            texts = [text for text in plot.figure.findobj(Text) if text.get_text()]
            assert plot.figure.get_figwidth() in (3.03, 6.3)
            assert min(text.get_fontsize() for text in texts) >= 7, stem
            assert not re.search(r"stl_|mtl_|word_pos|per point", " ".join(text.get_text() for text in texts)), stem
            assert_fits(plot.figure)
    caption, table = (next(tmp_path.glob(f"{kind}-*.tex")).read_text() for kind in ("weights", "methods"))
    assert all(text in caption for text in (r"\fi weights-", "per point", r"\label{fig:weights-"))
    assert all(text in table for text in (r"\label{tab:methods-", r"$\pm$", "test UAS", "target only"))


@drawing.styled()
def test_labels_of_near_points_cross_neither_each_other_nor_a_line():
    figure, (axes,) = drawing.panels(1, 1, Options())
    axes.set(xlim=(0, 100), ylim=(0, 100))
    axes.axhline(50)
    labels = [label_point(axes, f"0.{n}5", (50 + n / 5, 50)) for n in range(9)]
    drawing.finish(Plot("", "", [], [], figure), Options())
    boxes = [Text.get_window_extent(label) for label in labels if label.get_visible()]
    assert len(boxes) >= 3 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert not any(box.containsy(axes.transData.transform((50, 50))[1]) for box in boxes)


def test_notes_and_plots_claim_no_more_than_the_runs_hold(tmp_path):
    for change in ("embedding=word", "embedding=word_pos", "w=0.5", "mu=0.5"):
        sweep(tmp_path, *TINY, "max_updates=2", change, "save_model=false")
    plots = [stem for stem, found in made(conditions_in(tmp_path)).items() if isinstance(found, Plot)]
    assert [stem.partition("-prose")[0] for stem in plots] == ["sweep-embedding", "sweep-w"]
    assert "Gold XPOS tags were input to: word_pos." in caveats(conditions_of(find_runs(tmp_path).runs))


def test_tuning_trials_are_not_missing_runs(tmp_path):
    sweep(tmp_path, *TINY, "max_updates=2", "hydra.sweeper.grids=[{w:'0.3,0.5,0.7',seed:1},{w:0.5,seed:'2,3'}]")
    assert first(conditions_in(tmp_path), "weights").missing == []
