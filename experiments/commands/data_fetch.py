"""`treeshift data fetch`: downloading treebanks."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from treeshift.experiments.display import print_table
from treeshift.parser.errors import SettingsError


def fetch(
    words: Annotated[
        list[str] | None,
        Argument(metavar="WORD", help="Names of treebanks, or settings such as pairing=isdt_twittiro."),
    ] = None,
) -> None:
    """Download treebanks, and show where they are. The word `fetch` can be left out."""
    from treeshift.conf.schema import TreebankConfig
    from treeshift.experiments.config.overrides import is_override
    from treeshift.experiments.data.caches import data_root
    from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
    from treeshift.experiments.data.pairings import Pairings
    from treeshift.experiments.data.texts import Allowed
    from treeshift.experiments.data.treebanks import Library
    from treeshift.experiments.launch.sweeper import configs_of

    names = [word for word in words or () if not is_override(word)]
    if unknown := [name for name in names if name not in CATALOGUE and not name.startswith("UD_")]:
        raise SettingsError(
            f"There is no treebank {unknown[0]!r}; there are {', '.join(CATALOGUE)}, "
            "and names like UD_Italian-VIT. For a file, use `data check`."
        )
    configs = configs_of([word for word in words or () if is_override(word)])
    library, pairings = Library(data_root(configs[0].data_dir), downloads=True), Pairings(downloads=True)
    origins = {
        name: library.treebank(TreebankConfig(ud=name), name, Allowed(skip_bad=configs[0].skip_bad)).origin
        for name in names
    }
    for config in () if names else configs:
        origins |= {
            name: origin
            for dataset in pairings.get(config).datasets.values()
            for name, origin in dataset.origins.items()
        }
    rows = [
        (
            name,
            f"UD {origin.release}" if origin.release else origin.stand_in and f"stand-in: {origin.stand_in}",
            *(origin.files[split].sentences if split in origin.files else None for split in (*SPLITS, "all")),
            CATALOGUE[name].licence if name in CATALOGUE else None,
            Path(str(next(iter(origin.files.values())).path)).parent,
        )
        for name, origin in origins.items()
    ]
    print_table(("treebank", "release", *SPLITS, "unsplit", "licence", "folder"), rows)
