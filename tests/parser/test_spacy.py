"""The spaCy component in a pipeline that is saved, has other components, or runs in several processes."""

import shutil
import subprocess
import sys

import pytest
from support import sweep

from treeshift.parser.errors import DataError

spacy = pytest.importorskip("spacy")
TEXT = "Ta ban dus abba fen. Un fen dus."


def pipeline(model):
    nlp = spacy.blank("xx")
    nlp.add_pipe("treeshift", config={"model": str(model)})
    return nlp


def test_a_saved_pipeline_holds_its_model(source_model, tmp_path):
    nlp = pipeline(shutil.copytree(source_model / "model", tmp_path / "model"))
    expected, content = nlp(TEXT).to_json(), nlp.to_bytes()
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    loaded = spacy.load(tmp_path / "pipeline")
    loaded.to_disk(tmp_path / "pipeline")
    assert loaded(TEXT).to_json() == pipeline(tmp_path / "model").from_bytes(content)(TEXT).to_json() == expected


def test_earlier_entities_and_spans_stay(source_model):
    nlp = pipeline(source_model)
    patterns = [{"label": "THING", "pattern": "Un fen"}]
    for name in ("entity_ruler", "span_ruler"):
        nlp.add_pipe(name, first=True).add_patterns(patterns)
    doc = nlp(TEXT)
    assert [(span.text, span.label_) for span in (*doc.ents, *doc.spans["ruler"])] == [("Un fen", "THING")] * 2


def test_several_processes_work_after_the_parent_has_used_threads(tiny_bert, typeset_pairing, tmp_path):
    settings = ["predict=all", "recipe=accurate", f"embedding.model={tiny_bert}", "max_updates=1"]
    (model,) = sweep(tmp_path, *typeset_pairing, *settings)
    script = f"""
import spacy, torch
torch.set_num_threads(2)
nlp = spacy.blank("xx")
nlp.add_pipe("treeshift", config={{"model": {str(model)!r}}})
texts = [{TEXT!r} * 40] * 8
alone = [[token.dep_ for token in doc] for doc in nlp.pipe(texts, batch_size=2)]
torch.ones(1000, 1000).sum()
assert [[token.dep_ for token in doc] for doc in nlp.pipe(texts, n_process=2, batch_size=2)] == alone
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


def test_a_text_that_fails_goes_to_the_error_handler(source_model):
    nlp, failed = spacy.blank("xx"), []
    nlp.add_pipe("treeshift", config={"model": str(source_model)})
    texts = ["Ta ban.", "Un\x00fen.", "Ta dus."]
    with pytest.raises(DataError, match="NUL"):
        list(nlp.pipe(texts))
    nlp.set_error_handler(lambda name, component, docs, error: failed.append((name, [doc.text for doc in docs])))
    assert [doc.text for doc in nlp.pipe(texts)] == texts[::2]
    assert failed == [("treeshift", texts[1:2])]
