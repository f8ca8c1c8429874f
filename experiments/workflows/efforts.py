"""What `adapt` tries at each effort. Lengths count words, never seconds, so that runs keep their hashes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from treeshift.analysis.stats.search import SHORTLISTS

_SOURCE_BATCH, _MOST_SOURCE_EPOCHS = 900, 40
_WARM_BATCH, _TARGET_EPOCHS, _MOST_TARGET_WORDS = 300, 12, 150_000
_REPLAYED = 3000  # sentences of the source, drawn at random


@dataclass(frozen=True)
class Candidate:
    """A candidate is one way to use the target's trees, starting from the source's model."""

    name: str
    overrides: tuple[str, ...]
    taught: bool = False  # by the plain warm start of its own fold


@dataclass(frozen=True)
class Effort:
    """An effort says how large the network is, and which candidates are tried."""

    recipe: tuple[str, ...]
    network: tuple[str, ...]  # of the source's model
    source_words: int  # the most that it sees
    rate: float  # of warm starts, before recipe.warm_lr_factor
    values: Mapping[str, tuple[float, ...]]  # of mu and w
    unlabelled: int  # sentences
    tunes: bool = False

    def source(self, words: int, sources: int) -> list[str]:
        """Return the overrides that train one model on so many sources, with so many words in all."""
        overrides = ["method=stl_large"]
        if sources > 1:
            overrides += ["method.trains_on=sources", "method.domain_dim=12"]
        batch_size = min(_SOURCE_BATCH, max(100, words // 10))
        updates = max(200, min(self.source_words, _MOST_SOURCE_EPOCHS * words) // _SOURCE_BATCH)
        length = [f"recipe.batch_size={batch_size}", f"recipe.updates={updates}", "recipe.evaluations=4"]
        return [*overrides, *self.network, *length]

    def candidates(self, sentences: int, words: int, source_sentences: int) -> Iterator[Candidate]:
        """Yield the candidates for a target of that size. The plain warm start comes first, and self-training last."""
        seen = min(_MOST_TARGET_WORDS, _TARGET_EPOCHS * words)

        def warm(share: float, *overrides: str, rate: float | None = self.rate) -> tuple[str, ...]:
            """Return a warm start that is long enough to see the target as often, when it has this share of the words.

            The last weights are kept, since the model of all the trees has no dev set of the target to choose by.
            """
            length = f"recipe.updates={max(30, round(seen / share / _WARM_BATCH))}"
            rates = [f"recipe.lr={rate}"] if rate else []
            return *overrides, *rates, f"recipe.batch_size={_WARM_BATCH}", length, "recipe.evaluations=1"

        def replayed(most: int) -> list[str]:
            return [f"size={most}", "subset=random"] if most < source_sentences else []

        yield Candidate("warm start", warm(1, "method=stl_small"))
        for mu in self.values["mu"]:
            yield Candidate(f"mu={mu}", warm(max(mu, 0.5), "method=domain_embedding", f"mu={mu}", *replayed(_REPLAYED)))
        for w in self.values["w"]:
            yield Candidate(f"w={w}", warm(0.5, "method=mtl_shared", f"w={w}", *replayed(sentences)))
        if self.tunes:
            tuned = "recipe=transformer", "method=domain_embedding", "mu=0.6", *replayed(_REPLAYED)
            yield Candidate("fine-tuning", warm(1, *tuned, rate=None))
        text = f"unlabelled_size={self.unlabelled}"
        yield Candidate("self-training", warm(0.4, "method=stl_small", "mu=0.4", text), taught=True)


_COMPACT = ("predict=all",)
_ACCURATE = ("predict=all", "recipe=accurate")
EFFORTS = {
    "quick": Effort(
        _COMPACT, ("recipe.lstm_layers=2", "recipe.lstm_hidden=160"), 1_900_000, 6e-3, SHORTLISTS["quick"], 1500
    ),
    "standard": Effort(_ACCURATE, (), 3_000_000, 2.5e-3, SHORTLISTS["standard"], 3000),
    "best": Effort(_ACCURATE, (), 8_000_000, 2.5e-3, SHORTLISTS["best"], 10_000, tunes=True),
}
