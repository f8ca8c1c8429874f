"""A model can be shared, and a stranger's loaded."""

import json
import shutil
import zlib

import pinned_0_1 as pinned
import pytest
import yaml
from support import FAULTS, QUICK, TINY, command, sweep, treeshift

from treeshift.parser import Parser
from treeshift.parser.errors import ModelError
from treeshift.parser.network.predictors.lemma_scripts import lemma_inventory
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.storage.privacy import without_private_text
from treeshift.parser.system.json_checksums import sealed
from treeshift.parser.text.words import is_private

PRIVATE = [
    "carlos.diaz@example.com",
    "713-555-0142",
    "http://example.org/~carlos",
    "www.example.net",
    "4111111111111111",
]
PARTS = [".diaz", "555-0142", "example", "41111"]


def everything_in(folder):
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    contents += [zlib.decompress(path.read_bytes()) for path in folder.glob("*.z")]
    return b"\n".join(contents).lower()


@pytest.mark.parametrize("word", ["@user", "1,000", "10:30", "e-mail", "and/or", "U.S.", "@card@", "p.m.", "2024"])
def test_ordinary_words_are_not_private(word):
    assert not is_private(word) and all(map(is_private, PRIVATE))


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    """A UD treebank's folder whose text has private words, also as the lemma of a word that goes with the next."""
    folder = tmp_path_factory.mktemp("ud") / "UD_Madeup-Mail"
    folder.mkdir()
    (folder / "README.md").write_text("=== Machine-readable metadata ===\nLicense: CC BY-NC-SA 4.0\nGenre: email\n")
    pairs = [*((word, word) for word in PRIVATE), ("Carlos", PRIVATE[0]), ("713", PRIVATE[1]), ("gates", "gate")]
    rows = "1\tsee\tsee\tVERB\t_\t_\t0\troot\t_\t_\n2\t{}\t{}\tX\t_\t_\t1\tobj\t_\t_\n\n"
    for split in ("train", "dev", "test"):
        (folder / f"qaa_mail-ud-{split}.conllu").write_text("".join(rows.format(*pair) for pair in pairs * 3))
    return folder


def test_no_address_link_or_long_number_is_stored_or_written(treebank, tmp_path):
    data = ["pairing=custom", f"pairing.small={{dir:{treebank}}}", "method=stl_small"]
    (run,) = sweep(tmp_path, *data, "predict=all", *QUICK, "recipe.char_dim=8", "recipe.affix_dim=1")
    treeshift("package", run, "-o", tmp_path / "package")
    for folder in (run / "model", tmp_path / "package"):
        stored = everything_in(folder)
        assert b"gates" in stored and not [part for part in (*PARTS, str(tmp_path.parent)) if part.encode() in stored]
    parsed = treeshift("parse", tmp_path / "package", FAULTS / "goeswith-lemma.txt").stdout
    assert parsed.split("\n1\t")[1].split("\t")[1].lower() == "carlos"
    front = yaml.safe_load((tmp_path / "package" / "README.md").read_text().split("---")[1])
    assert (front["language"], front["license"]) == (["qaa"], "cc-by-nc-sa-4.0")
    assert "CC BY-NC-SA 4.0" in (tmp_path / "package" / "README.md").read_text()


def test_an_older_models_lists_lose_them_when_it_is_packaged(tmp_path):
    (run,) = (pinned.FOLDER / "runs").glob("*-swift-*")
    run = shutil.copytree(run, tmp_path / run.name)
    manifest = json.loads((run / "model" / "model.json").read_text())
    manifest["vocabulary"]["words"][:5] = PRIVATE
    del manifest["checksum"]
    (run / "model" / "model.json").write_text(json.dumps(sealed(manifest)))
    treeshift("package", run, "-o", tmp_path / "package")
    assert not [part for part in PARTS if part.encode() in everything_in(tmp_path / "package")]
    assert Parser.load(tmp_path / "package").annotate("Ta ban dus.")


def test_a_placeholder_lemma_of_private_words_stays():
    inventory = lemma_inventory([(f"{n}00,000", "@card@") for n in range(1, 20)])
    vocabulary = Vocabulary([], [], [], ["task"], [], None, True, {"lemmas": [inventory]})
    (public,) = without_private_text(vocabulary).outputs["lemmas"]
    assert public["names"] == inventory["names"] and "@card@" in public["names"][-1] and not public["seen"]


@pytest.mark.parametrize("recipe", ["accurate", "transformer"])
def test_a_package_with_a_local_encoder_has_no_path_and_works_without_it(recipe, tiny_bert, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "home" / "encoder")
    (encoder / "notes.txt").write_text(str(tmp_path))
    (run,) = sweep(tmp_path / "runs", *TINY, f"recipe={recipe}", f"embedding.model={encoder}", "max_updates=2")
    expected = Parser.load(run).parse([["ta", "ban", "dus"]])
    treeshift("package", run, "-o", tmp_path / "package")
    shutil.rmtree(encoder)
    assert str(tmp_path.parent).encode() not in everything_in(tmp_path / "package")
    assert Parser.load(tmp_path / "package").parse([["ta", "ban", "dus"]]) == expected
    assert sweep(tmp_path / "runs", *TINY, f"init={tmp_path / 'package'}", "max_updates=1")


def test_a_yes_in_piped_text_runs_no_code_of_an_encoders(tiny_bert, tmp_path):
    (run,) = sweep(tmp_path, *TINY, "recipe=accurate", f"embedding.model={tiny_bert}", "max_updates=1")
    encoder = shutil.copytree(tiny_bert, tmp_path / "custom")
    (encoder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config = json.loads((encoder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (encoder / "config.json").write_text(json.dumps(config))
    done = command("treeshift", "parse", run, "--encoder", encoder, input="Yes\nYes\nYes\n", fails=True)
    assert "never runs" in done.stderr and not done.stdout and not (tmp_path / "ran").exists()


def test_a_manifest_cannot_name_a_file_outside_its_folder(tmp_path):
    folder = shutil.copytree(pinned.FOLDER / "packaged", tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_text())
    manifest["sha256"]["../private"] = "0"
    del manifest["checksum"]
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="outside the model's folder"):
        Parser.load(folder)
