"""The tags and relations of Universal Dependencies, version 2."""

UPOS = frozenset(
    {
        *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT"),
        *("SCONJ", "SYM", "VERB", "X"),
    }
)
# The relations that CLAS counts (Nivre and Fang 2017, as adopted by CoNLL 2018).
CONTENT_RELATIONS = frozenset(
    {
        *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep"),
        *("discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod"),
        *("nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative"),
        "xcomp",
    }
)
FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
RELATIONS = CONTENT_RELATIONS | FUNCTION_RELATIONS | {"punct"}
# The features that CoNLL 2018 scores.
FEATURES = frozenset(
    {
        *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood"),
        *("Number", "NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm"),
        "Voice",
    }
)

WORD_CLASSES = {
    **{"ADJ": "adjective", "ADP": "adposition", "ADV": "adverb", "AUX": "auxiliary", "CCONJ": "conjunction"},
    **{"DET": "determiner", "INTJ": "interjection", "NOUN": "noun", "NUM": "numeral", "PART": "particle"},
    **{"PRON": "pronoun", "PROPN": "proper noun", "PUNCT": "punctuation mark", "SCONJ": "subordinator"},
    **{"SYM": "symbol", "VERB": "verb"},
}
RELATION_NAMES = {
    **{"acl": "adnominal clause", "advcl": "adverbial clause", "advmod": "adverbial modifier", "aux": "auxiliary"},
    **{"amod": "adjectival modifier", "appos": "apposition", "case": "case marker", "cc": "coordinating conjunction"},
    **{"ccomp": "clausal complement", "compound": "compound member", "conj": "conjunct", "cop": "copula"},
    **{"csubj": "clausal subject", "det": "determiner", "discourse": "discourse element", "expl": "expletive"},
    **{"iobj": "indirect object", "mark": "subordinator", "nmod": "nominal modifier", "nsubj": "subject"},
    **{"nummod": "numeric modifier", "obj": "object", "obl": "oblique", "parataxis": "paratactic clause"},
    **{"punct": "punctuation mark", "vocative": "vocative", "xcomp": "open clausal complement"},
}
