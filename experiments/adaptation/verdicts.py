"""The sentences in which `adapt` reports a round's scores."""

import shlex
from pathlib import Path
from typing import Any

from treeshift.analysis.charts.names import readable
from treeshift.experiments.adaptation.data import Data
from treeshift.experiments.adaptation.folder import MODEL, STUDENT, RoundRecord, Student, Summary

UNSCORED = "There are no trees of the target, so this source-only model could not be scored on it."


def _with_interval(interval: tuple[float, float]) -> str:
    return f"(95% interval {interval[0]:.1f} to {interval[1]:.1f})"


def verdict(summary: Summary, data: Data, source_las: float | None, folder: Path) -> str:
    """Return a paragraph with the score, the gain, and where the model is."""
    sentences = [_own_score(summary, data, source_las), _test_score(summary.test), _disagreement(summary)]
    sentences += [_change(summary.rounds[-1]), f"The model is in {folder / MODEL}.", _student(summary.student, folder)]
    return " ".join(filter(None, sentences))


def _student(student: Student | None, folder: Path) -> str | None:
    if student is None:
        return None
    place = f"For large corpora, {folder / STUDENT} has a faster, distilled model"
    if student.test:
        return f"{place}, with {student.test['las']:.1f} LAS on your test trees."
    return f"{place}. Expect it to be less accurate; --test shows by how much."


def _own_score(summary: Summary, data: Data, source_las: float | None) -> str:
    last, target = summary.rounds[-1], data.target.name if data.target else ""
    if last.is_update:
        trained = f"Your parser has now learned from {last.trees:,} trees of {target}, by the method chosen before."
        if summary.test or summary.las is None:
            return trained
        before = f"With {summary.sentences:,} trees it had {summary.las:.1f} LAS."
        return f"{trained} {before} Without --test, it has no new score."
    if summary.las is None or summary.interval is None:
        return "Without trees of the target, this is the source's model." if summary.test else UNSCORED
    score = f"Your parser scores {summary.las:.1f} LAS on {target} {_with_interval(summary.interval)}"
    is_worse = source_las is not None and summary.las < source_las
    if source_las is not None:
        source = "for the source's model" if data.model else "without your trees"
        score += f", {'against' if is_worse else 'up from'} {source_las:.1f} {source}"
    gold = "gold words and tags" if data.model and data.model.vocabulary.tag_column else "gold words"
    sentences = [f"{score}.", f"That is by cross-validation over {summary.sentences:,} of your trees, from {gold}."]
    if summary.gain and summary.baseline:
        gain, low, high = summary.gain
        sentences.append(
            f"Against the strongest other baseline ({readable(summary.baseline)}), the difference is {gain:+.1f} "
            f"(95% interval {low:+.1f} to {high:+.1f})."
        )
    if is_worse and data.model:
        sentences.append("So adapting has not helped, and you may as well use the source's model.")
    return " ".join(sentences)


def _test_score(test: dict[str, Any] | None) -> str | None:
    if not test:
        return None
    score = f"On your {test['trees']:,} test trees it scores {test['las']:.1f} LAS from gold words"
    score += f" {_with_interval(test['interval'])}"
    if test["raw"]:
        score += f", {test['raw']['las']:.1f} from running text, and {test['lines']['las']:.1f} from a sentence a line"
    return f"{score}."


def _disagreement(summary: Summary) -> str | None:
    """Return a remark if the test score lies outside the cross-validated interval of the same trees."""
    if not (summary.test and summary.interval) or summary.rounds[-1].is_update:
        return None
    (low, high), las = summary.interval, summary.test["las"]
    if low <= las <= high:
        return None
    return (
        f"The test score is {'below' if las < low else 'above'} the cross-validated interval. The test trees may "
        "differ from your other trees in their text or their annotation; for text like theirs, rely on the test score."
    )


def _change(last: RoundRecord) -> str | None:
    if last.change is None:
        return None
    gain, low, high = last.change
    if low > 0:
        meaning = "a significant gain"
    elif high < 0:
        meaning = "a significant loss"
    else:
        meaning = "not significant on this test set"
    return (
        f"The change since round {last.round - 1} is {gain:+.1f} (95% interval {low:+.1f} to {high:+.1f}), which is "
        f"{meaning}. The interval leaves out the variance between seeds."
    )


def card_scores(summary: Summary) -> str:
    """Return what the model's card says of its scores."""
    sentences = []
    if summary.las is not None and summary.interval is not None:
        trained = "Each fold's model trained on most of those sentences, and this model on all."
        if summary.rounds[-1].is_update:
            trained = f"That was in an earlier round. This model has trained on {summary.rounds[-1].trees:,} sentences."
        low, high = summary.interval
        sentences.append(
            f"LAS {summary.las:.2f} (95% interval {low:.2f} to {high:.2f}), from gold words, by cross-validation over "
            f"{summary.sentences:,} sentences. {trained}"
        )
    if test := _test_score(summary.test):
        sentences.append(test.replace("On your", "On"))
    return " ".join(sentences) or UNSCORED


def student_card_scores(student: Student) -> str:
    """Return what a student's card says of its scores."""
    score = _test_score(student.test)
    return score.replace("On your", "On") if score else "It has trained on all the trees, so it has no score."


def next_steps(summary: Summary, folder: Path, outlook: str | None) -> list[tuple[str, str]]:
    """Return what to do next, each with its command."""
    model, output = shlex.quote(str(folder / MODEL)), shlex.quote(str(folder))
    more = "Annotate more. This chooses sentences from your text, and parses them for you to correct."
    steps = [
        ("Parse your texts.", f"treeshift parse {model} FILES -o parsed/"),
        ("Look through the possible annotation errors below, and correct those that are real.", ""),
        (" ".join(filter(None, (more, outlook))), f"treeshift select {model} TEXT -n 100 -o next.conllu"),
        ("When your trees have grown or changed, train again. That is quick.", f"treeshift adapt -o {output} --update"),
    ]
    if not summary.test:
        steps.append(("Set some trees aside and name them with --test, to see whether each round helps.", ""))
    return steps
