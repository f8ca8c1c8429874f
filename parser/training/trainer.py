"""The one trainer. A sampler yields batches, a weighting scales their loss, and it knows no paper and no column."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch

from treeshift.parser.errors import DivergedError, SettingsError
from treeshift.parser.network.network import Network, predict
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.scoring import Tally
from treeshift.parser.sentence import Sentence
from treeshift.parser.training.augmentation import Augmentation
from treeshift.parser.training.auxiliary import AuxiliaryLosses
from treeshift.parser.training.averaging import MovingAverage
from treeshift.parser.training.gradients import backpropagate
from treeshift.parser.training.optimizer import Adam, AdamSettings
from treeshift.parser.training.progress import JOINT, Progress
from treeshift.parser.training.resume import ResumeStore, Weights
from treeshift.parser.training.sampling import Epoch, Pool, Sampler
from treeshift.parser.training.schedules import Schedule
from treeshift.parser.training.weighting import Weighting


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """The optimiser's settings and the length of training. Every length is a number of updates."""

    rates: Mapping[str, float]  # peaks, by optimiser group
    schedule: Schedule
    adam: AdamSettings
    evaluate_every: int
    horizon: int  # the length that samplers plan for
    max_updates: int | None = None
    patience: int | None = None
    frozen: Mapping[str, int] = field(default_factory=dict)  # groups that rest at first, and for how long
    select_by: str = "las"  # the first predictor's measure that chooses the checkpoints
    averaging: float = 0.0
    grafts: float = 0.0
    word_dropout: float = 0.0
    batch_weight: float = 0.0
    unscored: Sequence[str] = ()  # treebanks without a dev set, whose best checkpoint is always the latest
    first_stage: int = 0  # updates after which the average forgets, and starts again


@dataclass(frozen=True)
class DevSet:
    """A dev set has its gold sentences, and the same as the network reads them."""

    sentences: Sequence[Sentence]
    examples: Sequence[Example]


