"""Weightings that hang in mid-run, so that a test can strike there however quick the machine is."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from treeshift.parser.training.weighting import Weighting


class Counting(Weighting):
    """It counts the updates of this process, in a place that the check for state that is not saved does not look at."""

    def __init__(self, words):
        super().__init__(words)
        self.count = SimpleNamespace(updates=0)


class Stalling(Counting):
    """The first Slurm job to reach its 50th update creates the file $STALLED, holding its id, and hangs."""

    def forward(self, loss, task):
        self.count.updates += 1
        if self.count.updates == 50 and "SLURM_ARRAY_TASK_ID" in os.environ:
            with suppress(FileExistsError):
                with Path(os.environ["STALLED"]).open("x") as file:
                    file.write("{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ))
                threading.Event().wait()
        return super().forward(loss, task)


class Waiting(Counting):
    """Every process hangs at its 25th update for as long as the file $WAITING exists."""

    def forward(self, loss, task):
        self.count.updates += 1
        while self.count.updates == 25 and Path(os.environ.get("WAITING", "/nowhere")).exists():
            time.sleep(0.05)
        return super().forward(loss, task)
