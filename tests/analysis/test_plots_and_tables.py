"""Any swept setting is a column, and can be filtered, plotted and tabulated."""

import json
import random
import shutil
import statistics

import pytest
from figures import assert_fits, conditions_in, made
from support import TINY, result, rows, sweep, treeshift

from treeshift.analysis import compare, load_history, load_relations, load_results, plot, table
from treeshift.analysis.charts.artifacts import Mean, Options, Table
from treeshift.analysis.charts.drawing import styled
from treeshift.analysis.charts.plotting import plot_of
from treeshift.analysis.charts.specs import PlotSpec, TableSpec
from treeshift.analysis.charts.tabulating import table_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.views.figures import write_figures
from treeshift.parser.errors import DataError, SettingsError

RATES, DROPOUTS = (0.002, 0.008, 0.032), (0.1, 0.3)
COMMON = [*TINY, "max_updates=6", "recipe.evaluate_every=3", "pairing.small_eval_cap=30", "save_model=false"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    grid = [f"recipe.lr={','.join(map(str, RATES))}", "recipe.dropout=0.1,0.3", "method=pooled,mtl_shared"]
    sweep(folder, *COMMON, *grid, "seed=1,2", "workers=2")
    return folder


def scores(runs, split="dev", measure="las", treebank="chat", **wanted):
    """Return the scores of the runs with these settings, read from their files."""

    def settings(found):
        return found["recipe"] | {"method": found["settings"]["method"]["name"]}

    found = [result(run) for run in runs.iterdir() if (run / "result.json").exists()]
    return [each["scores"][treebank][split][measure] for each in found if wanted.items() <= settings(each).items()]


def test_every_setting_is_a_column(runs):
    results = load_results(runs)
    assert sorted(set(results["recipe.lr"])) == list(RATES)
    assert set(results["recipe.lstm_hidden"]) == {16}
    chosen = results.query("`recipe.lr` == 0.008 and `recipe.dropout` == 0.1 and method == 'pooled' and split == 'dev'")
    own = chosen[chosen.treebank == "chat"]
    assert sorted(own.clas) == sorted(scores(runs, measure="clas", lr=0.008, dropout=0.1, method="pooled"))


def test_a_components_arguments_are_columns_and_missing_where_it_is_not_used(tmp_path):
    sweep(tmp_path, *COMMON, "loss_weight=dwa", "loss_weight.temperature=1,4")
    sweep(tmp_path, *COMMON)
    treeshift("export", tmp_path, "-o", tmp_path / "export")
    results = load_results(tmp_path / "export").drop_duplicates("run")
    assert sorted(results["loss_weight.temperature"].fillna(0)) == [0, 1, 4]
    figure = plot(tmp_path / "export", x="loss_weight.temperature", only="treebank=chat")
    assert sorted(len(set(line.get_ydata())) for line in figure.axes[0].lines)[0] == 1  # the baseline is a level line
    assert "no loss_weight.temperature" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_histories_and_relations_are_tables(runs):
    history = load_history(runs, only="recipe.lr=0.008 seed=1 method=pooled recipe.dropout=0.1")
    assert list(history.updates) == [3, 6]
    relations = load_relations(runs, only="treebank=chat").query("split == 'test'")
    by_run = relations.groupby("run")[["correct", "gold"]].sum()
    assert sorted(100 * by_run.correct / by_run.gold) == pytest.approx(sorted(scores(runs, "test")))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("recipe.lr=0.008", 8),
        ("recipe.lr=8e-3,2e-3 seed=1", 8),
        ("recipe.lr<0.008", 8),
        ("recipe.lr >= 0.008 method != pooled", 8),
        ("recipe.lr=[0.002, 0.008] w=null", 16),
        ("size>50 recipe=fast setup=fast", 24),
    ],
)
def test_filters(runs, text, count):
    assert load_results(runs, only=text).run.nunique() == count


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("lr=0.008", SettingsError, "Did you mean recipe.lr?"),
        ("colour=red", SettingsError, "recipe.dropout"),
        ("recipe.lr<low", SettingsError, "needs one number"),
        ("recipe.lr", SettingsError, "Cannot read"),
        ("recipe.lr=0.5", DataError, "0.002, 0.008, 0.032"),
    ],
)
def test_a_wrong_filter_names_its_cause(runs, text, error, words):
    with pytest.raises(error, match=words):
        load_results(runs, only=text)