class Trainer:
    """A trainer updates a network, evaluates it, keeps its best checkpoints, and can resume."""

    def __init__(
        self,
        *,
        network: Network,
        examples: Mapping[int, Example],
        pool: Pool,
        sampler: Sampler,
        weighting: Weighting,
        dev: Mapping[str, DevSet],
        settings: TrainingSettings,
        seed: int,
        store: ResumeStore | None = None,
        auxiliary: AuxiliaryLosses | None = None,
    ) -> None:
        self.network, self.pool, self.sampler = network, pool, sampler
        self._drawable = set(examples)
        self._usual_words = float(pool.lengths.sum()) / pool.batching.count(pool.lengths)
        self.augmentation = Augmentation(examples, settings.grafts, settings.word_dropout)
        self.weighting = weighting.to(network.device)
        self.dev, self.settings, self.seed, self.store = dev, settings, seed, store
        groups = network.optimiser_groups()
        groups["main"][:0] = weighting.parameters()
        self.auxiliary = auxiliary and auxiliary.to(network.device)
        groups["main"] += auxiliary.parameters() if auxiliary else ()
        self.optimizer = Adam(groups, settings.adam, () if weighting.decays else weighting.parameters())
        self.average = MovingAverage(network.learners(), settings.averaging)
        self.progress = Progress()
        self.checkpoints: dict[int, Weights] = {}  # by update
        self._open_window()

    def resume(self) -> int:
        """Load the saved training state, if there is one, and return its number of updates."""
        saved = self.store.load() if self.store else None
        if saved is not None:
            state, self.checkpoints = saved
            self.network.load_weights(state["network"])
            self.weighting.load_state_dict(state["weighting"])
            if self.auxiliary:
                self.auxiliary.load_state_dict(state["auxiliary"])
            self.optimizer.load_state_dict(state["optimizer"])
            for mine, theirs in zip(self.average.values, state["average"]):
                mine.copy_(theirs)
            self.progress = Progress.restored(state["progress"])
        return self.progress.updates

    def train(self, on_update: Callable[[int], None] = lambda updates: None) -> Iterator[dict[str, float]]:
        """Train to the end, yielding a history row after each evaluation."""
        torch.set_flush_denormal(True)  # decayed optimiser state would slow a CPU several times over
        self.network.train()
        batches, progress = self.batches(), self.progress
        while not progress.finished:
            # Dropout is reseeded at each evaluation, so a resumed run needs no generator state.
            torch.manual_seed(int(np.random.default_rng([self.seed, 1, progress.updates]).integers(1 << 62)))
            self._open_window()
            left = (self.settings.max_updates or math.inf) - progress.updates
            for batch in islice(batches, int(min(self.settings.evaluate_every, left))):
                self.update(batch)
                on_update(progress.updates)
            row = self._evaluate()
            progress.finished = self._should_stop()
            self._save()
            yield row

    def release(self) -> None:
        """Free the optimiser's moments and the moving average, once training has ended."""
        del self.optimizer, self.average

    def batches(self) -> Iterator[np.ndarray]:
        """Yield the endless stream of batches, from where training stands."""
        progress = self.progress
        while True:
            if progress.position == 0:
                self.weighting.start_epoch()
            rng = np.random.default_rng([self.seed, 0, progress.epoch])
            epoch = Epoch(rng, progress.updates - progress.position, self.settings.horizon)
            for batch in islice(self.sampler.epoch(self.pool, epoch), progress.position, None):
                progress.position += 1
                yield self._checked(np.asarray(batch))
            if progress.position == 0:
                raise SettingsError(f"The sampler {type(self.sampler).__name__} yielded no batch in an epoch.")
            progress.epoch, progress.position = progress.epoch + 1, 0

    def _checked(self, batch: np.ndarray) -> np.ndarray:
        if batch.ndim != 1 or not len(batch) or not self._drawable.issuperset(batch.tolist()):
            raise SettingsError(
                f"The sampler {type(self.sampler).__name__} yielded a batch that is not a list of drawable positions "
                "in the pool."
            )
        return batch

    def rates(self, update: int) -> dict[str, float]:
        """Return each optimiser group's learning rate at an update. It is 0 while the group is frozen."""
        share = self.settings.schedule(update)
        rates = {}
        for group in self.optimizer.groups:
            frozen = update <= self.settings.frozen.get(group, 0)
            rates[group] = 0.0 if frozen else share * self.settings.rates[group]
        return rates

    def update(self, batch: np.ndarray) -> None:
        """Learn from one batch, which is given as positions in the pool."""
        progress = self.progress
        progress.updates += 1
        rates = self.rates(progress.updates)
        for group in self.settings.frozen.keys() & rates.keys():
            for parameter in self.optimizer.groups[group]:
                parameter.requires_grad_(rates[group] > 0)
        rng = np.random.default_rng([self.seed, 2, progress.updates])
        examples, words = self.augmentation(batch.tolist(), rng), int(self.pool.lengths[batch].sum())
        scale = (words / self._usual_words) ** self.settings.batch_weight
        with self.network.exact_float32():
            losses = backpropagate(
                self.network,
                examples,
                lambda loss, task: scale * self.weighting(loss, task),
                self.auxiliary,
                Epoch(rng, progress.updates - 1, self.settings.horizon).progress(0),
                int(rng.integers(1 << 62)),
            )
        self.optimizer.step(rates)
        stage = self.settings.first_stage
        self.average.observe(progress.updates - stage if progress.updates > stage else progress.updates)

        for key, loss in losses.items():
            self._losses[self._terms.index(key)] += loss  # stays on the device until the next evaluation
            self._batches[self._terms.index(key)] += 1
        self._drawn += [int(self.pool.in_domain[batch].sum()), len(batch)]
        progress.sentences += len(batch)
        progress.words += words

    def _open_window(self) -> None:
        self._terms = [*range(len(self.network.vocabulary.tasks)), *(self.auxiliary.losses if self.auxiliary else ())]
        self._losses, self._batches = torch.zeros(len(self._terms), device=self.network.device), [0] * len(self._terms)
        self._drawn = np.zeros(2, int)
        self._clocks = time.monotonic(), time.process_time()

    def _evaluate(self) -> dict[str, float]:
        progress, losses = self.progress, self._losses.tolist()
        weights_sum = torch.stack([parameter.detach().sum() for parameter in self.network.learners()]).sum()
        if not math.isfinite(sum(losses) + float(weights_sum)):
            raise DivergedError(f"{DivergedError.START} by update {progress.updates}. Try a lower learning rate.")
        with self.average.applied():
            counts = {name: self._count(dev) for name, dev in self.dev.items()}
            self._keep_best(counts)
        progress.seconds += time.monotonic() - self._clocks[0]
        progress.cpu_seconds += time.process_time() - self._clocks[1]
        row: dict[str, float] = {
            "updates": progress.updates,
            "epoch": progress.epoch + 1,
            "sentences": progress.sentences,
            "words": progress.words,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            "in_domain_share": float(self._drawn[0] / self._drawn[1]),
            **{f"rate/{group}": rate for group, rate in self.rates(progress.updates).items()},
        }
        means = [loss / batches if batches else math.nan for loss, batches in zip(losses, self._batches)]
        for task, mean, weight in zip(self.network.vocabulary.tasks, means, self.weighting.current()):
            row |= {f"loss/{task}": mean, f"weight/{task}": weight}
        row |= {f"auxiliary/{term}": mean for term, mean in zip(self._terms, means) if isinstance(term, str)}
        for name, tallies in counts.items():
            row |= {f"dev_{measure}/{name}": value for tally in tallies for measure, value in tally.followed().items()}
        progress.history.append(row)
        return row

    def _count(self, dev: DevSet) -> list[Tally]:
        return self.network.count(dev.sentences, predict(self.network, dev.examples), dev.examples[0].task)

    def _keep_best(self, counts: Mapping[str, Sequence[Tally]]) -> None:
        progress = self.progress
        merits = {name: tallies[0].merit(self.settings.select_by) for name, tallies in counts.items()}
        wanted = progress.observe(merits, self.settings.unscored)
        self.checkpoints = {update: kept for update, kept in self.checkpoints.items() if update in wanted}
        if progress.updates in wanted:
            state = self.network.weights()
            self.checkpoints[progress.updates] = {k: v.to("cpu", copy=True) for k, v in state.items()}

    def _should_stop(self) -> bool:
        settings, progress = self.settings, self.progress
        if settings.max_updates is not None and progress.updates >= settings.max_updates:
            return True
        settled = self.sampler.settles_at(self.pool) * settings.horizon
        improved = max(settled, *(progress.best[name].updates for name in (*self.dev, JOINT)))
        return settings.patience is not None and progress.updates - improved >= settings.patience

    def _save(self) -> None:
        if self.store is not None:
            state = {
                "network": self.network.weights(),
                "weighting": self.weighting.state_dict(),
                "auxiliary": self.auxiliary and self.auxiliary.state_dict(),
                "optimizer": self.optimizer.state_dict(),
                "average": self.average.values,
                "progress": self.progress.state(),
            }
            self.store.save(state, self.checkpoints)
