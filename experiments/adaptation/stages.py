"""The stages of a round: the source's model, the candidates by cross-validation, and the best one on all trees."""

import logging
from pathlib import Path

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import Run, record_in
from treeshift.analysis.stats.choosing import Choice, choices
from treeshift.analysis.stats.selection import hopeless
from treeshift.analysis.views.findings import Finding
from treeshift.experiments import machine
from treeshift.experiments.adaptation import source_models, time_estimate
from treeshift.experiments.adaptation.efforts import Candidate
from treeshift.experiments.adaptation.folder import Summary, has_current_report
from treeshift.experiments.adaptation.round import ALL_TREES, KEPT, Round
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.held_out import checksum_of
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.display import counted
from treeshift.experiments.runs.provenance import inputs_of
from treeshift.parser.errors import SettingsError
from treeshift.parser.storage.description import Description
from treeshift.parser.system.time_left import duration

log = logging.getLogger(__name__)

_PLAIN, _ALONE = Candidate(), Candidate(warm=False)
_FIRST_FOLDS, _FOLDS_WORTH_SPARING = 2, 3


def compare(current: Round) -> Summary:
    """Train every stage, fill the folder, and return what was found."""
    for warning in current.warnings:
        log.warning("Warning: %s", warning)
    start, source_runs, ways = _first_stage(current)
    if not current.data.target:
        return _finish(current, source_runs[0], start, None)
    ways |= _warm_starts(current, start)
    winner = ways.get(_choice(current).winner.scores[0].run.name)
    if winner is None:
        log.info("\n3 of 3: the source's model is best, so there is nothing more to train.")
        current.finding = Finding(_choice(current))
        return _finish(current, source_runs[0], start, None)
    quarter = Request(small_size=max(1, len(current.data.target.sentences) // 4))
    fewer = _in_every_fold(current, _PLAIN, start) | quarter
    requests = [_final(current, winner, start), fewer]
    (final,), _ = current.launch("3 of 3: the best method on all the trees, and a warm start on fewer", requests)
    current.finding = Finding(_choice(current))
    return _finish(current, final, start, winner)


def _first_stage(current: Round) -> tuple[Path, list[Run], dict[str, Candidate]]:
    """Return the source's model, its runs if it is trained here, and the target's own runs by their names."""
    alone = current.target_alone() | current.every_fold
    if current.data.model:
        if not unseen_by(current.data.model.folder, current.data.target.sentences if current.data.target else []):
            raise SettingsError(
                f"{current.data.model_name} has trained on all your trees, so none is left for evaluation. To go on "
                "from an adapted folder, use --update."
            )
        start = source_models.own_copy(current.data.model, current.folder)
        _announce(current, start)
        folds = current.session.trainings(_in_every_fold(current, _PLAIN, start))
        if any(target.part.seen_before for spec in folds for target in spec.targets):
            return start, [], {}  # it is scored on fewer trees, so the two could not be compared
        (own,) = current.launch("1 of 3: the target's trees alone", [alone])
        return start, [], {run.name: _ALONE for run in own}
    _announce(current, None)
    planned = current.session.plan(current.source()).runs[0]
    source_models.take_from_cache(planned.directory, inputs_of(planned.point.config))
    runs, own = _source_and_alone(current, alone)
    source_models.keep_for_other_targets(runs[0].path)
    return runs[0].path, runs, {run.name: _ALONE for run in own}


def _source_and_alone(current: Round, alone: Request) -> tuple[list[Run], list[Run]]:
    """Train the source's model and the target's trees alone, side by side or in turn. Return the runs of each."""
    source, takes_all_cores = current.source(), time_estimate.source_takes_all_cores(current)
    if takes_all_cores:
        source |= Request(threads=machine.thread_share(1))
    if not current.data.target:
        return current.launch("The source's model", [source])[0], []
    if takes_all_cores:
        (runs,) = current.launch("1 of 3: the source's model", [source])
        (own,) = current.launch("And the target's trees alone", [alone])
    else:
        runs, own = current.launch("1 of 3: the source's model, and the target's trees alone", [source, alone])
    return runs, own


def _warm_starts(current: Round, start: Path) -> dict[str, Candidate]:
    """Train the candidates in the folds, and return the candidate of each run by its name."""
    candidates = current.candidates(current.effort_from(start))
    taught = [each for each in candidates if each.taught]
    for candidate in taught:  # check the text early, now that there is a tokeniser to read it with
        current.session.trainings(current.candidate(candidate, start, teacher=start))
    requests = {each: _in_every_fold(current, each, start) for each in candidates if not each.taught}
    if taught:  # the plain warm start of each fold will teach
        requests[_PLAIN] |= KEPT
    requests = _promising(current, requests)
    found = dict(zip(requests, current.launch("2 of 3: warm starts, in every fold", list(requests.values()))))
    for candidate in taught:
        students = [
            current.candidate(candidate, start, teacher.path) | Request(fold=(fold,))
            for fold, teacher in enumerate(found[_PLAIN])
        ]
        found[candidate] = [run for (run,) in current.launch("And self-training", students)]
    return {run.name: candidate for candidate, runs in found.items() for run in runs}


def _promising(current: Round, requests: dict[Candidate, Request]) -> dict[Candidate, Request]:
    """Train the candidates on two folds, and return those that may still win. Plain fine-tuning is always kept."""
    if len(requests) < 2 or len(current.every_fold.fold) < _FIRST_FOLDS + _FOLDS_WORTH_SPARING:
        return requests
    trials = [request | Request(fold=tuple(range(_FIRST_FOLDS))) for request in requests.values()]
    found = current.launch(f"2 of 3: warm starts, in the first {_FIRST_FOLDS} folds", trials)
    assert current.data.target
    counts = [[run.sentences(current.data.target.name, "test") for run in runs] for runs in found]
    stopped = [each for each, is_hopeless in zip(requests, hopeless(counts)) if is_hopeless and each != _PLAIN]
    if stopped:
        log.info("Note: %d candidates are clearly worse, and are not trained on the other folds.", len(stopped))
    return {candidate: request for candidate, request in requests.items() if candidate not in stopped}


def _final(current: Round, winner: Candidate, start: Path) -> Request:
    """Return the request that trains the best method on all the trees. Any teacher is trained now."""
    teacher = None
    if winner.taught:
        ((run,),) = current.launch("The final teacher", [current.candidate(_PLAIN, start) | ALL_TREES | KEPT])
        teacher = run.path
    return current.candidate(winner, start, teacher) | ALL_TREES | KEPT


def _student(current: Round, final: Run) -> Run | None:
    """Distil the final model into a fast one, if the effort asks for that and there is unlabelled text."""
    teacher = Description(final.path)
    reads_text = teacher.has_tokeniser and not teacher.vocabulary.tag_column
    if not (current.effort.distils and current.data.unlabelled and current.data.target and reads_text):
        return None
    request = current.distillation(final.path)
    ((student,),) = current.launch("A fast student, for large corpora", [request])
    return student


def update(current: Round) -> Summary:
    """Retrain the last round's best method on the current trees, write the folder, and return the summary."""
    earlier = current.earlier
    assert earlier and earlier.start
    if earlier.way is None:
        log.info("Note: no earlier round has chosen a method, so they are compared now.")
        return compare(current)
    start = current.folder / earlier.start
    _require_same_source(current, earlier, start)
    log.info("The trees are in %s.", current.given.target)
    source_models.take_from_cache(start, inputs=None)
    winner = _PLAIN if earlier.way.taught and not current.data.unlabelled else earlier.way
    current.is_update, current.start = True, start
    ((final,),) = current.launch("The last winner, on today's trees", [_final(current, winner, start)])
    if final.name == earlier.run:
        log.info("Note: the trees have not changed since the last round, so neither has the model.")
        is_same_test = (earlier.test or {}).get("checksum") == (
            checksum_of(current.data.test) if current.data.test else None
        )
        if is_same_test and earlier.model.exists() and has_current_report(current.folder):
            return earlier
    return _finish(current, final, start, winner)


def _require_same_source(current: Round, earlier: Summary, start: Path) -> None:
    is_same = current.data.model is None or current.data.model.contents == start.name
    if record := record_in(start):
        known = {file.checksum for origin in record.origins.values() for file in origin.files.values()}
        is_same = is_same and all(source.checksums <= known for source in current.data.sources)
    if not is_same:
        raise SettingsError(
            f"An update keeps the last source, {', '.join(earlier.sources)}, as it was then. For another, or one "
            "that has changed, leave out --update."
        )


def _finish(current: Round, final: Run, start: Path, winner: Candidate | None) -> Summary:
    """Record the round's results, train any student, and write the folder."""
    from treeshift.experiments.adaptation import reporting  # it needs torch, which planning does not

    current.final, current.start, current.winner = final, start, winner
    current.student = _student(current, final)
    return reporting.write(current)


def _in_every_fold(current: Round, candidate: Candidate, start: Path) -> Request:
    return current.candidate(candidate, start) | current.every_fold


def _announce(current: Round, start: Path | None) -> None:
    time, workers = duration(time_estimate.seconds(current, start)), current.session.master.workers
    log.info("From the start, this takes about %s on this CPU with %s.", time, counted(workers, "worker"))


def _choice(current: Round) -> Choice:
    conditions = conditions_of(list(current.runs.values()))
    (choice,) = choices(sorted(conditions, key=lambda each: not each.is_baseline))  # in a tie, a baseline wins
    return choice
