"""Job arrays on Slurm, run by Hydra's submitit launcher.

The launcher's own `launch` submits everything as one array and gives up at the first killed
job. Here it only runs the jobs; arrays are sized to the cluster and followed through `squeue`.
"""

import logging
import os
import re
import shutil
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from treeshift.experiments.config.hydra_internals import submitit_call
from treeshift.experiments.launch.app import launcher_overrides
from treeshift.experiments.launch.board import Board
from treeshift.experiments.runs.job import Job, Outcome, summarise
from treeshift.experiments.runs.rundir import FAILURE, TICKET, RunDirectory, Ticket
from treeshift.experiments.runs.squeue import ask_slurm, cancel, read_queue
from treeshift.parser.errors import SettingsError, TreeshiftError
from treeshift.parser.storage.description import WITH_MODEL
from treeshift.parser.system.files import write_text
from treeshift.parser.system.locks import require_cluster_wide_locks

log = logging.getLogger(__name__)

_POLL_SECONDS = (2.0, 30.0)  # quick at first, then gentle on the controller
_COMMON = (
    "timeout_min",
    "cpus_per_task",
    "gpus_per_node",
    "tasks_per_node",
    "mem_gb",
    "nodes",
    "name",
    "stderr_to_stdout",
)


def _given(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the launcher's Slurm options, including `additional_parameters`, with normalised names."""
    both = [*params.items(), *(params.get("additional_parameters") or {}).items()]
    return {key.replace("-", "_"): value for key, value in both if value}


def asks_for_gpus(params: Mapping[str, Any]) -> bool:
    """Return whether the launcher's settings request a GPU in any of Slurm's ways."""
    return any(
        key.startswith("gpus") or (key.startswith(("gres", "tres_per")) and "gpu" in str(value))
        for key, value in _given(params).items()
    )


def clusters_of(params: Mapping[str, Any]) -> str:
    """Return the clusters that jobs are submitted to, if any are named. `squeue` lists only the local one's."""
    given = _given(params)
    named = [given.get("clusters"), given.get("cluster"), *map(os.environ.get, ("SBATCH_CLUSTERS", "SLURM_CLUSTERS"))]
    return str(next(filter(None, named), ""))


def without_conflicts(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the Slurm options without the preset's memory and CPUs, if the user has set conflicting ones."""
    given = _given(params).keys()
    conflicting = {"mem_gb": {"mem", "mem_per_cpu", "mem_per_gpu"}, "cpus_per_task": {"cpus_per_gpu"}}
    return {key: value for key, value in params.items() if not given & conflicting.get(key, set())}


def array_limit(config: str, most: int) -> int:
    """Return the largest array to submit. `config` is what `scontrol show config` prints."""
    return max(1, min([most, *map(int, re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", config))]))


def _executor(params: dict[str, Any]) -> Any:
    import submitit

    params = without_conflicts(params)
    folder, requeues = params.pop("submitit_folder"), params.pop("max_num_timeout")
    executor = submitit.AutoExecutor(folder, cluster="slurm", slurm_max_num_timeout=requeues)
    executor.update_parameters(**{key if key in _COMMON else f"slurm_{key}": value for key, value in params.items()})
    return executor


def _submit(launcher: Any, jobs: Sequence[Job]) -> list[Ticket]:
    from submitit.core.utils import FailedJobError

    calls = [submitit_call(launcher_overrides(job), number, job.name) for number, job in enumerate(jobs)]
    for job in jobs:
        job.save()
        (job.directory / FAILURE).unlink(missing_ok=True)
    try:
        submitted = _executor(launcher.params).map_array(launcher, *zip(*calls))
    except FailedJobError as error:
        raise TreeshiftError(f"Slurm refused the jobs: {error}") from None
    tickets = [Ticket(entry.job_id, clusters_of(launcher.params)) for entry in submitted]
    for job, ticket in zip(jobs, tickets):
        write_text(job.directory / TICKET, " ".join(ticket).strip() + "\n")
    log.info("Submitted %d jobs to Slurm as %s.", len(jobs), tickets[0].job.partition("_")[0])
    return tickets


def _outcome(job: Job, ticket: Ticket, logs: str) -> Outcome:
    run = RunDirectory(job.directory)
    if (record := run.record()) and (run.has_model(verified=True) or not job.name.endswith(WITH_MODEL)):
        return Outcome("done", summarise(record, single=job.single))
    if run.is_held():
        return Outcome("busy")
    cause = run.failure()
    if cause is None:
        shown = ask_slurm("scontrol", "--all", "show", "job", ticket.job, clusters=ticket.clusters)
        state = re.search(r"JobState=(\w+)", shown or "")
        cause = f"Slurm job {ticket.job} ended as {state[1] if state else 'unknown'} without a result. See {logs}."
        run.record_failure(cause)
    return Outcome("failed", cause)


def run_on_slurm(jobs: Sequence[Job], launcher: Any, board: Board, *, max_array: int, fail_fast: bool) -> None:
    """Submit the jobs as arrays, with at most `max_array` queued at once, and follow them to their ends."""
    clusters, earlier = clusters_of(launcher.params), [RunDirectory(job.directory).ticket() for job in jobs]
    followed = {clusters, *(ticket.clusters for ticket in earlier if ticket)}
    if not shutil.which("sbatch") or (queue := read_queue(followed)) is None:
        raise SettingsError("cluster=slurm needs working sbatch and squeue commands on this machine.")
    for folder in {job.directory.parent for job in jobs}:
        require_cluster_wide_locks(folder)
    array_size = array_limit(ask_slurm("scontrol", "show", "config", clusters=clusters.split(",")[0]) or "", max_array)
    waiting = deque[Job]()
    active: dict[Ticket, Job] = {}
    for job, ticket in zip(jobs, earlier):  # jobs that an earlier launch left in the queue are not submitted again
        if ticket and ticket in queue and ticket not in active:
            active[ticket] = job
        else:
            waiting.append(job)
    pause = _POLL_SECONDS[0]
    while waiting or active:
        if board.is_cancelled:
            cancel(active)
            raise TreeshiftError("The sweep was cancelled. Repeat the command to continue it.")
        room = max_array - len(active)
        if waiting and room >= min(len(waiting), array_size, -(-max_array // 2)):
            group = [waiting.popleft() for _ in range(min(room, array_size, len(waiting)))]
            active |= dict(zip(_submit(launcher, group), group))
            continue
        time.sleep(pause)
        pause = min(_POLL_SECONDS[1], 1.03 * pause)
        if (queue := read_queue(followed)) is None or board.is_cancelled:
            continue  # the controller may be busy or restarting
        for ticket, job in list(active.items()):
            if queue.get(ticket) == "RUNNING":
                board.start(job)
            elif ticket not in queue:
                logs = str(Path(launcher.params["submitit_folder"].replace("%j", ticket.job)))
                if (outcome := _outcome(job, ticket, logs)).state != "busy":
                    del active[ticket]
                    board.finish(job, outcome)
        if fail_fast and board.failed:
            cancel(active)
            return
