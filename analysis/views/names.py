"""Settings in words, for readers who have not seen the config."""

import re

_WORDS = {
    "stl_small": "target only",
    "stl_large": "source only",
    "mtl_shared": "multi-task",
    "mtl_unshared": "multi-task, unshared MLPs",
    "domain_embedding": "domain embedding",
    "finetune": "fine-tuning",
    "word_pos": "words and tags",
    "word_char": "words and spelling",
    "word_pos_char": "words, tags and spelling",
    "word_pos_bert": "words, tags and BERT",
    "word_char_bert": "words, spelling and a frozen transformer",
    "small_size": "target size",
    "mu": "μ",
    **{name: name.upper() for name in ("isdt", "ewt", "gum", "gsd", "dwa", "lbtw", "bert")},
    **{name.lower(): name for name in ("ParTUT", "PoSTWITA", "tweeDe", "Tweebank")},
    "twittiro": "TWITTIRÒ",
}
_KNOWN = re.compile(rf"(?<![\w/.-])({'|'.join(_WORDS)})(?![\w/-])")


def readable(text: str) -> str:
    """Return a text with the config's names put into words."""
    return _KNOWN.sub(lambda found: _WORDS[found[0]], "words" if text == "word" else text)
