"""`python -m treeshift.experiments.config.reference PAGE`: write the tables of keys from the schema."""

import sys
from pathlib import Path

from treeshift.analysis.views.pages import Row, with_tables
from treeshift.experiments.config.schema import Config, TreebankConfig
from treeshift.experiments.config.setting import Setting, settings_of
from treeshift.parser.files import write_text


def _table_of(setting: Setting) -> str:
    section, dot, _ = setting.key.rpartition(".")
    if dot:
        return section if section.startswith(("recipe", "pairing")) else "groups"
    return "result" if setting.about.hashed else "operational"


def rows_of(table: str) -> list[Row]:
    """Return a row for each key of one table."""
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
