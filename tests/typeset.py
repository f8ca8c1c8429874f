"""The sample treebank as a full one: with capitals, spacing, contractions, features and lemmas."""

from support import sentences

_CONTRACTED = {"ab": "abba", "om": "omma"}  # before the article "ta"


def typeset(domain, split):
    return "".join(_sentence(sentence) for sentence in sentences(domain, split))


def _sentence(sentence):
    forms, rows, text, covered = list(sentence.forms), [], "", False
    forms[0] = forms[0].capitalize()
    for n, (form, upos, xpos, head, label) in enumerate(zip(forms, sentence.upos, sentence.xpos, *sentence.tree), 1):
        tight = sentence.upos[n : n + 1] == ("PUNCT",)
        contraction = forms[n : n + 1] == ["ta"] and _CONTRACTED.get(form)
        if contraction:
            rows.append(f"{n}-{n + 1}\t{contraction}" + "\t_" * 8)
        if not covered:
            text += (contraction or form) + " " * (not tight)
        lemma = form.lower()[:-1] + "re" if upos == "VERB" else form.lower()
        feats = {"VERB": "Mood=Ind|Tense=Pres", "NOUN": "Number=Sing"}.get(upos, "_")
        row = n, form, lemma, upos, xpos, feats, head, label, "_", "SpaceAfter=No" if tight else "_"
        rows.append("\t".join(map(str, row)))
        covered = bool(contraction)
    return "\n".join([f"# sent_id = {sentence.comment('sent_id')}", f"# text = {text.strip()}", *rows]) + "\n\n"
