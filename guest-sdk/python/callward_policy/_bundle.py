"""Loads `policy.py` as the component is built, and with it all that it may need later.

A component is a snapshot of the interpreter. In the sandbox there are no files, so nothing can be
imported or read that was not put into memory here.
"""

import ast
import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import marshal
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

# The standard library imports these only when they are first used.
_LAZY_MODULES = [
    "_strptime",
    *(f"encodings.{name}" for name in ["ascii", "cp1252", "idna", "latin_1", "punycode", "unicode_escape"]),
    *(f"encodings.utf_{name}" for name in ["8_sig", "16", "16_be", "16_le", "32"]),
]

# `zoneinfo` finds a zone that is still in use without reading its file.
_zones: list[object] = []


class _Bundled(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """The modules that the policy's packages have not imported yet, compiled."""

    def __init__(self) -> None:
        self._modules: dict[str, tuple[Path, bytes]] = {}

    def add_package(self, name: str, folder: Path) -> None:
        for file in folder.rglob("*.py"):
            parts = file.relative_to(folder).with_suffix("").parts
            module = ".".join([name, *parts]).removesuffix(".__init__")
            if module not in sys.modules and "tests" not in parts:
                with contextlib.suppress(SyntaxError, ValueError):
                    code = compile(file.read_bytes(), file, "exec", dont_inherit=True)
                    self._modules[module] = (file, marshal.dumps(code))

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self._modules:
            return None
        file, _ = self._modules[fullname]
        return importlib.util.spec_from_loader(fullname, self, origin=str(file), is_package=file.stem == "__init__")

    def exec_module(self, module: ModuleType) -> None:
        _, code = self._modules[module.__name__]
        exec(marshal.loads(code), vars(module))


def load_policy() -> ModuleType:
    """Imports `policy.py`, from its own folder."""
    spec = importlib.util.find_spec("policy")
    if spec is None or spec.origin is None:
        raise RuntimeError("there is no policy.py")
    source = Path(spec.origin)
    os.chdir(source.parent)
    before = set(sys.modules)
    try:
        policy = importlib.import_module("policy")
    except ImportError as error:
        raise _explained(error) from error

    for name in _LAZY_MODULES + _imports_in(source):
        # An import that is meant to fail, or is never reached, is no mistake.
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    _bundle_packages(set(sys.modules) - before)
    _keep_zones()
    return policy


def _explained(error: ImportError) -> ImportError:
    stem = (error.name or "").replace(".", "/")
    if stem and any(any(Path(folder).glob(f"{stem}*.{kind}")) for folder in sys.path for kind in ("so", "pyd")):
        return ImportError(f"{error.name} is a native extension, and only pure Python packages run in the sandbox")
    return error


def _imports_in(source: Path) -> list[str]:
    """The modules that a file names, within its functions too."""
    names = []
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def _bundle_packages(imported: set[str]) -> None:
    bundled = _Bundled()
    for name in imported - set(sys.stdlib_module_names):
        if "." not in name:
            for folder in getattr(sys.modules[name], "__path__", []):
                bundled.add_package(name, Path(folder))
    sys.meta_path.insert(0, bundled)


def _keep_zones() -> None:
    if zoneinfo := sys.modules.get("zoneinfo"):
        names = zoneinfo.available_timezones()
        if not names:
            print("warning: there are no time zones to bundle. To have them: pip install tzdata", file=sys.stderr)
        _zones.extend(map(zoneinfo.ZoneInfo, names))
