"""The one trainer. A sampler yields batches, a weighting scales their loss, and it knows neither paper."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch

from treeshift.parser import scoring
from treeshift.parser.errors import DivergedError
from treeshift.parser.kernels.products import fastest_products
from treeshift.parser.network.network import Network
from treeshift.parser.sentence import Sentence
from treeshift.parser.training.augmentation import Augmentation
from treeshift.parser.training.averaging import MovingAverage
from treeshift.parser.training.optimizer import Adam, AdamSettings
from treeshift.parser.training.resume import ResumeStore, Weights
from treeshift.parser.training.sampling import Epoch, Pool, Sampler
from treeshift.parser.training.schedules import Schedule
from treeshift.parser.training.weighting import Weighting
from treeshift.parser.vocabulary import Example

JOINT = "joint"  # the checkpoint with the best LAS over all dev sets' words together


@dataclass(frozen=True, kw_only=True)
class Regime:
    """How to optimise, and for how long. Every length counts updates."""

    rates: Mapping[str, float]  # peaks, for "main", "words" and "encoder"
    schedule: Schedule
    adam: AdamSettings
    evaluate_every: int
    horizon: int  # the length that samplers plan for
    max_updates: int | None = None
    patience: int | None = None
    frozen_updates: int = 0
    averaging: float = 0.0
    grafts: float = 0.0
    word_dropout: float = 0.0
    first_stage: int = 0  # updates after which the average forgets, and starts again


@dataclass(frozen=True)
class DevSet:
    sentences: Sequence[Sentence]
    examples: Sequence[Example]


@dataclass
class Progress:
    """Where training stands. `best` maps each dev set's name, and JOINT, to its best row's figures."""

    updates: int = 0
    sentences: int = 0
    words: int = 0
    epoch: int = 0
    position: int = 0  # batches taken from the current epoch
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    finished: bool = False
    best: dict[str, dict[str, Any]] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


class Trainer:
    def __init__(
        self,
        *,
        network: Network,
        examples: Mapping[int, Example],
        pool: Pool,
        sampler: Sampler,
        weighting: Weighting,
        dev: Mapping[str, DevSet],
        regime: Regime,
        seed: int,
        store: ResumeStore | None = None,
    ) -> None:
        self.network, self.pool, self.sampler = network, pool, sampler
        self.augmentation = Augmentation(examples, regime.grafts, regime.word_dropout)
        self.weighting = weighting.to(network.device)
        self.dev, self.regime, self.seed, self.store = dev, regime, seed, store
        groups: dict[str, list[torch.Tensor]] = {
            "main": [*weighting.parameters()],
            "words": [],
            "encoder": [],
        }
        for name, parameter in network.named_parameters():
            group = "encoder" if name.startswith("encoder.pretrained.") else "main"
            groups["words" if name == "encoder.words.weight" else group].append(parameter)
        self.optimizer = Adam(groups, regime.adam)
        self.average = MovingAverage(list(network.parameters()), regime.averaging)
        self.progress = Progress()
        self.checkpoints: dict[int, Weights] = {}  # by update
        self._open_window()

    def resume(self) -> int:
        """Take up the saved state, if there is one. Returns the updates it had made."""
        saved = self.store.load() if self.store else None
        if saved is not None:
            state, self.checkpoints = saved
            self.network.load_state_dict(state["network"])
            self.weighting.load_state_dict(state["weighting"])
            self.optimizer.load_state_dict(state["optimizer"])
            for mine, theirs in zip(self.average.values, state["average"]):
                mine.copy_(theirs)
            self.progress = Progress(**state["progress"])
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
            left = (self.regime.max_updates or math.inf) - progress.updates
            for batch in islice(batches, int(min(self.regime.evaluate_every, left))):
                self.update(batch)
                on_update(progress.updates)
            row = self._evaluate()
            progress.finished = self._should_stop()
            self._save()
            yield row

    def batches(self) -> Iterator[np.ndarray]:
        """The endless stream of batches, from where training stands."""
        progress = self.progress
        while True:
            if progress.position == 0:
                self.weighting.start_epoch()
            rng = np.random.default_rng([self.seed, 0, progress.epoch])
            epoch = Epoch(rng, progress.updates - progress.position, self.regime.horizon)
            for batch in islice(self.sampler.epoch(self.pool, epoch), progress.position, None):
                progress.position += 1
                yield batch
            if progress.position == 0:
                raise RuntimeError(f"{type(self.sampler).__name__} yielded no batch in an epoch.")
            progress.epoch, progress.position = progress.epoch + 1, 0

    def rates(self, update: int) -> dict[str, float]:
        share = self.regime.schedule(update)
        rates = {group: share * self.regime.rates[group] for group in self.optimizer.groups}
        if "encoder" in rates and update <= self.regime.frozen_updates:
            rates["encoder"] = 0.0
        return rates

    def update(self, batch: np.ndarray) -> None:
        progress = self.progress
        progress.updates += 1
        rates = self.rates(progress.updates)
        for parameter in self.optimizer.groups.get("encoder", ()):
            parameter.requires_grad_(rates["encoder"] > 0)
        examples = self.augmentation(batch.tolist(), np.random.default_rng([self.seed, 2, progress.updates]))
        with fastest_products(self.network.device, self.network.encoder.width):
            task, loss = examples[0].task, self.network.loss(examples)
            self.weighting(loss, task).backward()
        self.optimizer.step(rates)
        stage = self.regime.first_stage
        self.average.observe(progress.updates - stage if progress.updates > stage else progress.updates)

        self._losses[task] += loss.detach()  # stays on the device until the next evaluation
        self._batches[task] += 1
        self._drawn += [int(self.pool.in_domain[batch].sum()), len(batch)]
        progress.sentences += len(batch)
        progress.words += int(self.pool.lengths[batch].sum())

    def _open_window(self) -> None:
        tasks = len(self.network.label_sets)
        self._losses, self._batches = torch.zeros(tasks, device=self.network.device), [0] * tasks
        self._drawn = np.zeros(2, int)
        self._clocks = time.monotonic(), time.process_time()

    def _evaluate(self) -> dict[str, float]:
        progress, losses = self.progress, self._losses.tolist()
        weights_sum = torch.stack([parameter.detach().sum() for parameter in self.network.parameters()]).sum()
        if not math.isfinite(sum(losses) + float(weights_sum)):
            raise DivergedError(f"Training diverged to NaN by update {progress.updates}. Try a lower rate.")
        with self.average.applied():
            counts = {n: scoring.count(d.sentences, self.network.parse(d.examples)) for n, d in self.dev.items()}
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
        tasks = zip(self.network.vocabulary.labels, losses, self._batches, self.weighting.current())
        for task, loss, batches, weight in tasks:
            row |= {f"loss/{task}": loss / batches if batches else math.nan, f"weight/{task}": weight}
        for name, count in counts.items():
            summary = count.summary()
            row |= {f"dev_{metric}/{name}": summary[metric] for metric in ("las", "uas", "las_subtypes")}
        progress.history.append(row)
        return row

    def _keep_best(self, counts: Mapping[str, scoring.Counts]) -> None:
        progress = self.progress
        scores = {name: count.las for name, count in counts.items()}
        right = sum(sum(count.labelled) for count in counts.values())
        scores[JOINT] = 100 * right / sum(sum(count.words) for count in counts.values())
        for name, las in scores.items():
            if name not in progress.best or las > progress.best[name]["las"]:
                progress.best[name] = {
                    "las": las,
                    "updates": progress.updates,
                    "sentences": progress.sentences,
                }
        wanted = {best["updates"] for best in progress.best.values()}
        self.checkpoints = {update: kept for update, kept in self.checkpoints.items() if update in wanted}
        if progress.updates in wanted:
            state = self.network.state_dict()
            self.checkpoints[progress.updates] = {k: v.to("cpu", copy=True) for k, v in state.items()}

    def _should_stop(self) -> bool:
        regime, progress = self.regime, self.progress
        if regime.max_updates is not None and progress.updates >= regime.max_updates:
            return True
        settled = self.sampler.settles_at(self.pool) * regime.horizon
        improved = max(settled, *(best["updates"] for best in progress.best.values()))
        return regime.patience is not None and progress.updates - improved >= regime.patience

    def _save(self) -> None:
        if self.store is not None:
            state = {
                "network": self.network.state_dict(),
                "weighting": self.weighting.state_dict(),
                "optimizer": self.optimizer.state_dict(),
                "average": self.average.values,
                "progress": asdict(self.progress),
            }
            self.store.save(state, self.checkpoints)
