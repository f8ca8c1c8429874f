"""`python -m treeshift.experiments.reference PAGE`: write the reference's tables, from the commands and the schema."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.main import get_command

from treeshift.analysis.views.pages import Row, with_tables
from treeshift.conf.declarations import Setting, settings_of
from treeshift.conf.schema import Config, TreebankConfig
from treeshift.experiments.commands.app import app
from treeshift.parser.system.files import write_text


def _table_of(setting: Setting) -> str:
    section, dot, _ = setting.key.rpartition(".")
    if dot:
        return section if section.startswith(("recipe", "pairing")) else "groups"
    return "result" if setting.about.hashed else "operational"


def _command_rows(group: Any, prefix: str) -> Iterator[Row]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _command_rows(command, f"{prefix} {name}")
            continue
        yield {"Command": f"**`{prefix} {name}`**", "Argument": "", "Meaning": command.help}
        types = get_type_hints(command.callback)
        for parameter in command.params:
            yield {
                "Argument": _spelling(parameter, types[parameter.name]),
                "Meaning": parameter.help + _default(parameter),
            }


def _spelling(parameter: Any, kind: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}{'...' if parameter.nargs < 0 else ''}`"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    choices = [
        choice for member in (kind, *get_args(kind)) if get_origin(member) is Literal for choice in get_args(member)
    ]
    value = parameter.metavar or "/".join(choices)
    return f"`{names} {value}`" if value else f"`{names}`"


def _default(parameter: Any) -> str:
    if parameter.default is True:
        return " This is the default."
    return "" if parameter.default in (None, False) else f" The default is `{parameter.default}`."


def rows_of(table: str) -> list[Row]:
    """Return a row for each command, option or key of one table."""
    if table == "commands":
        return list(_command_rows(get_command(app), "treeshift"))
    if table == "treebank":
        settings = list(settings_of(TreebankConfig, "."))
    else:
        settings = [setting for setting in settings_of(Config) if _table_of(setting) == table]
    rows = []
    for setting in settings:
        default = ""  # a group's defaults are those of its YAML
        if table in ("result", "operational"):
            default = "unset" if setting.default is None else str(setting.default).lower()
        rows.append(
            {
                "Key": f"`{setting.key}`",
                "Default": default,
                "Must be": setting.wanted or "",
                "Meaning": setting.about.meaning,
            }
        )
    return rows


if __name__ == "__main__":
    page = Path(sys.argv[1])
    write_text(page, with_tables(page.read_text("utf-8"), rows_of))
