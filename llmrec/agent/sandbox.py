"""What a tool call may read, write and load. A model chooses its arguments, so none is trusted."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from llmrec.data.named import NAMED
from llmrec.errors import DataError, RefusedError, suggest
from llmrec.lab.workspace import Past, past, past_runs
from llmrec.registry import syntax
from llmrec.registry.catalogue import Entry, Kind

#: The most files of a named folder that are offered by name.
LISTED = 30
#: The one setting of free text that names no file, model or server.
HARMLESS = {"domain"}


class Sandbox:
    """``named`` has the files, folders and data sets that the user named."""

    def __init__(self, named: Sequence[str], out: Path) -> None:
        self.out = out.expanduser().resolve()
        self._roots: list[Path] = []
        #: Short names for the data, each with its source.
        self.data: dict[str, str] = {}
        for each in named:
            if (path := Path(each).expanduser()).exists():
                self._roots.append(path.resolve())
                if not past(path):
                    self._offer(path.absolute())
            elif each.lower() in ("synthetic", *NAMED):
                self.data[each.lower()] = each.lower()
            else:
                raise DataError(f"There is no file, folder or data set {each}. Check --data.")
        if not self.data and not os.path.lexists("synthetic"):
            self.data["synthetic"] = "synthetic"

    def _offer(self, path: Path) -> None:
        short = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
        self.data[short if short and short not in self.data else str(path)] = str(path)
        if path.is_dir():
            files = sorted(each for each in path.glob("[!.]*") if each.is_file())
            self.data |= {f"{short}/{file.name}": str(file) for file in files[:LISTED]}

    def source(self, name: str) -> str:
        """What to give ``llmrec.load`` for a short name, or for a path among those named."""
        source = self.data.get(name, name)
        if source in self.data.values() and not Path(source).is_absolute():
            return source
        places = [Path(source), *(root.parent / source for root in self._roots)]
        for path in places + [root / source for root in self._roots]:
            if os.path.exists(path) and _within(path, self._roots):  # noqa: PTH110 - never raises
                return str(_sealed(path.absolute(), self._roots))
        raise RefusedError(f"{name!r} is no data that the user named. {suggest(name, self.data)}")

    def results(self) -> dict[str, Past]:
        """By name, the latest first."""
        found: dict[str, Past] = {}
        for run in past_runs(self.out, *self._roots):
            found[str(run.folder) if run.folder.name in found else run.folder.name] = run
        return found

    def result(self, name: str | None, verb: str | None = None) -> Past:
        """The result of that name or folder; by default, the latest of that command."""
        known = {key: run for key, run in self.results().items() if verb in (None, run.verb)}
        for key, run in known.items():
            if name in (None, key, str(run.folder)):
                _sealed(run.folder, [self.out, *self._roots])
                return run
        if not known:
            raise RefusedError(f"There is no result{f' of {verb}' * bool(verb)} yet.")
        raise RefusedError(f"There is no such result as {name!r}. {suggest(name or '', known)}")

    def writable(self, folder: Path) -> Path:
        return _sealed(folder, [self.out])


def _within(path: Path, roots: Iterable[Path]) -> bool:
    return any(Path(os.path.realpath(path)).is_relative_to(root) for root in roots)


def _sealed(path: Path, roots: Sequence[Path]) -> Path:
    """The path, unless it or a link under it leads out of the roots."""
    for each in (path, *filter(Path.is_symlink, path.rglob("*"))):
        if not _within(each, roots):
            raise RefusedError(f"{each} leads outside the folders that the user named.")
    return path


def check_method(text: str, kind: Kind, entries: Sequence[Entry]) -> None:
    """Refuse an unknown method, and any setting that could name a file, a model or a server."""
    known = {each["name"]: each for each in entries if each["kind"] == kind}
    for term in () if text.strip().lower() == "none" else syntax.parse(text):
        if term.name not in known:
            raise RefusedError(f"There is no {kind} {term.name!r}. {suggest(term.name, known)}")
        for setting in known[term.name]["settings"]:
            free = {"string", "value", "object"} & set(setting["allowed"].split())
            if free and setting["name"] in term.values.keys() - HARMLESS:
                raise RefusedError(
                    f"A tool call cannot set {term.name}'s {setting['name']}. Leave it out, or "
                    "ask the user to run the command."
                )
