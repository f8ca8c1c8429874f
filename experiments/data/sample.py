"""A synthetic treebank from a seeded grammar, in two domains.

`prose` has long clauses with subjects and articles. `chat` drops both, adds interjections and
hashtags, and draws on a partly different vocabulary. Each preposition prefers a verb or a noun
as its head, and some prefer the opposite in the other domain, so adaptation has something to learn.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

SIZES = {"prose": (1200, 100, 100), "chat": (200, 100, 100)}
_XPOS = {"NOUN": "N", "VERB": "V", "ADJ": "J", "ADV": "R", "ADP": "P", "DET": "D", "PRON": "O"}
_PREPOSITIONS = ("ab", "ek", "il", "om", "ut", "ys")


@dataclass
class _Node:
    form: str
    upos: str
    label: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)

    def walk(self, head: "_Node | None") -> Iterator[tuple["_Node", "_Node | None"]]:
        for child in self.left:
            yield from child.walk(self)
        yield self, head
        for child in self.right:
            yield from child.walk(self)


class _Grammar:
    """The generator of the synthetic treebank.

    It calls only `random()`, whose sequence is stable across Python versions.
    """

    def __init__(self, domain: str) -> None:
        self.chat = domain == "chat"
        self.random = random.Random(2 if self.chat else 1).random

    def happens(self, prose: float, chat: float) -> bool:
        return self.random() < (chat if self.chat else prose)

    def pick(self, options: Sequence[str]) -> str:
        return options[int(self.random() * len(options))]

    def word(self, upos: str, label: str, ending: str, variety: int) -> _Node:
        rank = int(variety ** self.random()) + (variety // 8 if self.chat else 0)  # roughly Zipfian
        stem = "".join("bdfgklmnprstv"[n % 13] + "aeiou"[n % 5] for n in (rank, rank // 65 + 7 * rank))
        return _Node(stem + ending, upos, label)

    def noun_phrase(self, label: str) -> _Node:
        noun = self.word("NOUN", label, "n", 400)
        if self.happens(0.8, 0.25):
            noun.left.append(_Node(self.pick(("ta", "un")), "DET", "det"))
        elif self.happens(0.4, 0.2):
            noun.left.append(_Node(self.pick(("mi", "su")), "PRON", "nmod:poss"))
        if self.happens(0.4, 0.2):
            noun.left.append(self.word("ADJ", "amod", "l", 100))
        return noun

    def clause(self, label: str, depth: int) -> _Node:
        verb = self.word("VERB", label, "s", 150)
        if self.happens(0.95, 0.35):
            verb.left.append(self.noun_phrase("nsubj"))
        if self.happens(0.2, 0.3):
            verb.left.append(self.word("ADV", "advmod", "y", 30))
        last = None
        if self.happens(0.7, 0.7):
            verb.right.append(last := self.noun_phrase("obj"))
        for _ in range(3):
            if self.happens(0.4, 0.3):
                preposition = self.pick(_PREPOSITIONS)
                nominal = (_PREPOSITIONS.index(preposition) + self.chat) % 6 < 3
                head = last if last and nominal == (self.random() < 0.9) else verb
                last = self.noun_phrase("obl" if head is verb else "nmod")
                last.left.insert(0, _Node(preposition, "ADP", "case"))
                head.right.append(last)
        if depth < 2 and self.happens(0.3, 0.3):
            second = self.clause("parataxis" if self.chat else "conj", depth + 1)
            if not self.chat:
                second.left.insert(0, _Node("et", "CCONJ", "cc"))
            verb.right.append(second)
        return verb

    def sentence(self, identifier: str) -> str:
        root = self.clause("root", 0)
        if self.happens(0, 0.4):
            root.left.insert(0, _Node(self.pick(("oh", "hey", "lol")), "INTJ", "discourse"))
        if self.happens(1, 0.3):
            root.right.append(_Node(self.pick(".!" if self.chat else "."), "PUNCT", "punct"))
        if self.happens(0, 0.4):
            root.right.append(_Node("#" + self.word("NOUN", "", "n", 400).form, "NOUN", "parataxis:hashtag"))
        nodes = list(root.walk(None))
        number = {id(node): n for n, (node, _) in enumerate(nodes, 1)}
        rows = [
            f"{n}\t{node.form}\t_\t{node.upos}\t{_XPOS.get(node.upos, 'X')}\t_\t"
            f"{number.get(id(head), 0)}\t{node.label}\t_\t_"
            for n, (node, head) in enumerate(nodes, 1)
        ]
        text = " ".join(node.form for node, _ in nodes)
        return "\n".join([f"# sent_id = {identifier}", f"# text = {text}", *rows]) + "\n\n"


def generate(domain: str) -> dict[str, str]:
    """Return a domain's CoNLL-U text by split. Every ten sentences are a document."""
    grammar, texts = _Grammar(domain), {}
    for split, size in zip(("train", "dev", "test"), SIZES[domain]):
        texts[split] = "".join(
            (f"# newdoc id = {domain}-{split}{n // 10}\n" if n % 10 == 0 else "")
            + grammar.sentence(f"{domain}-{split}{n // 10}-{n % 10}")
            for n in range(size)
        )
    return texts
