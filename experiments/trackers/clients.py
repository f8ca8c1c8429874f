"""TensorBoard, MLflow and Weights & Biases behind one interface. Their environment variables configure them."""

import hashlib
import os
import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Numbers = Mapping[str, float]
_PROJECT = "treeshift"  # unless the environment names another


class Tracker(ABC):
    """The interface for logging one run to one tracker.

    `directory` is the run's directory, which may not exist for an exported run.
    """

    package: str  # its client's module, and treeshift's extra

    def __init__(self, name: str, directory: Path) -> None:
        self.name, self.directory = name, directory

    @abstractmethod
    def is_finished(self) -> bool:
        """Return whether the tracker already has the whole run."""

    @abstractmethod
    def start(self, settings: Mapping[str, Any]) -> int:
        """Open the run, and return the last update whose row the tracker already has."""

    @abstractmethod
    def log(self, update: int, row: Numbers) -> None:
        """Add a row of the history."""

    @abstractmethod
    def close(self, scores: Numbers | None) -> None:
        """Close the run, with its scores if it has finished."""


class TensorBoard(Tracker):
    """Event files in the run's `tensorboard/`."""

    package = "tensorboard"

    @property
    def _folder(self) -> Path:
        return self.directory / "tensorboard"

    def is_finished(self) -> bool:
        """Return whether the run's final scores have been written."""
        return any(self._folder.glob("*.scores"))

    def start(self, settings: Mapping[str, Any]) -> int:
        """Replace the events of an earlier attempt."""
        from torch.utils.tensorboard import SummaryWriter

        shutil.rmtree(self._folder, ignore_errors=True)
        self._settings, self._writer = dict(settings), SummaryWriter(str(self._folder))
        return 0

    def log(self, update: int, row: Numbers) -> None:
        """Add a row of the history."""
        for key, value in row.items():
            self._writer.add_scalar(key, value, update)
        self._writer.flush()

    def close(self, scores: Numbers | None) -> None:
        """Write the settings and the scores for the HParams dashboard."""
        from torch.utils.tensorboard import SummaryWriter
        from torch.utils.tensorboard.summary import hparams

        self._writer.close()
        if scores is not None:
            with SummaryWriter(str(self._folder), filename_suffix=".scores") as writer:
                for summary in hparams(self._settings, dict(scores)):
                    writer._get_file_writer().add_summary(summary)  # `add_hparams` would make a second run
                for key, value in scores.items():
                    writer.add_scalar(key, value)


class MLflow(Tracker):
    """A run in the experiment MLFLOW_EXPERIMENT_NAME, in the store at MLFLOW_TRACKING_URI."""

    package = "mlflow"
    _BATCH = 100  # the most parameters that one request may have

    def __init__(self, name: str, directory: Path) -> None:
        super().__init__(name, directory)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # by default a dead server costs minutes
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient

        self._client, title = MlflowClient(), os.environ.get("MLFLOW_EXPERIMENT_NAME", _PROJECT)
        experiment = self._client.get_experiment_by_name(title)
        self._experiment = experiment.experiment_id if experiment else self._client.create_experiment(title)
        found = self._client.search_runs([self._experiment], f"attributes.run_name = '{name}'", max_results=1)
        self._earlier = found[0] if found else None

    def is_finished(self) -> bool:
        """Return whether the MLflow store has the run as finished."""
        return bool(self._earlier and self._earlier.info.status == "FINISHED")

    def start(self, settings: Mapping[str, Any]) -> int:
        """Continue the store's run of this name, if it has one."""
        from mlflow.entities import Param

        run = self._earlier or self._client.create_run(self._experiment, run_name=self.name)
        self._id = run.info.run_id
        self._client.update_run(self._id, "RUNNING")
        new = [Param(self._key(k), str(v)) for k, v in settings.items() if self._key(k) not in run.data.params]
        for first in range(0, len(new), self._BATCH):
            self._client.log_batch(self._id, params=new[first : first + self._BATCH])
        return int(run.data.metrics.get("updates", 0))

    @staticmethod
    def _key(name: str) -> str:
        return re.sub(r"[^\w./ -]", "_", name)

    def log(self, update: int, row: Numbers) -> None:
        """Add a row of the history."""
        from mlflow.entities import Metric

        now = int(1000 * time.time())
        self._client.log_batch(self._id, [Metric(self._key(key), value, now, update) for key, value in row.items()])

    def close(self, scores: Numbers | None) -> None:
        """Log the scores, and end the run."""
        self.log(0, scores or {})
        self._client.set_terminated(self._id, "KILLED" if scores is None else "FINISHED")


class WeightsAndBiases(Tracker):
    """A run in the project WANDB_PROJECT. W&B cannot be asked offline, so a file marks what has been logged."""

    package = "wandb"

    @property
    def _mark(self) -> Path:
        place = [os.environ.get(f"WANDB_{key}") for key in ("BASE_URL", "ENTITY", "PROJECT", "MODE", "DIR")]
        return self.directory.parent / ".wandb" / hashlib.sha256(repr(place).encode()).hexdigest()[:10] / self.name

    def is_finished(self) -> bool:
        """Return whether the run has been logged to this W&B project."""
        return self._mark.exists()

    def start(self, settings: Mapping[str, Any]) -> int:
        """Continue the project's run with this hash, if it has one. The code and the console are not sent."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", _PROJECT),
            id=self.name.rpartition("-")[2],
            name=self.name,
            config=dict(settings),
            resume="allow",
            reinit="create_new",
            settings=wandb.Settings(silent=True, console="off", save_code=False, x_disable_stats=True),
        )
        return int(self._run.summary.get("updates", 0)) if self._run.resumed else 0

    def log(self, update: int, row: Numbers) -> None:
        """Add a row of the history."""
        self._run.log(dict(row), step=update, commit=True)

    def close(self, scores: Numbers | None) -> None:
        """Put the scores into the summary, and end the run."""
        self._run.summary.update(dict(scores or {}))
        self._run.finish(exit_code=int(scores is None))
        if scores is not None:
            self._mark.parent.mkdir(parents=True, exist_ok=True)
            self._mark.touch()


TRACKERS: dict[str, type[Tracker]] = {"tensorboard": TensorBoard, "mlflow": MLflow, "wandb": WeightsAndBiases}
