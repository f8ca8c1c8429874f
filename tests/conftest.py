import math
import os
import string

os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings
from stand_ins import write_stand_ins
from support import QUICK, TINY, real_data, sweep
from typeset import typeset

from treeshift.experiments.data import sample

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

_SLOW = ("docs", "adapt", "settings", "launching", "analysis", "command_line", "study", "presets", "python_api")


def pytest_collection_modifyitems(items):
    """Start the slow files first, so that neither worker is left with one at the end."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in _SLOW)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the user's caches or downloads a treebank by accident."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TREESHIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TREESHIFT_UD_URL", tmp_path_factory.mktemp("no-mirror").as_uri())
        patch.delenv("TREESHIFT_DATA", raising=False)
        patch.setattr("treeshift.parser.training.resume._QUICK_SECONDS", math.inf)  # a slow disk skips no state
        yield


@pytest.fixture(scope="session")
def ud():
    return real_data()


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The sample treebank as a user's own files, in a folder with an awkward name."""
    folder = tmp_path_factory.mktemp("data") / "mes données (1)"
    folder.mkdir()
    paths = {}
    for domain in sample.SIZES:
        for split, text in sample.generate(domain).items():
            paths[domain, split] = folder / f"{domain}-{split}.conllu"
            paths[domain, split].write_text(text, encoding="utf-8")
    return paths


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """A `data_dir`."""
    return write_stand_ins(tmp_path_factory.mktemp("stand-ins"))


@pytest.fixture(scope="session")
def custom(files):
    roles = {"prose": "large", "chat": "small"}
    return ["pairing=custom", *(f"pairing.{roles[domain]}.{split}={path}" for (domain, split), path in files.items())]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """One two-head run with its model."""
    (run,) = sweep(tmp_path_factory.mktemp("trained"), *TINY, "max_updates=120", "w=0.6")
    return run


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A folder for each domain of the sample, with every column."""
    folder = tmp_path_factory.mktemp("full")
    for domain in sample.SIZES:
        (folder / domain).mkdir()
        for split in ("train", "dev", "test"):
            (folder / domain / f"{split}.conllu").write_text(typeset(domain, split))
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A random transformer with 40 positions and a vocabulary of letters, made without the network."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny-bert")
    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    vocabulary = {piece: n for n, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=40).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), max_position_embeddings=40, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def typeset_pairing(full):
    """The sample with every column, and a network that trains on it in a second."""
    sizes = ["size=200", "small_size=60", "recipe.char_dim=16", "recipe.affix_dim=16", "recipe.tagger_dim=16"]
    places = [
        f"pairing.{role}.{key}"
        for role, name in (("large", "prose"), ("small", "chat"))
        for key in (f"dir={full / name}", f"name={name}")
    ]
    return ["pairing=custom", *places, *sizes, *(line for line in QUICK if "tag_dim" not in line)]


@pytest.fixture(scope="session")
def source_model(tmp_path_factory, typeset_pairing):
    """From raw text to every column, trained on prose alone."""
    return sweep(
        tmp_path_factory.mktemp("source"), *typeset_pairing, "predict=all", "method=stl_large", "max_updates=200"
    )[0]
