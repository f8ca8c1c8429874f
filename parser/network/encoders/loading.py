"""Reading and writing a Hugging Face encoder's files. No code that comes with them is ever run."""

import math
import shutil
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch

from treeshift.parser.errors import ModelError, download_failure

T = TypeVar("T")

# Words that a tokenizer must cut alike before and after it is saved.
_SAMPLE = "The parser reads unheard-of words , perché sí : Straße 42 các người nghiên_cứu tokenisation lol"


class Loaded(NamedTuple):
    """An encoder's three parts, as the transformers library has them."""

    config: Any
    tokenizer: Any
    model: Any


def one_line(error: Exception) -> str:
    """Return the first line of an error's message."""
    return textwrap.shorten(str(error), 300, placeholder=" ...")


def _local_first(load: Callable[..., T], *, downloads: bool) -> T:
    """Load from the local cache first, so that thousands of runs do not each contact the hub."""
    try:
        return load(local_files_only=True)
    except (OSError, ValueError):
        if not downloads:
            raise
    return load(local_files_only=False)


def load_encoder(source: str | Path, *, weights: bool, depth: float, revision: str | None) -> Loaded:
    """Load a transformer by its hub name or folder, keeping only the given fraction of its layers."""
    try:
        return _local_first(partial(_load, source, weights, depth, revision=revision), downloads=True)
    except Exception as error:  # each architecture and tokenizer has errors of its own
        if "trust_remote_code" in str(error):
            raise ModelError(f"The encoder {source} needs code of its own, which treeshift never runs.") from None
        raise ModelError(f"Cannot load the encoder {source} ({download_failure(error)}): {one_line(error)}") from None


def _load(source: str | Path, weights: bool, depth: float, **options: Any) -> Loaded:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False, **options)
    if depth < 1:
        config.num_hidden_layers = math.ceil(round(depth * config.num_hidden_layers, 1)) or 1
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
    # A config may name an attention kernel on the hub, which is code too.
    config._attn_implementation = None
    safely: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
    if weights:
        # With kernels, `train()` on a GPU would fetch code from the hub and run it.
        model = transformers.AutoModel.from_pretrained(source, config=config, use_kernels=False, **safely, **options)
    else:
        model = transformers.AutoModel.from_config(config, **safely)
    return Loaded(config, _load_tokenizer(source, **options), model)


def _load_tokenizer(source: str | Path, **options: Any) -> Any:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False, **options)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # what transformers builds when it finds no files
        raise OSError("its tokenizer files are missing")
    return tokenizer


def count_unknown(source: str, words: Sequence[str], *, downloads: bool) -> int:
    """Return how many of these words a transformer's tokenizer maps to unknown, or 0 if it cannot be loaded."""
    place = Path(source).expanduser().as_posix()
    try:
        tokenizer = _local_first(partial(_load_tokenizer, place), downloads=downloads)
    except (OSError, ValueError):  # loading the encoder will say what is wrong
        return 0
    pieces = tokenizer(list(words), add_special_tokens=False, verbose=False)["input_ids"]
    return sum(tokenizer.unk_token_id in word for word in pieces)


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Save a tokenizer so that it gives the same subwords when it is loaded again, or raise.

    BERTweet's and PhoBERT's write files that they misread, so the files that they came from take their place.
    """
    tokenizer.save_pretrained(folder)
    if _gives_same_pieces(tokenizer, folder):
        return
    for key, name in tokenizer.vocab_files_names.items():
        original = getattr(tokenizer, key, None) or tokenizer.init_kwargs.get(key)
        if original and Path(original).is_file():
            shutil.copyfile(original, folder / name)
    if not _gives_same_pieces(tokenizer, folder):
        raise ModelError(
            f"The tokenizer of {tokenizer.name_or_path} splits words differently after being saved, so a model "
            "that holds it would parse badly. Use it frozen, with recipe=accurate, or choose another encoder."
        )


def _gives_same_pieces(tokenizer: Any, folder: Path) -> bool:
    entries = sorted(tokenizer.get_vocab())
    words = [" " + word for word in (*_SAMPLE.split(), *entries[:: 1 + len(entries) // 500])]
    saved = _load_tokenizer(folder, local_files_only=True)
    before, after = (each(words, verbose=False)["input_ids"] for each in (tokenizer, saved))
    return before == after
