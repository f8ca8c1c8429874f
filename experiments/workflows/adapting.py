"""`adapt`: ordinary runs in stages, each of which may start from those before it."""

import logging
import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from treeshift.analysis.records.runs import Run, record_in
from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.stats.choosing import Choice, choices
from treeshift.analysis.stats.departures import Departure, departures
from treeshift.analysis.stats.selection import hopeless
from treeshift.analysis.views.findings import Finding
from treeshift.experiments import machine
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.held_out import checksum_of
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.workflows import source_models
from treeshift.experiments.workflows.adapt_data import Data
from treeshift.experiments.workflows.adapted_folder import MODEL, RUNS, Given, Summary
from treeshift.experiments.workflows.efforts import EFFORTS, Candidate, Effort
from treeshift.parser.errors import SettingsError
from treeshift.parser.pace import duration
from treeshift.parser.storage.description import Description

log = logging.getLogger(__name__)

_KEPT = Request(save_model=True)
_ALL_TREES = Request(fold=("all",))
_PLAIN, _ALONE = Candidate(), Candidate(warm=False)
_OVERHEAD_SECONDS = 6  # of a run: reading, scoring and saving
_FIRST_FOLDS, _FOLDS_WORTH_SPARING = 2, 3
# Two threads train the source about 1.4 times as fast as one, which pays if the other runs are short beside it.
_GAIN_BY_THREADS, _SHORT_BESIDE_SOURCE = 1.4, 0.5
_MOST_WARNINGS = 4  # for each source


