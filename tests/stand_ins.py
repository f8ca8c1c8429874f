"""Synthetic files under the names of the papers' treebanks."""

import re

import yaml
from support import ROOT, sentences

from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS

GENRES = {"ewt": "answers email newsgroup reviews weblog", "gum": "conversation fiction interview vlog whow"}


def text_of(chosen, name):
    """Documents of two sentences, whose ids start with `name`."""
    return "".join(
        f"# newdoc id = {name}-{n}\n" * (n % 2 == 0)
        + f"# sent_id = {name}-{n}\n"
        + re.sub(r"(?m)^#.*\n", "", s.text).strip()
        + "\n\n"
        for n, s in enumerate(chosen)
    )


def write_stand_ins(folder):
    source = iter(sentences("prose", "train"))

    def fresh(count, name):
        return text_of([next(source) for _ in range(count)], name)

    for key, entry in CATALOGUE.items():
        place = folder / f"ud-treebanks-v{entry.release}" / entry.repository
        place.mkdir(parents=True)
        for split, count in zip(SPLITS, (32, 4, 4)):
            names = GENRES.get(key, key).split()
            (place / entry.file_name(split)).write_text("".join(fresh(count, f"{name}-{split}") for name in names))
    for pairing in sorted(ROOT.glob("conf/pairing/*.yaml")):
        settings = yaml.safe_load(pairing.read_text())
        for treebank in (settings[role] for role in ("large", "small") if "release" in settings.get(role, {})):
            place = folder / f"ud-treebanks-v{treebank['release']}" / treebank["ud"]
            place.mkdir(parents=True)
            for split, count in zip(SPLITS, (24, 4, 4)):
                (place / f"xx-ud-{split}.conllu").write_text(fresh(count, f"{treebank['name']}-{split}"))
    (folder / "tweeDe.conllu").write_text(text_of(sentences("prose", "train")[:1160], "tweede"))
    return folder
