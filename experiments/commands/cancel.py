"""`treeshift cancel`: stopping a folder's Slurm jobs."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from treeshift.experiments.display import counted
from treeshift.parser.errors import TreeshiftError


def cancel(folder: Annotated[Path, Argument(metavar="DIR", help="The folder of the runs.")] = Path("runs")) -> None:
    """Cancel a folder's queued and running Slurm jobs. Repeating their command continues them."""
    from treeshift.experiments.runs import squeue
    from treeshift.experiments.runs.rundir import RunDirectory
    from treeshift.experiments.runs.states import survey

    for sweep in survey([folder]).sweeps:  # first, or a waiting command would submit further jobs
        sweep.ask_to_cancel()
    active, queue = [entry for entry in survey([folder]).entries if entry.is_active], squeue.Queue()
    tickets = {entry: ticket for entry in active if (ticket := RunDirectory(entry.path).ticket()) and ticket in queue}
    if not squeue.cancel(tickets.values()):
        raise TreeshiftError("scancel failed. Is Slurm's controller up?")
    print(f"Cancelled {counted(len(tickets), 'Slurm job')}.")
    if local := [entry for entry in active if entry.state == "running" and entry not in tickets]:
        print(f"Running outside Slurm: {counted(len(local), 'run')}. Stop their command with Ctrl-C.")
