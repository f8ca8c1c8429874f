"""The last step of `adapt`: scoring its model, and writing it into the folder with a summary and a report."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.records.runs import Found
from treeshift.analysis.stats.annotation_errors import Judged
from treeshift.analysis.views.report import render
from treeshift.analysis.views.review import Review, RoundPoint, review_html
from treeshift.experiments.adaptation import verdicts
from treeshift.experiments.adaptation.evaluation import TestSet, parses_of
from treeshift.experiments.adaptation.folder import (
    MODEL,
    STUDENT,
    RoundRecord,
    Student,
    Summary,
    keep_round,
    model_of_round,
    require_own_files,
    set_student_aside,
    write_results,
)
from treeshift.experiments.adaptation.round import Round
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.runs.repeating import command_of
from treeshift.experiments.workflows.packaging import package
from treeshift.parser.inference.joint import Member, probabilities_of
from treeshift.parser.model import Parser
from treeshift.parser.reading import read_leniently
from treeshift.parser.scoring import count
from treeshift.parser.sentence import Sentence

_TreeKey = tuple[tuple[str, ...], tuple[int, ...], tuple[str, ...]]


def _key(forms: Sequence[str], heads: Sequence[int], labels: Sequence[str]) -> _TreeKey:
    return tuple(forms), tuple(heads), tuple(labels)


def _parser(current: Round, model: Path) -> Parser:
    device = current.session.master.device if current.session.launcher is None else "auto"
    return Parser.load(model, device=device, any_tags=True)


def _past(current: Round) -> list[RoundRecord]:
    """Return the rounds before this one. Repeating a round's command makes no new round."""
    rounds = current.earlier.rounds if current.earlier else []
    return rounds[:-1] if rounds and rounds[-1].model == current.final.name else rounds


def write(current: Round) -> Summary:
    """Score a round's model, fill the folder, and return the summary.

    1. The summary gets the cross-validated scores, and the test scores of this round and the earlier ones.
    2. The report is rendered, with the parser's errors and the likely annotation errors.
    3. Only then is anything replaced: the last round is set aside, and the model and the results are written.
    """
    test_set = TestSet(current.data.test, current.final.path) if current.data.test else None
    summary, test_parses = _with_rounds(current, _with_finding(current, _unscored_summary(current)), test_set)
    summary = replace(summary, student=_scored_student(current, test_set))

    cross_validated = _cross_validated(current)
    golds, parses, scored_on = _held_out_parses(cross_validated, test_set, test_parses)
    source_parses = parses_of(_parser(current, current.start), golds) if golds else []
    source_las = count(golds, [parse.tree for parse in source_parses]).las if current.finding and golds else None
    target = current.data.target
    verdict = verdicts.verdict(summary, current.data, source_las, current.folder)
    summary = replace(summary, verdict=verdict)
    judged, judged_by = _judged(current, cross_validated)
    review = Review(
        verdict=summary.verdict,
        next_steps=verdicts.next_steps(summary, current.folder, current.finding.outlook() if current.finding else None),
        files=current.data.files,
        notes=_notes(current),
        rounds=[_point(each, each.test) for each in summary.rounds if each.test and summary.test],
        golds=golds,
        parses=parses,
        source_parses=source_parses,
        scored_on=scored_on,
        departures=current.departures,
        judged=judged,
        judged_by=judged_by,
        own_trees=target.sentences if target else (),
        commands=summary.commands,
    )
    runs = [] if current.is_update else [run for _, run in sorted(current.runs.items())]
    report = render(Found(runs), Options(split="test"), command_of, review_html(review))

    require_own_files(current.folder)
    is_new_round = current.earlier is not None and (current.earlier.run != current.final.name or current.is_update)
    is_kept = bool(current.earlier and is_new_round and keep_round(current.folder, current.earlier.rounds[-1]))
    _write_student(current, summary)
    scores = verdicts.card_scores(summary)
    package(current.final.path, summary.model, scores=scores, calibration=summary.calibration, is_kept=is_kept)
    write_results(current.folder, summary, report)
    return summary


def _unscored_summary(current: Round) -> Summary:
    """Return the summary without this round's scores. An update keeps those of the last comparison."""
    names = current.data.source_names
    blank = Summary(model=current.folder / MODEL, run="", sources=names, verdict="", warnings=[], commands=[])
    return replace(
        current.earlier if current.earlier and current.is_update else blank,
        run=current.final.name,
        warnings=current.warnings,
        commands=current.commands,
        given=replace(
            current.given, sources=[each for each in current.given.sources if each != current.data.model_name]
        ),
        start=f"{current.start.parent.name}/{current.start.name}",
        way=current.winner,
        folder=str(current.folder.absolute()),
    )


def _scored_student(current: Round, test_set: TestSet | None) -> Student | None:
    if current.student is None:
        return None
    if not test_set:
        return Student(run=current.student.name)
    parser = _parser(current, current.student.path)
    return Student(run=current.student.name, test=test_set.scores(parser, parses_of(parser, test_set.golds)))


def _write_student(current: Round, summary: Summary) -> None:
    before = current.earlier.student if current.earlier else None
    is_same = before and current.student and before.run == current.student.name
    if current.earlier and not is_same:
        set_student_aside(current.folder, current.earlier)
    if current.student and summary.student:
        package(current.student.path, current.folder / STUDENT, scores=verdicts.student_card_scores(summary.student))


