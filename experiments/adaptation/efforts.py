"""What `adapt` tries at each effort. Lengths count words, never seconds, so that runs keep their hashes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from treeshift.analysis.stats.search import ADVISED
from treeshift.experiments.config.requests import Request
from treeshift.parser.storage.description import Description

_SOURCE_BATCH, _MOST_SOURCE_EPOCHS = 900, 25
_WARM_BATCH, _TARGET_EPOCHS, _MOST_TARGET_WORDS = 300, 12, 150_000
_TUNED_RATE = 1.5e-3  # that of recipe=transformer
_REPLAYED = 3000  # sentences of the source, drawn at random
LARGE_ENCODER = ("FacebookAI/xlm-roberta-large", 0.84)  # the model and the depth of recipe=large


@dataclass(frozen=True)
class Candidate:
    """One adaptation method that `adapt` compares. The defaults mean fine-tuning the source's model on the target."""

    warm: bool = True  # it starts from the source's model
    mu: float | None = None
    w: float | None = None
    tuned: bool = False  # it fine-tunes the transformer
    taught: bool = False  # it also learns from text that the plain warm start of its own fold has labelled

    @property
    def replays(self) -> bool:
        """Return whether the candidate trains on the source's trees too."""
        return not self.taught and (self.mu is not None or self.w is not None)


@dataclass(frozen=True)
class Effort:
    """The meaning of an `--effort` level: the size of the network, and the candidates that are tried."""

    recipe: Request
    network: Mapping[str, int]  # the recipe's values for the source's model
    source_words: int  # the most that it sees
    rate: float  # of warm starts, before recipe.warm_lr_factor
    unlabelled: int  # sentences
    weights: bool = False  # it tries w, which gains nothing where there is a transformer
    tunes: bool = False
    large: bool = False  # its transformer is that of recipe=large, and is fine-tuned by that recipe
    distils: bool = False  # its model also teaches a `swift` one, if there is unlabelled text

    @property
    def encoder(self) -> Request:
        """Return the choice of a transformer, for runs that have no warm start to take it from."""
        model, depth = LARGE_ENCODER
        return Request(settings={"embedding.model": model, "embedding.depth": depth}) if self.large else Request()

    def source(self, words: int, sources: int) -> Request:
        """Return the settings that train the source model, on a number of `sources` with `words` words in all."""
        length = {
            "batch_size": min(_SOURCE_BATCH, max(100, words // 10)),
            "updates": max(200, min(self.source_words, _MOST_SOURCE_EPOCHS * words) // _SOURCE_BATCH),
            "evaluations": 4,
        }
        request = self.encoder | Request(method="stl_large", recipe_values={**self.network, **length})
        if sources > 1:
            request |= Request(trains_on="sources", domain_dim=12)
        return request

    def candidates(self, mu: float) -> Iterator[Candidate]:
        """Yield the warm starts to try. A domain embedding with this mu comes first, and self-training last."""
        yield Candidate(mu=mu)
        yield Candidate()
        if self.weights:
            yield Candidate(w=ADVISED["w"])
        if self.tunes:
            yield Candidate(mu=mu, tuned=True)
        yield Candidate(mu=0.4, taught=True)

    def request(self, candidate: Candidate, sentences: int, words: int, source_sentences: int) -> Request:
        """Return the method and the training length of a candidate, for a target of the given size."""
        seen = min(_MOST_TARGET_WORDS, _TARGET_EPOCHS * words)

        def length(share: float) -> Request:
            """Return a training length that keeps the target's epochs constant when it makes up `share` of the words.

            The last weights are kept, since the model of all the trees has no dev set of the target to choose by.
            """
            updates = max(30, round(seen / share / _WARM_BATCH))
            return Request(recipe_values={"batch_size": _WARM_BATCH, "updates": updates, "evaluations": 1})

        def replayed(most: int) -> Request:
            return Request(size=most, subset="random") if most < source_sentences else Request()

        rate, mu, w = Request(recipe_values={"lr": self.rate}), candidate.mu, candidate.w
        if w is not None:
            return Request(method="mtl_shared", w=(w,)) | replayed(sentences) | rate | length(0.5)
        if mu is None:
            return Request(method="stl_small") | rate | length(1)
        if candidate.taught:
            return Request(method="stl_small", mu=(mu,), unlabelled_size=self.unlabelled) | rate | length(mu)
        method = Request(method="recommended") if mu == ADVISED["mu"] else Request(method="domain_embedding", mu=(mu,))
        sampled = method | replayed(_REPLAYED)
        recipe = Request(recipe="large" if self.large else "tuned") if candidate.tuned else rate
        return sampled | recipe | length(max(mu, 0.5))

    def student(self) -> Request:
        """Return the recipe and the method of a fast model, which learns from the target's trees and a teacher."""
        return Request(predict="all", recipe="swift", method="stl_small", unlabelled_size=self.unlabelled)

    def from_model(self, model: Description) -> "Effort":
        """Return this effort adjusted to a user's source model, whose network and recipe are kept."""
        like = EFFORTS["standard" if model.shape.has_transformer else "quick"]
        predict = Request() if model.vocabulary.tag_column else Request(predict="all")
        rate = _TUNED_RATE if model.shape.encoder else like.rate
        tunes = self.tunes and bool(model.shape.frozen_model)
        return replace(self, recipe=predict, rate=rate, weights=like.weights, tunes=tunes)


def has_large_encoder(model: Description) -> bool:
    """Return whether a model's frozen transformer is the one that recipe=large fine-tunes."""
    return (model.shape.frozen_model, model.shape.depth) == LARGE_ENCODER


_COMPACT = Request(predict="all")
_ACCURATE = Request(predict="all", recipe="accurate")
EFFORTS = {
    "quick": Effort(_COMPACT, {"lstm_layers": 2, "lstm_hidden": 160}, 1_900_000, 6e-3, 1500, weights=True),
    "standard": Effort(_ACCURATE, {}, 3_000_000, 2.5e-3, 3000),
    "best": Effort(_ACCURATE, {}, 8_000_000, 2.5e-3, 10_000, tunes=True, large=True, distils=True),
}