def test_a_plot_draws_the_means_and_keeps_other_settings_apart(runs, tmp_path):
    treeshift("plot", runs, "-x", "recipe.lr", "--hue", "method", "--only", "treebank=chat", "-o", tmp_path / "lr.png")
    numbers = rows(tmp_path / "lr.csv")
    assert len(numbers) == 12
    for row in numbers:
        own = scores(runs, lr=float(row["recipe.lr"]), dropout=float(row["recipe.dropout"]), method=row["method"])
        assert [float(row[key]) for key in ("las", "min", "max")] == pytest.approx(
            [statistics.mean(own), min(own), max(own)], abs=1e-3
        )
    (axes,) = plot(runs, x="recipe.lr", hue="method", only="treebank=chat").axes
    assert axes.get_xscale() == "log"
    assert sorted(y for line in axes.lines for y in line.get_ydata()) == pytest.approx(
        sorted(float(row["las"]) for row in numbers), abs=1e-3
    )
    assert len({(line.get_color(), line.get_linestyle()) for line in axes.lines}) == 4


def test_two_settings_make_a_heat_map(runs):
    axes = plot(runs, x="recipe.lr", y="recipe.dropout", only="method=pooled treebank=chat").axes[0]
    expected = [[statistics.mean(scores(runs, lr=lr, dropout=p, method="pooled")) for lr in RATES] for p in DROPOUTS]
    assert axes.images[0].get_array().tolist() == [pytest.approx(row) for row in expected]


def test_training_curves_have_a_line_for_each_run(runs):
    (axes,) = plot(runs, x="updates", hue="recipe.lr", only="method=pooled treebank=chat").axes
    assert [list(line.get_xdata()) for line in axes.lines] == [[3, 6]] * 12


@pytest.mark.parametrize("measure", ["las", "clas", "uas", "las_subtypes", "cpu_seconds"])
def test_a_tables_gains_are_those_of_compare(runs, measure):
    narrow = "recipe.dropout=0.1 treebank=chat"
    found = table(runs, rows="method,recipe.lr", baseline="method=pooled", only=narrow, measure=measure)
    row = found.query("method == 'mtl_shared' and `recipe.lr` == 0.008").iloc[0]
    sides = (f"method={method} recipe.lr=0.008 {narrow}" for method in ("pooled", "mtl_shared"))
    expected = compare(runs, *sides, measure=measure).loc["chat"]
    assert [row[f"chat gain{end}"] for end in ("", " low", " high")] == pytest.approx(
        [expected[key] for key in ("difference", "low", "high")]
    )
    if measure != "cpu_seconds":
        assert expected["low"] < expected["difference"] < expected["high"]
        assert row["chat"] == pytest.approx(
            statistics.mean(scores(runs, "test", measure, lr=0.008, dropout=0.1, method="mtl_shared"))
        )


def test_the_best_value_is_chosen_on_dev_and_reported_on_test(runs):
    found = table(runs, rows="method", best_of="recipe.lr,recipe.dropout", only="treebank=chat").set_index("method")
    grid = [{"lr": lr, "dropout": p, "method": "pooled"} for lr in RATES for p in DROPOUTS]
    best = max(grid, key=lambda settings: statistics.mean(scores(runs, **settings)))
    assert found.loc["pooled", "chat"] == pytest.approx(statistics.mean(scores(runs, "test", **best)))


def test_figures_plots_whatever_was_swept_and_no_table_has_one_row(runs):
    found = made(conditions_in(runs))
    assert {"sweep-recipe.lr", "sweep-recipe.dropout"} <= {stem.partition("-prose")[0] for stem in found}
    assert min(len(each.rows) for each in found.values() if isinstance(each, Table)) > 1


SPEC = """
names: {pooled: "Pooling & more", mtl_shared: Ours, chat: Chat, recipe.lr: Rate}
order: [mtl_shared, pooled]
only: recipe.dropout=0.1 treebank=chat
plots:
  rate: {x: recipe.lr, hue: method, colours: {pooled: navy}, caption: 100% of the rates}
tables:
  main: {rows: method, columns: recipe.lr, baseline: method=pooled}
"""


def test_a_specification_gives_names_order_colours_and_captions(runs, tmp_path):
    (tmp_path / "figures.yaml").write_text(SPEC, "utf-8-sig")
    treeshift("figures", runs, "--spec", tmp_path / "figures.yaml", "-o", tmp_path / "out", "--publication")
    latex = (tmp_path / "out/main.tex").read_text()
    assert latex.index("\nOurs &") < latex.index("\nPooling \\& more &")
    assert r"\textbf{" in latex
    assert r"\caption{100\% of the rates." in (tmp_path / "out/rate.tex").read_text()
    assert {path.stem for path in (tmp_path / "out").glob("*.p*")} == {"rate"}
    figure = plot(runs, x="recipe.lr", hue="method", only="recipe.dropout=0.1", colours={"pooled": "navy"})
    assert "navy" in [line.get_color() for line in figure.axes[0].lines]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("plots: {a: {x: recipe.lr, hues: method}}", "There is no key hues"),
        ("plots: {a: {hue: method}}", "`x`"),
        ("plots: {../a: {x: w}}", "cannot name a file"),
        ("plots: {a: {x: rate}}", "no column 'rate'"),
        ("plots: {a: {x: recipe.lr, hue: method, colours: {pooled: bluish}}}", "is no colour"),
        ("plots: [", "not valid YAML"),
        ("", "lists nothing"),
    ],
)
def test_a_wrong_specification_names_its_cause_and_writes_nothing(runs, tmp_path, text, words):
    (tmp_path / "figures.yaml").write_text(text)
    done = treeshift("figures", runs, "--spec", tmp_path / "figures.yaml", "-o", tmp_path / "out", fails=True)
    assert words in done.stderr
    assert not list(tmp_path.glob("out/[!.]*"))


