import pytest
import torch
from support import TINY, result, spec, sweep, trees_of

from treeshift.experiments.runs.assembly import assemble
from treeshift.parser import Parser
from treeshift.parser.reading import read

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PATHS = ["recipe.recurrent_dropout=0", "recipe.recurrent_dropout=0.2"]  # cuDNN, and CUDA graphs


@pytest.mark.parametrize("path", PATHS)
def test_a_run_learns_on_a_gpu_and_its_model_parses_on_a_cpu(path, files, tmp_path):
    (run,) = sweep(tmp_path, *TINY, path, "device=cuda", "max_updates=120")
    assert result(run)["scores"]["chat"]["test"]["las"] > 50
    gold = read(files["chat", "test"])
    here, there = (trees_of(Parser.load(run, device=device), gold) for device in ("cpu", "cuda"))
    assert sum(a == b for a, b in zip(here, there)) >= 95


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("weighting", ["w=0.9", "loss_weight=lbtw"])
def test_an_update_never_waits_for_the_gpu(path, weighting):
    trainer, _ = assemble(spec(*TINY, path, weighting, "device=cuda"), torch.device("cuda"))
    batch = next(trainer.batches())
    trainer.update(batch)  # records the graphs
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.update(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.progress.updates == 2
