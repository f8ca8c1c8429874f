"""`treeshift data similar`: source treebanks ranked by their similarity to a sample."""

from typing import Annotated

from typer import Argument

from treeshift.experiments.display import print_table
from treeshift.parser.errors import DataError


def similar(
    items: Annotated[
        list[str], Argument(metavar="ITEM", help="Your sample, and then the files or the pairing to rank.")
    ],
) -> None:
    """Rank possible source treebanks by how like your own text they are."""
    from treeshift.analysis.stats.similarity import rank
    from treeshift.experiments.config.overrides import is_override
    from treeshift.experiments.data.pairings import Pairings
    from treeshift.experiments.launch.sweeper import configs_of
    from treeshift.parser.inference.inputs import stream_unparsed

    paths = [item for item in items if not is_override(item)]
    overrides = [item for item in items if item not in paths]
    sources = {path: list(stream_unparsed(path)) for path in paths}
    target = sources.pop(paths[0]) if paths else None
    if overrides:
        config = configs_of(overrides)[0]
        pairing = Pairings(downloads=True).get(config)
        parts = {part.name: part.train for dataset in pairing.datasets.values() for part in dataset.parts if part.train}
        if target is None or config.domain:
            own = parts.pop(pairing.datasets["small"].name)
            target = target or own
        sources |= parts
    if not target or not sources:
        raise DataError("Give a sample of the target, and then candidate files or a pairing.")
    feature, ranking = rank(target, sources)
    print_table(
        ("source", "sentences", f"divergence of {feature} trigrams"),
        ((n, len(sources[n]), f"{d:.4f}") for n, d in ranking),
    )
    if overrides and ranking[0][0] not in paths and len(sources) > 1:
        print(f"To train without the target's trees: sampling_weight.favour={ranking[0][0]} mu=0.35")
