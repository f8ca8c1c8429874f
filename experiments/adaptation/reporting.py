"""The last step of `adapt`: scoring its model, and writing it into the folder with a summary and a report."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.records.runs import Found, Run
from treeshift.analysis.stats.annotation_errors import Judged
from treeshift.analysis.stats.departures import Departure
from treeshift.analysis.views.findings import Finding
from treeshift.analysis.views.report import render
from treeshift.analysis.views.review import Review, RoundPoint, review_html
from treeshift.experiments.adaptation import verdicts
from treeshift.experiments.adaptation.data import Data
from treeshift.experiments.adaptation.evaluation import TestSet, parses_of
from treeshift.experiments.adaptation.folder import (
    STUDENT,
    Round,
    Student,
    Summary,
    keep_round,
    model_of_round,
    require_own_files,
    set_student_aside,
    write_results,
)
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.runs.repeating import command_of
from treeshift.experiments.workflows.packaging import package
from treeshift.parser.inference.joint import Member, chances_of
from treeshift.parser.model import Parser
from treeshift.parser.reading import read_leniently
from treeshift.parser.scoring import count
from treeshift.parser.sentence import Sentence

_TreeKey = tuple[tuple[str, ...], tuple[int, ...], tuple[str, ...]]


def _key(forms: Sequence[str], heads: Sequence[int], labels: Sequence[str]) -> _TreeKey:
    return tuple(forms), tuple(heads), tuple(labels)


@dataclass
class HandOver:
    """The reporting of the `final` run. `finding` is this round's comparison, and `earlier` the last summary."""

    folder: Path
    data: Data
    final: Run
    student: Run | None
    start: Path
    finding: Finding | None
    earlier: Summary | None
    departures: dict[str, list[Departure]]
    runs: list[Run]
    device: str

    def _parser(self, model: Path) -> Parser:
        return Parser.load(model, device=self.device, any_tags=True)

    @cached_property
    def _past(self) -> list[Round]:
        """Return the rounds before this one. Repeating a round's command makes no new round."""
        rounds = self.earlier.rounds if self.earlier else []
        return rounds[:-1] if rounds and rounds[-1].model == self.final.name else rounds

    @cached_property
    def _test_set(self) -> TestSet | None:
        return TestSet(self.data.test, self.final.path) if self.data.test else None

    def _model_of(self, past: Round) -> Path | None:
        return model_of_round(self.folder, past)

    def write(self, summary: Summary, *, is_update: bool) -> Summary:
        """Complete the summary, and fill the folder. Nothing is replaced until all of it has been worked out."""
        summary, test_parses = self._with_rounds(self._with_finding(summary), is_update)
        summary = replace(summary, student=self._scored_student())
        golds, parses, scored_on = self._held_out_parses(test_parses)
        source_parses = parses_of(self._parser(self.start), golds) if golds else []
        source_las = count(golds, [parse.tree for parse in source_parses]).las if self.finding and golds else None
        target = self.data.target
        verdict = verdicts.verdict(summary, self.data, source_las, self.folder)
        summary = replace(summary, verdict=verdict)
        judged, judged_by = self._judged(is_update)
        review = Review(
            verdict=summary.verdict,
            next_steps=verdicts.next_steps(summary, self.folder, self.finding.outlook() if self.finding else None),
            files=self.data.files,
            notes=self._notes(is_update),
            rounds=[_point(each, each.test) for each in summary.rounds if each.test and summary.test],
            golds=golds,
            parses=parses,
            source_parses=source_parses,
            scored_on=scored_on,
            departures=self.departures,
            judged=judged,
            judged_by=judged_by,
            own_trees=target.sentences if target else (),
            commands=summary.commands,
        )
        report = render(Found([] if is_update else self.runs), Options(split="test"), command_of, review_html(review))
        require_own_files(self.folder)
        is_new_round = self.earlier is not None and (self.earlier.run != self.final.name or is_update)
        is_kept = bool(self.earlier and is_new_round and keep_round(self.folder, self.earlier.rounds[-1]))
        self._write_student(summary)
        scores = verdicts.card_scores(summary)
        package(self.final.path, summary.model, scores=scores, calibration=summary.calibration, is_kept=is_kept)
        write_results(self.folder, summary, report)
        return summary

    def _scored_student(self) -> Student | None:
        if self.student is None:
            return None
        if not (test_set := self._test_set):
            return Student(run=self.student.name)
        parser = self._parser(self.student.path)
        return Student(run=self.student.name, test=test_set.scores(parser, parses_of(parser, test_set.golds)))

    def _write_student(self, summary: Summary) -> None:
        before = self.earlier.student if self.earlier else None
        is_same = before and self.student and before.run == self.student.name
        if self.earlier and not is_same:
            set_student_aside(self.folder, self.earlier)
        if self.student and summary.student:
            package(self.student.path, self.folder / STUDENT, scores=verdicts.student_card_scores(summary.student))

    def _with_finding(self, summary: Summary) -> Summary:
        finding = self.finding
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

    def _with_rounds(self, summary: Summary, is_update: bool) -> tuple[Summary, list[Sentence]]:
        """Return the summary with this round and its test scores, and the parses of the test set."""
        repeated = self.earlier.rounds[len(self._past) :] if self.earlier else []
        this = Round(
            round=len(self._past) + 1,
            date=repeated[0].date if repeated else date.today().isoformat(),
            trees=len(self.data.target.sentences) if self.data.target else 0,
            model=self.final.name,
            is_update=is_update,
            winner=summary.winner,
            las=None if is_update else summary.las,
            interval=None if is_update else summary.interval,
        )
        if repeated and is_update:  # only the test set is new
            this = replace(repeated[0], test=None, change=None)
        if not (test_set := self._test_set):
            return replace(summary, test=None, rounds=[*self._past, this]), []
        parser = self._parser(self.final.path)
        parses = parses_of(parser, test_set.golds)
        this = replace(this, test=test_set.scores(parser, parses))
        past = [self._scored_again(each, test_set) for each in self._past]
        if past and past[-1].test and (model := self._model_of(past[-1])):
            change = test_set.change(parses_of(self._parser(model), test_set.golds), parses)
            this = replace(this, change=(change.difference, change.low, change.high))
        return replace(summary, test=this.test, rounds=[*past, this]), parses

    def _scored_again(self, past: Round, test_set: TestSet) -> Round:
        """Return an earlier round with its scores on today's test set, or with none if it cannot have any."""
        if past.test and past.test["checksum"] == test_set.checksum:
            return past
        model = self._model_of(past)
        if model is None or not test_set.is_new_to(model):
            return replace(past, test=None, change=None)
        parser = self._parser(model)
        return replace(past, test=test_set.scores(parser, parses_of(parser, test_set.golds)), change=None)

    @cached_property
    def _cross_validated(self) -> list[Judged]:
        """Return each tree with the winner's parse from the fold that tested it, and all the candidates' chances."""
        if not (self.finding and self.data.target):
            return []
        parses: dict[_TreeKey, Sentence] = {}
        chances = defaultdict[_TreeKey, list[list[float]]](list)
        for condition in self.finding.candidates:
            for score in condition.scores if condition.borrows or condition is self.finding.winner else ():
                path, trees = score.run.predictions(score.treebank, "test"), score.run.gold_trees(score.treebank)
                if path is None or trees is None:
                    continue
                own = read_leniently(path)[0]
                keys = [_key(parse.forms, *tree) for parse, tree in zip(own, trees)]
                if condition is self.finding.winner:
                    parses |= zip(keys, own)
                for key, of_words in zip(keys, score.run.gold_chances(score.treebank) or ()):
                    chances[key].append(of_words)
        keyed = ((gold, _key(gold.forms, *gold.tree)) for gold in self.data.target.sentences)
        return [Judged(gold, parses[key], _geometric_mean(chances[key])) for gold, key in keyed if key in parses]

    def _held_out_parses(self, test_parses: list[Sentence]) -> tuple[list[Sentence], list[Sentence], str]:
        """Return trees that were not trained on, their parses, and a sentence that says which they are."""
        if judged := self._cross_validated:
            said = f"This is from {len(judged):,} of your trees, each parsed by a model that had not trained on it."
            return [each.gold for each in judged], [each.parse for each in judged], said
        if self._test_set:
            return self._test_set.golds, test_parses, f"This is from your {len(test_parses):,} test trees."
        return [], [], "That needs held-out trees. Name some with --test."

    def _judged(self, is_update: bool) -> tuple[list[Judged], str]:
        """Return the trees in which annotation errors can be looked for, and a sentence that says by what model."""
        if not is_update:
            judged = [each for each in self._cross_validated if each.chances]
            said = "Models that had not trained on these trees find the arcs below least likely."
            return judged, said if judged else "This round has no held-out models with which to check your trees."
        model = self._model_of(self._past[-1]) if self._past else None
        new = unseen_by(model, self.data.target.sentences) if model and self.data.target else []
        if not (model and new):
            return [], "An update checks only new, fully annotated trees, and there are none."
        parser = self._parser(model)
        member = Member(parser.models[0].network, parser.models[0].examples(new, 0, {}))
        chances = chances_of(member, [gold.tree for gold in new])
        said = f"The last round's model had not seen {len(new):,} of your trees, and finds the arcs below least likely."
        return list(map(Judged, new, parses_of(parser, new), chances)), said

    def _notes(self, is_update: bool) -> list[str]:
        compared = [each.round for each in (self.earlier.rounds if self.earlier else []) if not each.is_update]
        if not (is_update and compared):
            return []
        return [f"The methods were last compared in round {compared[-1]}, whose report is in rounds/{compared[-1]}."]


def _geometric_mean(rows: Sequence[Sequence[float]]) -> list[float]:
    return np.exp(np.log(np.maximum(rows, 1e-30)).mean(0)).tolist() if rows else []


def _point(each: Round, test: dict[str, Any]) -> RoundPoint:
    low, high = test["interval"]
    return RoundPoint(each.round, each.trees, test["las"], (low, high), test["raw"] and test["raw"]["las"])