def _with_finding(current: Round, summary: Summary) -> Summary:
    finding = current.finding
    if not finding or not (validated := finding.validated):
        return summary
    gain = finding.gain
    known = [score.target.calibration for score in finding.winner.scores if score.target.calibration]
    return replace(
        summary,
        las=validated.las,
        interval=finding.interval_with_all_trees(),
        sentences=validated.sentences,
        winner=finding.name_of(finding.winner),
        gain=(gain.difference, gain.low, gain.high) if gain else None,
        baseline=finding.name_of(finding.baseline) if finding.baseline else None,
        more_trees=finding.more_trees(),
        candidates={finding.name_of(condition): condition.mean("test") for condition in finding.candidates},
        calibration=[statistics.fmean(values) for values in zip(*known)] or None,
    )


def _with_rounds(current: Round, summary: Summary, test_set: TestSet | None) -> tuple[Summary, list[Sentence]]:
    """Return the summary with this round and its test scores, and the parses of the test set."""
    repeated = current.earlier.rounds[len(_past(current)) :] if current.earlier else []
    record = RoundRecord(
        round=len(_past(current)) + 1,
        date=repeated[0].date if repeated else date.today().isoformat(),
        trees=len(current.data.target.sentences) if current.data.target else 0,
        model=current.final.name,
        is_update=current.is_update,
        winner=summary.winner,
        las=None if current.is_update else summary.las,
        interval=None if current.is_update else summary.interval,
    )
    if repeated and current.is_update:  # only the test set is new
        record = replace(repeated[0], test=None, change=None)
    if not test_set:
        return replace(summary, test=None, rounds=[*_past(current), record]), []
    parser = _parser(current, current.final.path)
    parses = parses_of(parser, test_set.golds)
    record = replace(record, test=test_set.scores(parser, parses))
    past = [_scored_again(current, each, test_set) for each in _past(current)]
    if past and past[-1].test and (model := model_of_round(current.folder, past[-1])):
        change = test_set.change(parses_of(_parser(current, model), test_set.golds), parses)
        record = replace(record, change=(change.difference, change.low, change.high))
    return replace(summary, test=record.test, rounds=[*past, record]), parses


def _scored_again(current: Round, past: RoundRecord, test_set: TestSet) -> RoundRecord:
    """Return an earlier round with its scores on today's test set, or with none if it cannot have any."""
    if past.test and past.test["checksum"] == test_set.checksum:
        return past
    model = model_of_round(current.folder, past)
    if model is None or not test_set.is_new_to(model):
        return replace(past, test=None, change=None)
    parser = _parser(current, model)
    return replace(past, test=test_set.scores(parser, parses_of(parser, test_set.golds)), change=None)


def _cross_validated(current: Round) -> list[Judged]:
    """Return each tree with the winner's parse from the fold that tested it, and all the candidates' probabilities."""
    if not (current.finding and current.data.target):
        return []
    parses: dict[_TreeKey, Sentence] = {}
    probabilities = defaultdict[_TreeKey, list[list[float]]](list)
    for condition in current.finding.candidates:
        for score in condition.scores if condition.borrows or condition is current.finding.winner else ():
            path, trees = score.run.predictions(score.treebank, "test"), score.run.gold_trees(score.treebank)
            if path is None or trees is None:
                continue
            own = read_leniently(path)[0]
            keys = [_key(parse.forms, *tree) for parse, tree in zip(own, trees)]
            if condition is current.finding.winner:
                parses |= zip(keys, own)
            for key, of_words in zip(keys, score.run.gold_probabilities(score.treebank) or ()):
                probabilities[key].append(of_words)
    keyed = ((gold, _key(gold.forms, *gold.tree)) for gold in current.data.target.sentences)
    return [Judged(gold, parses[key], _geometric_mean(probabilities[key])) for gold, key in keyed if key in parses]


def _held_out_parses(
    judged: list[Judged], test_set: TestSet | None, test_parses: list[Sentence]
) -> tuple[list[Sentence], list[Sentence], str]:
    """Return trees that were not trained on, their parses, and a sentence that says which they are."""
    if judged:
        said = f"This is from {len(judged):,} of your trees, each parsed by a model that had not trained on it."
        return [each.gold for each in judged], [each.parse for each in judged], said
    if test_set:
        return test_set.golds, test_parses, f"This is from your {len(test_parses):,} test trees."
    return [], [], "That needs held-out trees. Name some with --test."


def _judged(current: Round, cross_validated: list[Judged]) -> tuple[list[Judged], str]:
    """Return the trees with held-out predictions, to find annotation errors in.

    A sentence says which model predicted.
    """
    if not current.is_update:
        judged = [each for each in cross_validated if each.probabilities]
        said = "Models that had not trained on these trees find the arcs below least likely."
        return judged, said if judged else "This round has no held-out models with which to check your trees."
    model = model_of_round(current.folder, _past(current)[-1]) if _past(current) else None
    new = unseen_by(model, current.data.target.sentences) if model and current.data.target else []
    if not (model and new):
        return [], "An update checks only new, fully annotated trees, and there are none."
    parser = _parser(current, model)
    member = Member(parser.models[0].network, parser.models[0].examples(new, 0, {}))
    probabilities = probabilities_of(member, [gold.tree for gold in new])
    said = f"The last round's model had not seen {len(new):,} of your trees, and finds the arcs below least likely."
    return list(map(Judged, new, parses_of(parser, new), probabilities)), said


def _notes(current: Round) -> list[str]:
    compared = [each.round for each in (current.earlier.rounds if current.earlier else []) if not each.is_update]
    if not (current.is_update and compared):
        return []
    return [f"The methods were last compared in round {compared[-1]}, whose report is in rounds/{compared[-1]}."]


def _geometric_mean(rows: Sequence[Sequence[float]]) -> list[float]:
    return np.exp(np.log(np.maximum(rows, 1e-30)).mean(0)).tolist() if rows else []


def _point(each: RoundRecord, test: dict[str, Any]) -> RoundPoint:
    low, high = test["interval"]
    return RoundPoint(each.round, each.trees, test["las"], (low, high), test["raw"] and test["raw"]["las"])