@dataclass
class Adaptation:
    """This is one round of `adapt`. It remembers the commands and the runs of its stages."""

    session: Session
    given: Given
    data: Data
    folder: Path
    earlier: Summary | None  # of the last round
    shown: list[str] = field(default_factory=list)  # words of each printed command that are not overrides
    commands: list[str] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)  # by name

    @property
    def effort(self) -> Effort:
        """Return what is to be tried."""
        return EFFORTS[self.given.effort]

    def _effort_from(self, start: Path) -> Effort:
        """Return the effort for warm starts. A source in a script that the transformer does not know has none."""
        model = Description(start)
        is_given = start.parent.name == source_models.STARTS
        return self.effort.from_model(model) if is_given or not model.shape.has_transformer else self.effort

    def _complete(self, own: Request, effort: Effort | None = None, *, all_sources: bool = False) -> Request:
        """Return a request with the data, the recipe and the folder that all of them share."""
        shared = self.data.request(all_sources=all_sources) | (effort or self.effort).recipe
        return shared | own | Request(out_dir=self.folder / RUNS)

    @property
    def _every_fold(self) -> Request:
        count = self.data.target.place.folds if self.data.target else None
        return Request(fold=tuple(range(count or 0)))

    def _source(self) -> Request:
        """Return the request that trains the sources' one model, and scores it on each of the target's folds."""
        own = self.effort.source(sum(source.words for source in self.data.sources), len(self.data.sources))
        return self._complete(own | self._every_fold | _KEPT, all_sources=True)

    def _candidates(self, effort: Effort) -> list[Candidate]:
        """Return the warm starts that the data allows."""
        found = [each for each in effort.candidates() if self.data.sources or not each.replays]
        return [each for each in found if self.data.target and (self.data.unlabelled or not each.taught)]

    def _own_request(self, candidate: Candidate, effort: Effort) -> Request:
        target, sources = self.data.target, self.data.sources
        assert target
        return effort.request(
            candidate, len(target.sentences), target.words, len(sources[0].sentences) if sources else 0
        )

    def _request(self, candidate: Candidate, start: Path, teacher: Path | None = None) -> Request:
        """Return the request that trains a candidate, from the source's model and with a teacher if it needs those."""
        if not candidate.warm:
            return self._complete(Request(method="stl_small"))
        effort = self._effort_from(start)
        request = self._own_request(candidate, effort) | Request(init=start)
        if teacher:
            request |= self._taught_by(teacher)
        return self._complete(request, effort)

    def _taught_by(self, teacher: Path) -> Request:
        text = Path(str(self.data.unlabelled))
        return Request(teacher=teacher, unlabelled=text, unlabelled_format=self.given.format)

    def _trainings(self, request: Request) -> list[RunSpec]:
        plan = self.session.plan(request)
        plan.require_sound()
        return [planned.spec for planned in plan.runs if not planned.spec.scored_on]

    def _launch(self, title: str, requests: Sequence[Request]) -> list[list[Run]]:
        """Print the commands of some requests, run them, and return the runs of each."""
        log.info("\n%s", title)
        for request in requests:
            self.commands.append(shlex.join(["treeshift-train", "-m", *self.shown, *self.session.overrides(request)]))
            log.info("  %s", self.commands[-1])
        found = self.session.finish(*requests)
        for runs in found:
            self.runs |= {run.name: run for run in runs}
        return found

    def _source_seconds(self, rate: float) -> float:
        """Return the time that the source's model takes on one core, at this rate of multiplying."""
        source = self._trainings(self._source())[0]
        return estimates.core_seconds(source, rate) + estimates.feature_seconds([source], rate)

    def _alone_seconds(self, rate: float) -> float:
        """Return the same for the target's trees alone, in all the folds."""
        alone = self._trainings(self._request(_ALONE, Path()) | self._every_fold) if self.data.target else []
        return sum(estimates.core_seconds(spec, rate) for spec in alone)

    @cached_property
    def _source_takes_all_cores(self) -> bool:
        """Return whether the source is so long that the other cores would idle if the folds trained beside it."""
        has_cores_to_share = self.session.launcher is None and machine.thread_share(1) > 1
        if self.data.model or self.session.master.threads or not has_cores_to_share:
            return False
        return self._alone_seconds(1) < _SHORT_BESIDE_SOURCE * self._source_seconds(1)

    def _announce(self, start: Path | None) -> None:
        """Log the time that it will take. Until the source's model is there, cold runs stand in for the warm starts."""
        rate, first = machine.matrix_rate(), 0.0
        if start:
            plain = (each for each in self._candidates(self._effort_from(start)) if not each.taught)
            requests = [self._request(each, start) for each in plain]
        else:
            source = self._trainings(self._source())[0]
            first = self._source_seconds(rate)
            sizes = {key: getattr(source.recipe, key) for key in ("lstm_layers", "lstm_hidden", "arc_dim", "label_dim")}
            cold = Request(recipe_values=sizes, embedding=source.config.embedding.name)
            own = (self._own_request(each, self.effort) for each in self._candidates(self.effort))
            requests = [self._complete(Request(recipe=r.recipe, recipe_values=r.recipe_values) | cold) for r in own]
        costs = [estimates.core_seconds(self._trainings(each)[0], rate) + _OVERHEAD_SECONDS for each in requests]
        beside = self._alone_seconds(rate)

        workers, folds = self.session.master.workers, len(self._every_fold.fold)
        later = folds * sum(costs) + (folds + 1) * statistics.fmean(costs or [0])
        if self._source_takes_all_cores:
            seconds = first / _GAIN_BY_THREADS + beside / workers
        else:
            seconds = max(first, (first + beside) / workers)
        seconds += later / min(workers, max(1, folds))
        log.info("From the start, this takes about %s on this CPU with %d workers.", duration(seconds), workers)

    def _choice(self) -> Choice:
        (choice,) = choices(conditions_of(list(self.runs.values())))
        return choice

    @cached_property
    def _departures(self) -> dict[str, list[Departure]]:
        target = self.data.target
        return {each.name: departures(each.sentences, target.sentences) for each in self.data.sources if target}

    @property
    def _warnings(self) -> list[str]:
        return [
            f"{source} may be annotated otherwise: {departure.description}."
            for source, found in self._departures.items()
            for departure in found[:_MOST_WARNINGS]
        ]

    def compare(self) -> Summary:
        """Train every stage, fill the folder, and return what was found."""
        for warning in self._warnings:
            log.warning("Warning: %s", warning)
        start, source_runs, ways = self._first_stage()
        if not self.data.target:
            return self._hand_over(source_runs[0], start, None, None)
        ways |= self._warm_starts(start)
        winner = ways.get(self._choice().winner.scores[0].run.name)
        if winner is None:
            log.info("\n3 of 3: the source's model won, so there is nothing more to train.")
            return self._hand_over(source_runs[0], start, None, Finding(self._choice()))
        quarter = Request(small_size=max(1, len(self.data.target.sentences) // 4))
        fewer = self._request(_PLAIN, start) | self._every_fold | quarter
        requests = [self._final(winner, start), fewer]
        (final,), _ = self._launch("3 of 3: the winner on all the trees, and a warm start on fewer", requests)
        return self._hand_over(final, start, winner, Finding(self._choice()))

    def _first_stage(self) -> tuple[Path, list[Run], dict[str, Candidate]]:
        """Return the source's model, its runs if it is trained here, and the target's own runs by their names."""
        alone = self._request(_ALONE, Path()) | self._every_fold
        if self.data.model:
            if not unseen_by(self.data.model.folder, self.data.target.sentences if self.data.target else []):
                raise SettingsError(
                    f"{self.data.model_name} has trained on all your trees, so none is left to compare by. To go on "
                    "from an adapted folder, use --update."
                )
            start = source_models.own_copy(self.data.model, self.folder)
            self._announce(start)
            folds = self._trainings(self._request(_PLAIN, start) | self._every_fold)
            if any(target.part.seen_before for spec in folds for target in spec.targets):
                return start, [], {}  # it is scored on fewer trees, so the two could not be compared
            (own,) = self._launch("1 of 3: the target's trees alone", [alone])
            return start, [], {run.name: _ALONE for run in own}
        self._announce(None)
        planned = self.session.plan(self._source()).runs[0]
        source_models.take_from_cache(planned.directory, planned.point.given)
        runs, own = self._source_and_alone(alone)
        source_models.keep_for_other_targets(runs[0].path)
        return runs[0].path, runs, {run.name: _ALONE for run in own}

    def _source_and_alone(self, alone: Request) -> tuple[list[Run], list[Run]]:
        """Train the source's model and the target's trees alone, side by side or in turn. Return the runs of each."""
        source = self._source()
        if self._source_takes_all_cores:
            source |= Request(threads=machine.thread_share(1))
        if not self.data.target:
            return self._launch("The source's model", [source])[0], []
        if self._source_takes_all_cores:
            (runs,) = self._launch("1 of 3: the source's model", [source])
            (own,) = self._launch("And the target's trees alone", [alone])
        else:
            runs, own = self._launch("1 of 3: the source's model, and the target's trees alone", [source, alone])
        return runs, own

    def _warm_starts(self, start: Path) -> dict[str, Candidate]:
        """Train the candidates in the folds, and return the candidate of each run by its name."""
        candidates = self._candidates(self._effort_from(start))
        taught = [each for each in candidates if each.taught]
        for candidate in taught:  # check the text early, now that there is a tokeniser to read it with
            self._trainings(self._request(candidate, start, teacher=start))
        requests = {each: self._request(each, start) | self._every_fold for each in candidates if not each.taught}
        if taught:  # the plain warm start of each fold will teach
            requests[_PLAIN] |= _KEPT
        requests = self._promising(requests)
        found = dict(zip(requests, self._launch("2 of 3: warm starts, in every fold", list(requests.values()))))
        for candidate in taught:
            students = [
                self._request(candidate, start, teacher.path) | Request(fold=(fold,))
                for fold, teacher in enumerate(found[_PLAIN])
            ]
            found[candidate] = [run for (run,) in self._launch("And self-training", students)]
        return {run.name: candidate for candidate, runs in found.items() for run in runs}

    def _promising(self, requests: dict[Candidate, Request]) -> dict[Candidate, Request]:
        """Try the candidates in a few folds, and return those that may still win. The plain one always goes on."""
        if len(requests) < 2 or len(self._every_fold.fold) < _FIRST_FOLDS + _FOLDS_WORTH_SPARING:
            return requests
        trials = [request | Request(fold=tuple(range(_FIRST_FOLDS))) for request in requests.values()]
        found = self._launch(f"2 of 3: warm starts, in the first {_FIRST_FOLDS} folds", trials)
        assert self.data.target
        counts = [[run.sentences(self.data.target.name, "test") for run in runs] for runs in found]
        stopped = [each for each, is_hopeless in zip(requests, hopeless(counts)) if is_hopeless and each != _PLAIN]
        if stopped:
            log.info("Note: %d of these are so far behind that they go no further.", len(stopped))
        return {candidate: request for candidate, request in requests.items() if candidate not in stopped}

    def _final(self, winner: Candidate, start: Path) -> Request:
        """Return the request that trains the winner on all the trees. If it needs a teacher, that is trained now."""
        teacher = None
        if winner.taught:
            ((run,),) = self._launch("The final teacher", [self._request(_PLAIN, start) | _ALL_TREES | _KEPT])
            teacher = run.path
        return self._request(winner, start, teacher) | _ALL_TREES | _KEPT

    def _student(self, final: Run) -> Run | None:
        """Train a fast model on text that the final one labels, if the effort asks for that and the data allows it."""
        teacher = Description(final.path)
        reads_text = teacher.has_tokeniser and not teacher.vocabulary.tag_column
        if not (self.effort.distils and self.data.unlabelled and self.data.target and reads_text):
            return None
        request = self._complete(self.effort.student() | self._taught_by(final.path) | _ALL_TREES | _KEPT)
        ((student,),) = self._launch("A fast student, for large corpora", [request])
        return student

    def update(self) -> Summary:
        """Train the last winner on today's trees, fill the folder, and return the summary."""
        earlier = self.earlier
        assert earlier and earlier.start
        if earlier.way is None:
            log.info("Note: no way to use your trees has won here yet, so they are compared now.")
            return self.compare()
        start = self.folder / earlier.start
        self._require_same_source(earlier, start)
        log.info("The trees are in %s.", self.given.target)
        source_models.take_from_cache(start, overrides=None)
        winner = _PLAIN if earlier.way.taught and not self.data.unlabelled else earlier.way
        ((final,),) = self._launch("The last winner, on today's trees", [self._final(winner, start)])
        if final.name == earlier.run:
            log.info("Note: the trees have not changed since the last round, so neither has the model.")
            is_same_test = (earlier.test or {}).get("checksum") == (
                checksum_of(self.data.test) if self.data.test else None
            )
            if is_same_test and earlier.model.exists():
                return earlier
        return self._hand_over(final, start, winner, None, updated=earlier)

    def _require_same_source(self, earlier: Summary, start: Path) -> None:
        is_same = self.data.model is None or self.data.model.contents == start.name
        if record := record_in(start):
            known = {file.checksum for origin in record.origins.values() for file in origin.files.values()}
            is_same = is_same and all(source.checksums <= known for source in self.data.sources)
        if not is_same:
            raise SettingsError(
                f"An update keeps the last source, {', '.join(earlier.sources)}, as it was then. For another, or one "
                "that has changed, leave out --update."
            )

    def _hand_over(
        self, final: Run, start: Path, way: Candidate | None, finding: Finding | None, updated: Summary | None = None
    ) -> Summary:
        from treeshift.experiments.workflows.handing_over import HandOver  # it needs torch, which planning does not

        student = self._student(final)
        names = self.data.source_names
        blank = Summary(model=self.folder / MODEL, run="", sources=names, verdict="", warnings=[], commands=[])
        summary = replace(
            updated or blank,
            run=final.name,
            warnings=self._warnings,
            commands=self.commands,
            given=replace(self.given, sources=[each for each in self.given.sources if each != self.data.model_name]),
            start=f"{start.parent.name}/{start.name}",
            way=way,
            folder=str(self.folder.absolute()),
        )
        runs = [run for _, run in sorted(self.runs.items())]
        device = self.session.master.device if self.session.launcher is None else "auto"
        hand_over = HandOver(
            self.folder, self.data, final, student, start, finding, self.earlier, self._departures, runs, device
        )
        return hand_over.write(summary, is_update=updated is not None)
