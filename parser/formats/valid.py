"""What the UD validator asks of a parsed sentence, beyond its words' columns."""

import re
from dataclasses import replace
from urllib.parse import quote

from treeshift.parser.sentence import Sentence, comment_value

_NOT_IN_IDS = re.compile(r"[\s/]")
_ODD_SPACE = re.compile(r"[^\S ]")
_EMPTY_NODE = re.compile(r"\n[0-9]+\.[0-9]+\t[^\n]*")
Surface = list[tuple[str, list[int], bool]]


def surface(sentence: Sentence) -> Surface:
    """Return each token's form, the indices of its words, and whether a space follows it according to MISC."""
    form, tokens, covered = sentence.layout.index("form"), [], 0
    misc = sentence.layout.index("misc") if "misc" in sentence.layout else 0
    for row in (line.split("\t") for line in sentence.text.split("\n") if line[0] != "#"):
        first, _, last = row[0].partition("-")
        if first.isdigit() and covered < int(first) <= int(last or first) <= len(sentence):
            covered = int(last or first)
            tokens.append(
                (row[form], list(range(int(first) - 1, covered)), "SpaceAfter=No" not in row[misc].split("|"))
            )
    return tokens


def text_of(sentence: Sentence) -> str:
    """Return a sentence's `# text` if that matches its tokens, and otherwise the tokens spaced as MISC says."""
    return _text(surface(sentence), sentence.comment("text"))


def _text(tokens: Surface, text: str | None) -> str:
    if text is not None and "".join(text.split()) == "".join("".join(form for form, _, _ in tokens).split()):
        return text
    return "".join(f"{form} " if space else form for form, _, space in tokens).rstrip()


def escaped_id(sentence_id: str) -> str:
    """Return an id with its white space and slashes written as in a URL, since a `sent_id` may hold none."""
    return _NOT_IN_IDS.sub(lambda found: quote(found[0], safe=""), sentence_id)


def newdoc_comment(document_id: str) -> str:
    """Return the comment that opens a document. Of white space, only plain spaces stay as they are."""
    return f"# newdoc id = {_ODD_SPACE.sub(lambda found: quote(found[0]), document_id)}"


def with_comment(sentence: Sentence, key: str, value: str) -> Sentence:
    """Return the sentence with `# key = value`, in the place of that key's comment or after the others."""
    lines = sentence.text.split("\n")
    stop = next((index for index, line in enumerate(lines) if line[0] != "#"), len(lines))
    start = next((index for index in range(stop) if comment_value([lines[index]], key) is not None), stop)
    lines[start : min(start + 1, stop)] = [f"# {key} = {value}"]
    return replace(sentence, text="\n".join(lines))


def completed(sentence: Sentence, sentence_id: str) -> Sentence:
    """Return the sentence with a `sent_id`, a `text` that agrees with its tokens, and no empty nodes."""
    if not len(sentence) or sentence.starts:  # the tokeniser's own are complete
        return sentence
    sentence = replace(sentence, text=_EMPTY_NODE.sub("", "\n" + sentence.text)[1:])
    if sentence.comment("sent_id") is None:
        sentence = with_comment(sentence, "sent_id", escaped_id(sentence_id))
    tokens, given = surface(sentence), sentence.comment("text")
    text = _text(tokens, given)
    return _with_spacing_of(text, tokens, sentence) if text == given else with_comment(sentence, "text", text)


def _with_spacing_of(text: str, tokens: Surface, sentence: Sentence) -> Sentence:
    """Add the SpaceAfter=No that the text shows and MISC lacks, as after a tool that drops that column."""
    unmarked, place = set(), 0
    for form, words, space in tokens:
        place = text.find(form, place) + len(form)
        if space and text[place : place + 1].strip():
            unmarked.add(f"{words[0] + 1}-{words[-1] + 1}" if words[1:] else str(words[0] + 1))
    if not unmarked or "misc" not in sentence.layout:
        return sentence
    rows, misc = [line.split("\t") for line in sentence.text.split("\n")], sentence.layout.index("misc")
    for row in (row for row in rows if row[0] in unmarked):
        row[misc] = f"{row[misc]}|SpaceAfter=No".removeprefix("_|")
    return replace(sentence, text="\n".join(map("\t".join, rows)))
