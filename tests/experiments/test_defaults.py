"""Settings that follow from other choices or from the data, so that the default is right."""

import json
import re
import shutil

import pytest
import torch
import yaml
from support import FAULTS, QUICK, TINY, command, spec, sweep, treeshift

from treeshift.experiments.config.validation import checked
from treeshift.experiments.launch.sweeper import open_session
from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.errors import DataError, ModelError, TreeshiftError
from treeshift.parser.reading import read


@pytest.fixture(scope="module")
def own_configs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conf")
    texts = {
        "experiment/overriding": "# @package _global_\ndefaults:\n  - override /recipe: accurate\n",
        "experiment/fixing": "# @package _global_\nhydra: {sweeper: {params: {recipe: swift, w: '0.1,0.2'}}}\n",
        "recipe/mine": "defaults:\n  - compact\n  - _self_\nname: mine\n",
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.yaml").write_text(text)
    return folder


CHOICES = {
    "": ("word_pos", "fast", 1),
    "recipe=swift": ("word_char", "swift", 1),
    "recipe=compact": ("word_char", "compact", 1),
    "recipe=mine": ("word_char", "mine", 1),
    "recipe=striebel2024": ("bert", "striebel2024", 1),
    "recipe=transformer": ("bert", "transformer", 0.75),
    "embedding=bert": ("bert", "transformer", 0.75),
    "embedding=bert predict=all": ("bert", "transformer", 0.75),
    "embedding=word_char_bert": ("word_char_bert", "accurate", 0.75),
    "predict=all": ("word_char", "compact", 1),
    "predict=all recipe=fast": ("word_char", "fast", 1),
    "predict=all recipe=accurate": ("word_char_bert", "accurate", 0.75),
    "recipe=compact embedding=word_pos": ("word_pos", "compact", 1),
    "+experiment=overriding": ("word_char_bert", "accurate", 0.75),
    "+experiment=fixing": ("word_char", "swift", 1),
}


@pytest.mark.parametrize("line", CHOICES)
def test_a_choice_brings_what_it_was_made_for(line, own_configs):
    with open_session(line.split(), config_dir=own_configs) as session:
        config = checked(session.points()[0].config)
    assert (config.embedding.name, config.recipe.name, config.embedding.depth) == CHOICES[line]


@pytest.mark.parametrize("line", ["predict=all recipe=accurate", "+experiment=overriding", "+experiment=fixing"])
def test_what_is_printed_is_what_runs(line, own_configs):
    printed = command("treeshift-train", *line.split(), "--cfg", "job", "--config-dir", own_configs).stdout
    config = yaml.safe_load(printed)
    assert (config["embedding"]["name"], config["recipe"]["name"]) == CHOICES[line][:2]
    assert ("defaults are shown: w" in printed) == ("fixing" in line)


def test_a_warm_start_follows_its_model(typeset_pairing, tmp_path):
    (run,) = sweep(tmp_path, *typeset_pairing, "recipe=swift", "max_updates=1")
    treeshift("package", run, "--task", "prose", "-o", tmp_path / "package")
    for start in (run, tmp_path / "package"):
        assert "-word_char-swift-warm-" in spec(*typeset_pairing, f"init={start}").name
    assert yaml.safe_load(command("treeshift-train", f"init={run}", "--cfg", "job").stdout)["recipe"]["name"] == "swift"


@pytest.fixture
def altered(files, tmp_path):
    """Overrides for a small treebank in which some columns' values went through a function."""

    def alter(change, *columns):
        for split in ("train", "dev", "test"):
            sentences = read(files["chat", split])
            texts = (
                s.with_columns({column: list(map(change, s.column(column))) for column in columns}) for s in sentences
            )
            (tmp_path / split).write_text("".join(texts))
        return [f"pairing.small.{split}={tmp_path / split}" for split in ("train", "dev", "test")]

    return alter


def test_a_sparse_xpos_column_gives_way_to_upos(custom, altered):
    found = spec(*custom, *altered(lambda tag: tag if tag == "N" else "_", "xpos"))
    assert found.tag_column == "upos" and re.search(r"only \d\d% of the words have an XPOS", "".join(found.notices))


@pytest.mark.parametrize("method", ["stl_large", "stl_small", "mtl_shared", "pooled"])
def test_upos_is_read_where_the_xpos_sets_differ_so_that_all_methods_compare(method, custom, altered):
    assert spec(*custom, f"method={method}").tag_column == "xpos"
    assert spec(*custom, *altered(str.lower, "xpos"), f"method={method}").tag_column == "upos"


def test_a_source_model_is_not_scored_on_tags_that_it_cannot_know(custom, altered):
    with pytest.raises(TreeshiftError, match="embedding=word_char"):
        spec(*custom, *altered(str.lower, "xpos", "upos"), "method=stl_large")


def test_input_in_another_tag_set_is_refused_unless_it_is_meant(altered, trained, tmp_path):
    altered(str.lower, "xpos")
    done = treeshift("parse", trained, tmp_path / "dev", fails=True)
    assert "100% of the input's XPOS tags are new" in done.stderr and not done.stdout
    assert treeshift("parse", trained, tmp_path / "dev", "--any-tags").stdout.count("\troot\t") == 100
    with pytest.raises(DataError, match="any_tags=True"):
        Parser.load(trained).parse([["ta", "ban"]], [["DT", "NN"]])
    assert Parser.load(trained).parse([["ta", "ban", "dus"]], [["D", "N", "rare"]])


@pytest.mark.parametrize("text", ["Ta ban dus, un fen dus.\n", "你明天来吗？他不来。\n"])
def test_untokenised_text_is_refused_without_a_tokeniser_unless_it_is_meant(text, tmp_path):
    (run,) = sweep(tmp_path, *TINY, "embedding=word", "max_updates=1")
    (tmp_path / "text").write_text(text)
    done = treeshift("parse", run, tmp_path / "text", fails=True)
    assert "looks untokenised" in done.stderr and not done.stdout
    assert "\troot\t" in treeshift("parse", run, tmp_path / "text", "--format", "text").stdout


def test_labels_that_las_cannot_tell_apart_choose_the_checkpoint(custom, altered):
    settings = [*custom, *QUICK, *altered(lambda label: f"comp:{label}" if "ob" in label else label, "deprel")]
    trainer, _ = assemble(spec(*settings, "method=stl_small"), torch.device("cpu"))
    history = list(trainer.train())
    best = {name: max(row[f"dev_{name}/small"] for row in history) for name in ("las", "las_subtypes")}
    assert trainer.progress.best["small"].score == best["las_subtypes"] < best["las"]
    assert spec(*settings, "recipe.select_by=las").recipe.select_by == spec(*custom).recipe.select_by == "las"


@pytest.mark.parametrize("column", ["xpos", "lemma", "feats"])
def test_a_stray_value_teaches_no_column(column, tmp_path):
    sentences = read(FAULTS / "stray-xpos.conllu")
    assert sum(tag != "_" for sentence in sentences for tag in sentence.xpos) == 1
    texts = [s.with_columns({column: [None] * len(s)}) for s in sentences[1:]]
    stray = sentences[0].with_columns({column: ["A=B", *[None] * len(sentences[0])]})
    (tmp_path / "trees").write_text("".join([stray, *texts]))
    data = ["pairing=custom", *(f"pairing.small.{split}={tmp_path / 'trees'}" for split in ("train", "dev", "test"))]
    (run,) = sweep(tmp_path, *data, "method=stl_small", "predict=all", "drop_copies=false", *QUICK, "max_updates=2")
    (tokens,) = Parser.load(run).annotate("Owls see rats", "text")
    assert {token[column] for token in tokens} <= {"_", None} and all(token["upos"] != "_" for token in tokens)


def test_evaluate_always_counts_the_gold_files_words(source_model, full, tmp_path):
    gold = read(full / "chat" / "dev.conllu")
    (tmp_path / "text").write_text(" ".join(sentence.comment("text") for sentence in gold))
    treeshift("parse", source_model, tmp_path / "text", "-o", tmp_path / "parsed")
    found = json.loads(treeshift("evaluate", full / "chat" / "dev.conllu", tmp_path / "parsed", "--json").stdout)
    assert (found["words"], found["sentences"]) == (sum(map(len, gold)), 100) and found["f1"]["sentences"] < 100


def test_an_encoder_whose_weights_differ_by_a_tenth_is_refused(tiny_bert, typeset_pairing, tmp_path):
    from safetensors.torch import load_file, save_file

    (run,) = sweep(tmp_path, *typeset_pairing, "recipe=accurate", f"embedding.model={tiny_bert}", "max_updates=1")
    weights = shutil.copytree(tiny_bert, tmp_path / "moved") / "model.safetensors"
    assert Parser.load(run, encoder=str(tmp_path / "moved"))
    original, generator = load_file(tiny_bert / "model.safetensors"), torch.Generator().manual_seed(0)
    for factor in (lambda shape: 1.1, lambda shape: 1 + 0.1 * torch.randn(shape, generator=generator)):
        save_file({key: tensor * factor(tensor.shape) for key, tensor in original.items()}, weights, {"format": "pt"})
        with pytest.raises(ModelError, match="is not the transformer"):
            Parser.load(run, encoder=str(tmp_path / "moved"))


def test_annotate_equals_parse_whatever_the_forms_and_misc_hold(source_model, tmp_path):
    rows = [("ta  ban", "Gloss=x=y|Bare"), ("=", "Note=_"), ("_", "SpaceAfter=No"), ("#dus", "_")]
    text = "# newpar\n# note = a = b\n"
    text += "".join(f"{n}\t{form}" + "\t_" * 7 + f"\t{misc}\n" for n, (form, misc) in enumerate(rows, 1))
    (tmp_path / "input").write_text(text)
    (tokens,) = Parser.load(source_model).annotate(text, "conllu")
    assert tokens.serialize() == treeshift("parse", source_model, tmp_path / "input").stdout
    assert (tokens[0]["form"], tokens[0]["misc"]["Gloss"]) == ("ta  ban", "x=y")
