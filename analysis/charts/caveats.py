"""What a reader must be told beside a figure or a table."""

from collections.abc import Iterable, Sequence

from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.record import Hardware

SYNTHETIC = "SYNTHETIC data from a toy grammar: draw no conclusions."


def caveats(conditions: Sequence[Condition]) -> list[str]:
    """Return caption notes on these conditions' data and input, such as stand-in treebanks or gold tags."""
    notes: dict[str, None] = {}
    for condition in conditions:
        used = {condition["treebank"], *(dataset.name for dataset in condition.record.data.values())}
        for name, origin in condition.record.origins.items():
            if name in used or condition["folds"]:
                if origin.synthetic:
                    notes[SYNTHETIC] = None
                if origin.labelled_by:
                    notes[f"The trees of {name} are model-labelled."] = None
                if origin.stand_in:
                    notes[f"{name} is a stand-in: {origin.stand_in}."] = None
        if condition["init"]:
            notes["A warm start begins from a trained model, whose data is not counted here."] = None
    if any(score.target.seen_before for condition in conditions for score in condition.scores):
        notes["Dev and test sentences that a warm start or a teacher had trained on are not scored."] = None
    embeddings = {(condition["embedding"], condition.record.settings.embedding.tags) for condition in conditions}
    for column, found in split_by(sorted(embeddings, key=str), lambda pair: pair[1]).items():
        if column and len(found) == len(embeddings):
            notes[f"Gold {column.upper()} tags were input."] = None
        elif column:
            notes[f"Gold {column.upper()} tags were input to: {'; '.join(name for name, _ in found)}."] = None
    if collapsed := len({score.run.name for condition in conditions for score in condition.collapsed()}):
        notes[f"{collapsed} collapsed {'run is' if collapsed == 1 else 'runs are'} included."] = None
    return list(notes)


def timing_caveats(conditions: Iterable[Condition]) -> list[str]:
    """Return a note if the runs were timed on different machines or in different precisions."""

    def label(hardware: Hardware, precision: str) -> str:
        if hardware.device != "cpu":
            return f"{hardware.device}, {precision}"
        name = " ".join(filter(None, (hardware.processor, hardware.instructions)))
        return f"{name}, {precision}" + ("" if hardware.threads == 1 else f", {hardware.threads} threads")

    kinds = {label(s.record.hardware, s.columns["precision"]) for condition in conditions for s in condition.scores}
    return [f"Timed on different hardware, so compare loosely: {'; '.join(sorted(kinds))}."] if len(kinds) > 1 else []


def repeats(conditions: Iterable[Condition]) -> str:
    """Return what the runs of these conditions differ in: "seeds", "folds", both, or nothing."""
    conditions = list(conditions)
    kinds = (
        kind for kind in ("seed", "fold") if any(len({getattr(s, kind) for s in c.scores}) > 1 for c in conditions)
    )
    return " and ".join(f"{kind}s" for kind in kinds)


def run_counts(conditions: Iterable[Condition], unit: str = "point") -> str:
    """Return a caption note on the number of runs in each point or cell."""
    conditions = list(conditions)
    counts = {len(condition.scores) for condition in conditions}
    if max(counts, default=1) == 1:
        return f"One run per {unit}"
    return f"{min(counts)}{f' to {max(counts)}' if len(counts) > 1 else ''} runs per {unit}, over {repeats(conditions)}"
