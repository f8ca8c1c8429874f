"""A run that trains nothing: it scores another run's model on a treebank which that model has not seen."""

import logging
import shutil

from msgspec.structs import replace

from treeshift.analysis.records.integrity import checksums
from treeshift.analysis.records.record import Joint, Record, Settings
from treeshift.analysis.records.tables import HISTORY, table_path
from treeshift.experiments.runs import outputs
from treeshift.experiments.runs.assembly import prepared_device
from treeshift.experiments.runs.inputs import Inputs
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.runs.stored import StoredRuns
from treeshift.parser.errors import ModelError
from treeshift.parser.storage.saved_model import SavedModel

log = logging.getLogger(__name__)


def score(spec: RunSpec, run: RunDirectory) -> Record:
    """Evaluate a trained model on another treebank, and return the record.

    The record copies the training run's history and cost.
    """
    trained = StoredRuns().find_with_model(spec.training_run, verified=True)
    if trained is None:
        raise ModelError(f"The model of {spec.training_run.name} is missing or damaged. Launch it again.")
    (target,) = spec.targets
    log.info("Scoring the model of %s on %s.", trained.name, target.name)

    device = prepared_device(spec)
    saved = SavedModel(RunDirectory(trained.path).model)
    network = saved.network(saved.routes[target.selected_on].checkpoint, spec.trusted).to(device)
    network.mixed_precision = spec.settings["precision"] == "bf16"
    scores = {target.name: outputs.score_target(network, Inputs(spec, saved.vocabulary, device), target, run.path)}
    shutil.copyfile(table_path(trained.path, HISTORY), table_path(run.path, HISTORY))

    source = trained.record.targets[target.selected_on]
    return replace(
        trained.record,
        name=spec.name,
        finished=outputs.now(),
        settings=Settings.of(spec.settings),
        model=trained.name,
        metrics={},
        origins=trained.record.origins | spec.pairing.datasets[target.role].origins,
        targets={target.name: outputs.describe_target(target, source.updates_to_best, source.sentences_to_best)},
        scores=scores,
        joint=Joint(source.updates_to_best, scores),
        files=checksums(run.path, scores),
    )
