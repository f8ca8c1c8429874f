"""`treeshift cache`: the size of the caches, and clearing them."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from treeshift.experiments.display import file_size, print_table


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete all that can be computed again. Downloaded treebanks are kept.")
    ] = False,
) -> None:
    """Show the size of the caches."""
    from treeshift.experiments.data.caches import cache_root
    from treeshift.parser.system.locks import locked

    def size(folder: Path) -> int:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    made = [*sorted(cache_root().glob("features/*/")), *cache_root().glob("sentences/")]
    made += [*cache_root().glob("tokenisers/"), *cache_root().glob("labels/"), *cache_root().glob("sources/")]
    rows = [(folder, file_size(size(folder))) for folder in (*made, *cache_root().glob("ud/"))]
    if clear:
        freed = sum(map(size, made))
        for folder in made:
            with locked(folder / ".lock"):
                shutil.rmtree(folder)
        print(f"Deleted {file_size(freed)}. Downloaded treebanks are kept.")
    elif rows:
        print_table(("cache", "size"), rows)
    else:
        print(f"{cache_root()} is empty.")