def test_only_the_figures_whose_runs_changed_are_drawn_again(runs, tmp_path):
    copy = shutil.copytree(runs, tmp_path / "runs")

    def times():
        treeshift("figures", copy, "-o", tmp_path / "out")
        return {path.name: path.stat().st_mtime_ns for path in (tmp_path / "out").glob("*.png")}

    before = times()
    assert times() == before
    (tmp_path / "out" / min(before)).unlink()
    assert [name for name, time in times().items() if time != before[name]] == [min(before)]
    shutil.rmtree(next(copy.glob("*seed2*")))
    assert all(time != before[name] for name, time in times().items() if name.startswith("sweep-recipe"))


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Runs of an irregular sweep, each with what it was asked for but for its seed and fold."""
    folder = tmp_path_factory.mktemp("pool")
    methods = "hydra.sweeper.grids=[{method:stl_small},{w:'0.3,0.7'}]"
    common = [*COMMON, "max_updates=1", "pairing.small_eval_cap=12", "recipe.lr=0.01,0.02", methods, "workers=2"]
    sweep(folder, *common, "recipe.dropout=0.1,0.3", "seed=1,2")
    sweep(folder, *common, "pairing.small_eval_cap=8")
    sweep(folder, *common, "pairing.small.folds=3", "fold=0,1,2")

    def asked(found):
        settings, pairing = found["settings"], found["launch"]["inputs"]["pairing"]
        data = pairing["small_eval_cap"], pairing["small"].get("folds")
        return settings["method"]["name"], settings.get("w"), found["recipe"]["lr"], found["recipe"]["dropout"], data

    return {path.parent: asked(result(path.parent)) for path in folder.glob("*/result.json")}


def assert_sound(conditions, pool):
    """No point averages different settings, and points that stand together share their test sentences."""
    for condition in conditions:
        assert len({pool[score.run.path] for score in condition.scores}) == 1
    for treebank in {condition["treebank"] for condition in conditions}:
        own = [condition.scores for condition in conditions if condition["treebank"] == treebank]
        assert len({frozenset(_test_set(score.run.path, treebank) for score in scores) for scores in own}) == 1


def _test_set(run, treebank):
    return result(run)["targets"][treebank]["evaluation"]


@pytest.mark.parametrize("seed", range(10))
def test_a_random_grid_with_gaps_is_drawn_soundly(seed, pool, tmp_path, monkeypatch):
    draw = random.Random(seed)
    chosen = draw.sample(sorted(pool), draw.randint(4, 40))
    conditions, columns = conditions_in(*chosen), ["recipe.lr", "recipe.dropout", "method"]
    draw.shuffle(columns)

    drawn = {}
    monkeypatch.setattr("treeshift.analysis.charts.plotting._Lines._line", _recording(drawn))
    with styled():
        figure = plot_of(conditions, PlotSpec(x=columns[0], hue=columns[1 : draw.randint(1, 2)]), Options()).figure
        assert_fits(figure)
    assert drawn
    for axes, own in drawn.items():
        assert_sound(own, pool)
        heights = [y for line in axes.lines for y in line.get_ydata()]
        assert all(condition.mean("dev") in heights for condition in own)

    tabled = table_of(conditions, TableSpec(rows=columns[:1], columns=columns[1:2]))
    for key in tabled.columns:
        assert_sound([row[key].condition for row in tabled.rows if isinstance(row.get(key), Mean)], pool)

    _, notes = write_figures(find_runs(*chosen), tmp_path, Options(), [])
    entries = json.loads((tmp_path / ".treeshift/figures.json").read_text()).values()
    shown = {name for entry in entries if entry["shown"] for name in entry["shown"]["runs"]}
    for run in chosen:
        assert (run.name in shown) != any(f": {run.name}: " in note for note in notes)


def _recording(drawn):
    from treeshift.analysis.charts.plotting import _Lines

    line = _Lines._line

    def recorded(self, axes, series, own, *rest):
        drawn.setdefault(axes, []).extend(own)
        line(self, axes, series, own, *rest)

    return recorded


def test_a_method_with_a_weighted_sampler_is_no_baseline(tmp_path):
    sweep(tmp_path, *COMMON, "method=finetune,domain_embedding,recommended", "seed=1")
    found = {each["method"]: each.is_baseline for each in conditions_in(tmp_path)}
    assert found == {"finetune": True, "domain_embedding": True, "recommended": False}
