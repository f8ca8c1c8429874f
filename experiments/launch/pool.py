"""Running jobs on this machine, each in a worker process whose death costs only its own job."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path

from treeshift.conf.schema import Config
from treeshift.experiments import machine
from treeshift.experiments.config.identity import may_have_gpu
from treeshift.experiments.launch import worker
from treeshift.experiments.launch.board import Board
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.job import Job, Outcome
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2.0


class _Worker:
    """A worker process.

    It is spawned, since CUDA and OpenMP do not survive a fork, and gets this process's import path.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.connection, theirs = multiprocessing.Pipe()
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            env={**os.environ, "PYTHONPATH": search_path, **environment},
        )
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.connection.close()

    def cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        code = self.process.returncode or 0
        if code == -signal.SIGKILL:
            return "The worker was killed by SIGKILL; if not by you, then probably for lack of memory."
        if code < 0:
            return f"The worker was killed by {signal.Signals(-code).name}."
        return f"The worker exited with status {code}."


class Workers:
    """One command's worker processes, by slot. They can serve several sweeps, since starting one takes seconds."""

    def __init__(self) -> None:
        self._started: dict[int, _Worker] = {}

    def __getitem__(self, slot: int) -> _Worker:
        return self._started[slot]

    def ready(self, slot: int, environment: dict[str, str]) -> _Worker:
        """Return a slot's worker, which is started anew unless it is alive and has these environment variables."""
        if slot in self._started and not (self[slot].is_alive and self[slot].environment == environment):
            self.close([slot])
        if slot not in self._started:
            self._started[slot] = _Worker(environment)
        return self[slot]

    def close(self, slots: Collection[int] | None = None) -> None:
        """Stop the workers of these slots, or all of them."""
        for slot in [slot for slot in self._started if slots is None or slot in slots]:
            self._started.pop(slot).stop()


def visible_gpus(device: str) -> list[str]:
    """Return the GPUs that workers may use, by their names in CUDA_VISIBLE_DEVICES."""
    if not may_have_gpu(device):
        return []
    from treeshift.parser.system.devices import usable_gpus  # it needs torch

    numbers = [int(device[5:])] if device.startswith("cuda:") else usable_gpus()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [listed.split(",")[number] if listed else str(number) for number in numbers]


def slots(workers: int, per_gpu: int, gpus: Sequence[str]) -> list[dict[str, str]]:
    """Return for each worker the environment that gives it its GPU, if there are any."""
    if not gpus:
        if per_gpu > 1:
            log.info("Note: per_gpu has no effect without a GPU.")
        return [{} for _ in range(workers)]
    if workers > per_gpu * len(gpus):
        log.info("Note: %d GPUs take %d workers; raise per_gpu for more.", len(gpus), per_gpu * len(gpus))
    count = min(workers, per_gpu * len(gpus))
    return [{"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} for number in range(count)]


def workers_for(spec: RunSpec) -> int:
    """Return how many runs like this one train at once: `workers`, or as many as fit into memory on a CPU."""
    asked, needed = spec.config.workers, estimates.peak_memory(spec)
    fitting = max(1, int(machine.memory() // needed)) if needed else asked
    return asked if asked <= fitting or visible_gpus(spec.config.device) else fitting


def run_locally(
    jobs: Sequence[Job], config: Config, board: Board, environment: Mapping[str, str], workers: Workers
) -> None:
    """Run the jobs on `config.workers` of the workers, each of which has these further environment variables.

    Idle workers are left for the next sweep, unless they hold a GPU's memory.
    """
    places = slots(config.workers, config.per_gpu, visible_gpus(config.device))
    # The share depends on the workers asked for, not the jobs left, so that a relaunch computes the same.
    threads = config.threads or machine.thread_share(len(places))
    queue, later = deque(jobs), deque[tuple[float, Job]]()
    running: dict[int, Job] = {}
    awaited: set[str] = set()
    try:
        while (queue or later or running) and not (config.fail_fast and board.failed):
            for slot in (slot for slot in range(len(places)) if slot not in running):
                if not queue and later and later[0][0] <= time.monotonic():
                    queue.append(later.popleft()[1])
                if not queue:
                    break
                idle = workers.ready(slot, {**environment, **places[slot], "OMP_NUM_THREADS": str(threads)})
                job = running[slot] = queue.popleft()
                own = {"device": "cuda"} if places[slot] else {}
                with suppress(ConnectionError):  # its death is noticed below
                    idle.connection.send(replace(job, config=job.config | own))
                if job.name not in awaited:
                    board.start(job)
            ready = wait([workers[slot].connection for slot in running], timeout=_RETRY_SECONDS / 4)
            for slot in [slot for slot in running if workers[slot].connection in ready]:
                job = running[slot]
                try:
                    message = workers[slot].connection.recv()
                except (EOFError, ConnectionError):
                    message = Outcome("failed", workers[slot].cause_of_death())
                    RunDirectory(job.directory).record_failure(message.message)
                if not isinstance(message, Outcome):
                    board.progress(job, *message)
                    continue
                del running[slot]
                board.finish(job, message)
                if message.state == "failed":  # a failure may leave CUDA or the heap in any state
                    workers.close([slot])
                elif message.state == "busy":
                    if job.name not in awaited:
                        log.info("%s is held by another process; it will be checked again.", job.name)
                    awaited.add(job.name)
                    later.append((time.monotonic() + _RETRY_SECONDS, job))
    finally:
        workers.close(None if any(places) else running)
