"""The one check that no score comes from a sentence that was trained on.

A copy of a dev or test sentence is left out of what this run trains on. What a warm start or a teacher has
trained on cannot be taken back, so that is left out of dev and test instead. The only duplicates that stay are those
between a published release's own train, dev and test files, which are used as given.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from msgspec import structs

from treeshift.experiments.data.duplicates import DuplicateIndex
from treeshift.experiments.data.parts import UNLABELLED, Dataset, Pairing, Part
from treeshift.experiments.data.seen import Seen, seen_by
from treeshift.experiments.data.texts import is_published
from treeshift.experiments.display import counted
from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Description


class _Scored:
    """The dev and test sentences of one treebank."""

    def __init__(self, part: Part, sentences: Sequence[Sentence]) -> None:
        self.name, self.sentences = part.name, sentences
        self._train_file = part.train_file
        self._given = {id(sentence) for split in part.given_splits for sentence in getattr(part, split)}

    @cached_property
    def index(self) -> DuplicateIndex:
        """Return the index in which their duplicates are looked up."""
        return DuplicateIndex(self.sentences)

    def guarded_from(self, train_file: str) -> set[int]:
        """Return the numbers of the scored sentences whose duplicates must be removed from a given training file."""
        own = bool(train_file) and train_file == self._train_file
        return {n for n, sentence in enumerate(self.sentences) if not (own and id(sentence) in self._given)}


class LeakCheck:
    """The removal of train-test overlap. Results are cached, since many runs of a sweep share their data."""

    def __init__(self) -> None:
        self._by_evaluation: dict[object, _Scored] = {}
        self._copies = lru_cache(256)(_duplicates_in)
        self._seen = lru_cache(256)(_seen_among)

    def __call__(
        self, pairing: Pairing, roles: Collection[str], scored_roles: Collection[str], models: Mapping[Description, str]
    ) -> Pairing:
        """Return the pairing without train-test overlap.

        roles: those whose training sentences are checked.
        scored_roles: those whose dev and test sentences give scores.
        models: the warm start and the teachers, each with the name of the setting that gave it.
        """
        scored = {
            part: self._scored(pairing, role, part) for role in scored_roles for part in pairing.datasets[role].parts
        }
        notices = list(pairing.notices)
        published = {
            p for each in pairing.datasets.values() if all(map(is_published, each.origins.values())) for p in each.parts
        }
        datasets = {}
        for role, dataset in pairing.datasets.items():
            parts = dataset.parts
            if role in scored_roles:
                parts = [self._unseen(part, scored[part], models, notices) for part in parts]
            if role in roles:
                trains = [self._training(part, scored, published, notices) for part in dataset.parts]
                parts = [
                    part if train is part.train else replace(part, train=train) for part, train in zip(parts, trains)
                ]
            datasets[role] = dataset if parts == dataset.parts else _with_parts(dataset, parts)
        for model, key in models.items():
            if not seen_by(model).complete:
                notices.append(
                    f"{key}: {model.identity} does not record all its training sentences. Make sure that they hold "
                    "none of this run's dev or test sentences, or train it again."
                )
        return replace(pairing, datasets=datasets, notices=notices)

    def _scored(self, pairing: Pairing, role: str, part: Part) -> _Scored:
        """Return a treebank's scored sentences.

        For a cross-validated treebank that is all of them, so that every fold has the same other training data.
        """
        whole = pairing.tested if role == "small" else None
        key = whole or (part.name, part.train_file, *map(id, (*part.dev, *part.test)))
        if key not in self._by_evaluation:
            self._by_evaluation[key] = _Scored(part, whole.train if whole else [*part.dev, *part.test])
        return self._by_evaluation[key]

    def _training(
        self, part: Part, scored: Mapping[Part, _Scored], published: Collection[Part], notices: list[str]
    ) -> list[Sentence]:
        """Return a part's training sentences, without the duplicates of any that are scored."""
        leaking: set[int] = set()
        for other, theirs in scored.items():
            guarded = theirs.guarded_from(part.train_file)
            if other is part:  # of its own folds, only this one's dev and test sentences
                held_out = set(map(id, (*part.dev, *part.test)))
                guarded = {number for number in guarded if id(theirs.sentences[number]) in held_out}
            if not guarded:
                continue
            copies = self._copies(part, theirs, part in published and other in published)
            found = {place for place, numbers in copies.items() if numbers & guarded} - leaking
            if found:
                notices.append(
                    f"Left out {counted(len(found), 'training sentence')} of {part.name}, to keep duplicates of "
                    f"{theirs.name}'s scored sentences out of training."
                )
            leaking |= found
        if not leaking:
            return part.train
        return [sentence for place, sentence in enumerate(part.train) if place not in leaking]

    def _unseen(self, part: Part, scored: _Scored, models: Mapping[Description, str], notices: list[str]) -> Part:
        """Return a part without the dev and test sentences that a model has trained on."""
        for model, key in models.items():
            seen = self._seen(scored, seen_by(model))
            for split in ("dev", "test"):
                sentences = getattr(part, split)
                kept = [place for place, sentence in enumerate(sentences) if id(sentence) not in seen]
                if len(kept) == len(sentences):
                    continue
                if not kept:
                    raise DataError(
                        f"{key}: {model.identity} has trained on every {split} sentence of {part.name}, so nothing is "
                        "left to score. Use a model that has not seen them, or score on other sentences."
                    )
                left_out = len(sentences) - len(kept)
                notices.append(
                    f"Left out {counted(left_out, f'{split} sentence')} of {part.name}, on which {model.identity} "
                    f"({key}) has trained. The scores are of the rest, so they compare only with others of those."
                )
                part = part.with_only(split, kept)
        return part


def _duplicates_in(part: Part, scored: _Scored, are_published: bool) -> dict[int, set[int]]:
    """Return the indices of training sentences that overlap scored ones, each with those sentences' numbers.

    Published treebanks are each split into sentences in one way, so a short sentence within a longer one is chance.
    """
    if part.name == UNLABELLED:  # losing a little text by chance costs nothing
        found = scored.index.overlaps_of(part.train)
    elif are_published:
        found = scored.index.duplicates_of(part.fingerprints)
    else:
        found = scored.index.shared_sentences_of(part.train)
    return {place: numbers for place, numbers in enumerate(found) if numbers}


def _seen_among(scored: _Scored, seen: Seen) -> set[int]:
    """Return the identities of the scored sentences that a model has trained on."""
    numbers: set[int] = set()
    for use, duplicates in seen.trained_on(scored.index):
        numbers |= duplicates & scored.guarded_from(use.train_file)
    return {id(scored.sentences[number]) for number in numbers}


def _with_parts(dataset: Dataset, parts: list[Part]) -> Dataset:
    """Return a dataset with new parts, and with the number of removed duplicates recorded in its origin."""
    changed = Dataset(dataset.name, parts, dataset.selection, dict(dataset.origins))
    if not changed.whole.train:
        raise DataError(
            f"Every training sentence of {dataset.name} duplicates a dev or test sentence, so none is left. To "
            "score on training sentences all the same, set drop_copies=false."
        )
    copies = len(dataset.whole.train) - len(changed.whole.train)
    if copies and dataset.name in dataset.origins:
        changed.origins[dataset.name] = structs.replace(dataset.origins[dataset.name], copies=copies)
    return changed
