"""`treeshift init`: a project folder to start from."""

import shlex
import sysconfig
from pathlib import Path
from typing import Annotated

from typer import Argument

from treeshift.parser.errors import SettingsError

_TEMPLATE = Path(__file__).parents[1] / "project_template"
_RENAMED = {"gitignore": ".gitignore"}  # under its own name, it would act on treeshift's repository


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder, which is made if need be.")],
) -> None:
    """Write a project with an experiment, an example of each plug-in, figures and a Makefile."""
    sources = [path for path in sorted(_TEMPLATE.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    files = {
        folder / path.relative_to(_TEMPLATE).with_name(_RENAMED.get(path.name, path.name)): path for path in sources
    }
    kept = [path for path in files if path.name in ("README.md", ".gitignore") and path.exists()]
    if taken := [path for path in files if path.exists() and path not in kept]:
        raise SettingsError(f"{taken[0]} exists, so nothing was written. Choose another folder.")
    scripts = sysconfig.get_path("scripts").replace("$", "$$").replace("#", "\\#")
    for path in (path for path in files if path not in kept):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path].read_text("utf-8").replace("@BIN@", scripts), "utf-8")
    print("".join(f"Kept your {path}.\n" for path in kept), end="")
    print(f"Wrote a project. To try it on synthetic data: cd {shlex.quote(str(folder))} && make sweep figures")
    print(f"Your own treebanks go into {folder / 'conf' / 'pairing' / 'mine.yaml'}.")
