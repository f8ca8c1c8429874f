"""SuPar 1.1.4's side of the benchmarks. It runs in SuPar's own environment and imports nothing of treeshift."""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import torch
from supar import BiaffineDependencyParser
from supar.utils import Dataset


def _clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.process_time() if torch.get_num_threads() == 1 and not torch.cuda.is_available() else time.monotonic()


def _prepare(train: str, settings: dict[str, Any], seed: int) -> tuple[Any, Any]:
    """A parser and its training batches, set up as SuPar's own `train` does, with the first paper's optimiser."""
    torch.manual_seed(seed)
    fixed = {"encoder": "lstm", "feat": ["tag"], "embed": None, "build": True, "update_steps": 1, "clip": 5.0}
    # Without `tree` SuPar skips its spanning-tree search, which an untrained model would make look slow.
    fixed |= {"punct": True, "tree": False, "proj": False, "partial": False}
    parser = BiaffineDependencyParser.build(str(Path(train).with_name("supar")), train=train, **fixed, **settings)
    parser.optimizer = torch.optim.Adam(parser.model.parameters(), settings["lr"], (0.9, 0.9), 1e-12)
    parser.scheduler = torch.optim.lr_scheduler.ExponentialLR(parser.optimizer, 0.75 ** (1 / 5000))
    return parser, Dataset(parser.transform, train).build(settings["batch_size"], 32, True).loader


def epoch(train: str, settings: dict[str, Any], parse: str | None = None) -> dict[str, Any]:
    """Measure an epoch of SuPar's training, and its parsing if a file is given."""
    parser, batches = _prepare(train, settings, 10)
    parser._train([next(iter(batches))])
    started = _clock()
    parser._train(batches)
    found = {"seconds": _clock() - started, "memory": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    if parse:
        started = _clock()
        parser.predict(parse, pred=parse + ".supar", lang=None, tree=False, proj=False, verbose=False)
        found["parse_seconds"] = _clock() - started
    return found


def time_to(train: str, dev: str, settings: dict[str, Any], seed: int, las: float, limit: float) -> dict[str, Any]:
    """Measure the time until SuPar reaches a dev score, for at most `limit` seconds."""
    parser, batches = _prepare(train, settings, seed)
    parser.args.tree = True
    held_out = Dataset(parser.transform, dev).build(5000, 8).loader
    started, best, epochs = _clock(), 0.0, 0
    while best < las and _clock() - started < limit:
        parser._train(batches)
        best, epochs = max(best, 100 * parser._evaluate(held_out)[1].las), epochs + 1
    return {"seconds": _clock() - started, "reached": best >= las, "best": best, "epochs": epochs}


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
