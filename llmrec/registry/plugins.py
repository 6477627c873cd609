"""Methods from outside: installed packages' entry points, and scripts."""

import hashlib
import linecache
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import decode_source
from os import PathLike
from pathlib import Path
from types import ModuleType

from llmrec.errors import MethodError
from llmrec.registry.catalogue import Entry, builtin_entries

ENTRY_POINTS = "llmrec.methods"


@dataclass(frozen=True)
class Script:
    """A plug-in file, held as text so that it can travel to a worker on another machine."""

    path: str
    text: str

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Script":
        try:
            return cls(str(Path(path).resolve()), decode_source(Path(path).read_bytes()))
        except (OSError, ValueError, SyntaxError) as error:
            raise MethodError(f"Cannot read the plug-in {path}: {error}") from error

    @property
    def module(self) -> str:
        place = hashlib.sha256(self.path.encode()).hexdigest()[:8]
        return f"plugin_{Path(self.path).stem}_{place}".replace(".", "_")

    def load(self) -> None:
        """Run the script, unless this process has already run this very text."""
        if script_of(self.module) == self:
            return
        module = sys.modules[self.module] = ModuleType(self.module)
        module.__file__ = self.path
        linecache.cache[self.path] = (len(self.text), None, self.text.splitlines(True), self.path)
        try:
            exec(compile(self.text, self.path, "exec"), vars(module))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.path]
            where = self.path + "".join(lines[-1:])
            raise MethodError(f"The plug-in {where} failed: {error!r}") from error
        vars(module)["__script__"] = self


def script_of(module: str) -> Script | None:
    """The script that a loaded module came from, if any."""
    return getattr(sys.modules.get(module), "__script__", None)


@cache
def _load_installed() -> None:
    for point in entry_points(group=ENTRY_POINTS):
        try:
            point.load()
        except Exception as error:
            raise MethodError(
                f"The installed plug-in {point.value} failed: {error!r}. Mend or uninstall it."
            ) from error


def load_plugins(files: Iterable[str | PathLike[str]] = ()) -> None:
    _load_installed()
    for file in files:
        Script.read(file).load()


def outside_entries(files: Iterable[str | PathLike[str]] = ()) -> list[Entry]:
    """Catalogue entries of the methods that are not built in."""
    load_plugins(files)
    if "llmrec.registry.declaration" not in sys.modules:  # nothing has been declared
        return []
    from llmrec.registry.declaration import DECLARED
    from llmrec.registry.index import describe

    return [describe(each) for name, each in DECLARED.items() if name not in builtin_entries()]
