"""The code of a user's own components: its source, its digest, and importing exactly that source.

A run's identity covers the digest. A launch reads the source once and hands it to its jobs, so a job that waits in a
queue runs the code that was digested, whatever has happened to the files since.
"""

import ast
import hashlib
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, resolve_name, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

from treeshift.parser.errors import SettingsError

_NOT_CODE = ("ctx", "kind", "type_comment")  # fields of a syntax tree


class ModuleSource(NamedTuple):
    """The source of one module."""

    path: str
    text: str


Sources = dict[str, ModuleSource]  # by module name
_current: Sources = {}  # what each of the user's modules is imported from in this process


class _Loader(SourceLoader):
    """A loader of source that is in memory. It reads no bytecode, which can be stale after a quick edit."""

    def __init__(self, source: ModuleSource) -> None:
        self.source = source

    def get_filename(self, fullname: str) -> str:
        return self.source.path

    def get_data(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def get_source(self, fullname: str) -> str:
        return self.source.text

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.source.text, self.source.path)


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        source = _current.get(fullname)
        return spec_from_file_location(fullname, source.path, loader=_Loader(source)) if source else None


_FINDER = _Finder()


def activate(sources: Mapping[str, ModuleSource]) -> bool:
    """Make imports of these modules use the given source, and return whether that replaces an earlier version."""
    if sources and _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    changed = any(_current.get(name, source) != source for name, source in sources.items())
    if changed:
        for name in _current:
            sys.modules.pop(name, None)
        _current.clear()
    _current.update(sources)
    return changed


def sources_of(module: str) -> Sources:
    """Read a module from disk, with those that it imports from its own package and from the user's project."""
    importlib.invalidate_caches()
    package = module.partition(".")[0]
    sources: Sources = {}
    visited: set[str] = set()
    waiting = list(_with_parents(module))
    while waiting:
        name = waiting.pop()
        if name in visited or name.partition(".")[0] == "treeshift":
            continue
        visited.add(name)
        spec = _find(name)
        path = spec.origin if spec else None
        if not (spec and path and path.endswith(".py")) or (_is_library(path) and name.partition(".")[0] != package):
            continue
        sources[name] = ModuleSource(path, decode_source(Path(path).read_bytes()))
        waiting += _imports(_tree(sources[name]), spec.parent or "")
    return sources


def project_sources(module: str) -> Sources:
    """Read a module as `sources_of` does. The current folder is searched last, and stays on the path if need be."""
    if not (sources := sources_of(module)) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
        return sources_of(module)
    return sources


def is_installed(module: str) -> bool:
    """Return whether a module belongs to Python or to an installed package, and not to the user's project."""
    spec = _find(module.partition(".")[0])
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any(place in ("built-in", "frozen") or _is_library(place) for place in places if place)


def digest_of(sources: Mapping[str, ModuleSource]) -> str:
    """Return a digest of some modules that ignores comments, docstrings, layout and the version of Python."""
    described = [(name, _syntax(source)) for name, source in sorted(sources.items())]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:12]


def _with_parents(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[:count]) for count in range(1, len(parts) + 1))


def _find(name: str) -> ModuleSpec | None:
    """Find a module on disk without importing it or its package."""
    parent, locations = name.rpartition(".")[0], None
    if parent:
        package = _find(parent)
        try:
            locations = list(package.submodule_search_locations or ()) if package else []
        except KeyError:  # a nested namespace package looks for its parent among the imported modules
            locations = [str(Path(each, *parent.split("."))) for each in sys.path]
        if not locations:
            return None
    finders = (finder for finder in sys.meta_path if finder is not _FINDER)
    try:
        return next(filter(None, (finder.find_spec(name, locations) for finder in finders)), None)
    except (ImportError, KeyError, ValueError):
        return None


@cache
def _library_folders() -> list[Path]:
    places = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(place).resolve() for place in places]


def _is_library(path: str) -> bool:
    real = Path(path).resolve()
    return "site-packages" in real.parts or any(map(real.is_relative_to, _library_folders()))


@lru_cache(maxsize=256)
def _tree(source: ModuleSource) -> ast.Module:
    try:
        return ast.parse(source.text, source.path)
    except SyntaxError as error:
        raise SettingsError(f"{source.path}, line {error.lineno}: {error.msg}.") from None


def _imports(tree: ast.Module, package: str) -> Iterable[str]:
    """Yield every name that an import statement may refer to as a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _with_parents(alias.name)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from _with_parents(base)
            yield from (f"{base}.{alias.name}" for alias in node.names)


@lru_cache(maxsize=256)
def _syntax(source: ModuleSource) -> str:
    return repr(_plain(_tree(source)))


def _plain(node: Any) -> Any:
    """Return a syntax tree as nested lists. Empty fields are left out, since new versions of Python add some."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _plain(value)) for name, value in ast.iter_fields(node) if name not in _NOT_CODE)
    return [type(node).__name__, *((name, value) for name, value in fields if value not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
