"""A transformer that does not know the text's script is left out by `adapt` alone."""

import string

import pytest
from support import NETWORK, plan, sentences

from treeshift.experiments import adapt
from treeshift.parser import Parser

COPTIC = str.maketrans(string.ascii_letters, "".join(chr(0x2C81 + 2 * (n % 25)) for n in range(52)))


def write(path, trees, table):
    blocks = []
    for tree in trees:
        rows = [line.split("\t") for line in tree.text.split("\n") if not line.startswith("#")]
        blocks.append("".join("\t".join([row[0], row[1].translate(table), *row[2:]]) + "\n" for row in rows))
    path.write_text("\n".join(blocks) + "\n", "utf-8")
    return path


def planned(tmp_path, table, *overrides):
    data = ["pairing=custom", f"pairing.small.file={write(tmp_path / 'mine.conllu', sentences(), table)}"]
    found = plan(*data, "method=stl_small", "predict=all", f"out_dir={tmp_path}", *overrides)
    found.require_sound()
    return found


@pytest.mark.parametrize("recipe", ["accurate", "transformer"])
def test_the_run_stays_as_it_was_asked_for_and_a_notice_names_compact(recipe, tiny_bert, tmp_path):
    found = planned(
        tmp_path, COPTIC, f"recipe={recipe}", f"embedding.model={tiny_bert}", "embedding.pooling=mean,first"
    )
    assert [(run.spec.recipe.name, run.spec.config.embedding.pooling) for run in found.runs] == [
        (recipe, "mean"),
        (recipe, "first"),
    ]
    assert any("recipe=compact will parse better" in notice for notice in found.notices)


@pytest.mark.parametrize(
    ("table", "recipe"), [({}, "accurate"), (str.maketrans("aeiou", "àéíóú"), "accurate"), (COPTIC, "striebel2024")]
)
def test_a_known_script_and_a_papers_recipe_keep_their_transformer(table, recipe, tiny_bert, tmp_path):
    (run,) = planned(tmp_path, table, f"recipe={recipe}", f"embedding.model={tiny_bert}").runs
    assert run.spec.recipe.name == recipe and run.spec.config.embedding.transformer


def test_adapt_does_without_it_too(tiny_bert, tmp_path):
    source = write(tmp_path / "news.conllu", sentences("prose")[:40], COPTIC)
    target = write(tmp_path / "mine.conllu", sentences()[:30], COPTIC)
    small = [*NETWORK[:2], *NETWORK[3:], "max_updates=1", "threads=1", "workers=1", "pairing.small.folds=3"]
    overrides = [*small, f"embedding.model={tiny_bert}"]
    summary = adapt([source], target, output=tmp_path / "out", effort="standard", overrides=overrides)
    assert not Parser.load(summary.model).models[0].network.shape.has_transformer
