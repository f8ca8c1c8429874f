"""Keeping the addresses, links and long numbers of the training text out of a model's word lists.

An entry that holds one is replaced by a blank that no word can match, so the weights keep their places.
"""

from dataclasses import replace

from treeshift.parser.network.predictors.lemma_scripts import IRREGULAR, applied
from treeshift.parser.network.vocabulary import Inventory, Vocabulary
from treeshift.parser.text.words import is_private


def _blank(place: int) -> str:
    """Return a unique placeholder for a private vocabulary entry: a line end, and the entry's index in letters."""
    return "\n" + "".join(chr(ord("a") + int(digit)) for digit in str(place))


def without_private_text(vocabulary: Vocabulary) -> Vocabulary:
    """Return the vocabulary with placeholders for words and lemmas that hold links, addresses or long numbers."""
    words = [_blank(place) if is_private(word) else word for place, word in enumerate(vocabulary.words)]
    outputs = dict(vocabulary.outputs)
    if "lemmas" in outputs:
        outputs["lemmas"] = [_public_lemmas(inventory) for inventory in outputs["lemmas"]]
    return replace(vocabulary, words=words, outputs=outputs)


def _public_lemmas(inventory: Inventory) -> Inventory:
    """Return a lemma inventory without private entries, or the edit scripts that only those used."""
    classes = len(inventory["names"])
    scripts = [*inventory["names"], *inventory["irregular"]]
    rows, public_uses, private_uses = [], set[int](), set[int]()
    for row in inventory["seen"]:
        form, _, listed = row.partition("\t")
        public = []
        for place in map(int, listed.split()):
            lemma = applied(scripts[place], form) or ""
            if is_private(form) or is_private(lemma):
                private_uses.add(place)
            else:
                public.append(place)
        public_uses.update(public)
        if public:
            rows.append(f"{form}\t{' '.join(map(str, public))}")

    kept = []
    for place, script in enumerate(scripts):
        edits = [] if script == IRREGULAR else script.split("\t")[1:]
        # A placeholder such as @card@ stands for private words, and tells nothing of them.
        telling = any(edits) and not script.startswith("always\t")
        only_private = place not in public_uses and (place in private_uses or place >= classes)
        if any(map(is_private, edits)) or (telling and only_private):
            script = f"keep\t{_blank(place)}\t\t\t"
        kept.append(script)
    return inventory | {"names": kept[:classes], "irregular": kept[classes:], "seen": rows}
