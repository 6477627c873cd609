"""Finding the files that a path means, and what each of them holds."""

import glob
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from llmrec.data.readers.formats import SUFFIXES
from llmrec.data.readers.published import declaration
from llmrec.data.readers.table import listed
from llmrec.data.readers.text import open_bytes, plain_name
from llmrec.errors import DataError

_DATA_SUFFIXES = {*SUFFIXES, ".csv", ".tsv", ".tab", ".txt", ".dat", ".data"}


@dataclass(frozen=True)
class Files:
    name: str
    events: list[Path]
    side: dict[str, list[Path]] = field(default_factory=dict)
    unread: list[Path] = field(default_factory=list)


def find_files(source: Path) -> Files | None:
    """A file or a pattern is events alone; a folder brings its side tables. None if absent."""
    if source.is_dir():
        return _in_folder(source)
    if source.is_file():
        return Files(source.name[: len(Path(plain_name(source)).stem)], [source])
    if source.exists():
        raise DataError(f"{source} is a pipe or a device. Save the data to a file first.")
    matches = map(Path, glob.glob(str(source), recursive=True))  # noqa: PTH207 - may be absolute
    if files := sorted(filter(Path.is_file, matches), key=_natural):
        return Files(files[0].resolve().parent.name, files)
    return None


def _natural(path: Path) -> list[str]:
    """Sorts part-2 before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _data_files(folder: Path) -> list[Path]:
    """The folder's own files, and those of its subfolders if none of its own holds events."""
    try:
        entries = [each for each in folder.iterdir() if not each.name.startswith((".", "_", "~$"))]
    except OSError as error:
        raise DataError(
            f"Cannot open {folder}: {error.strerror}. Check who may read it."
        ) from error
    holds = {
        path: declaration(path).holds
        for path in entries
        if path.is_file()
        and (declaration(path).holds or Path(plain_name(path)).suffix in _DATA_SUFFIXES)
    }
    files = list(holds)
    if not {"", "events", "split"} & set(holds.values()):
        inner = (each for each in entries if each.is_dir() and not each.is_symlink())
        files += [file for each in inner for file in _data_files(each)]
    return sorted(files, key=_natural)


def _in_folder(folder: Path) -> Files:
    kinds: dict[str, list[Path]] = defaultdict(list)
    for path in _data_files(folder):
        kinds[declaration(path).holds].append(path)
    named, splits, unknown = (kinds.pop(kind, []) for kind in ("events", "split", ""))
    kinds.pop("unused", None)
    splits.sort(key=lambda path: ("train" not in path.name, "test" in path.name))
    events = named or splits or unknown
    if not events:
        raise DataError(f"{folder} has no file of events. Name the file itself.")
    unread = [path for path in splits + unknown if path not in events]
    rivals = [p for p in unknown if p in unread and _opening(p) == _opening(events[0])]
    if rivals or len({_family(path) for path in events}) > 1:
        raise DataError(
            f"{folder} has several files that could be the events: "
            f"{listed(path.name for path in events + rivals)}. "
            f"Name one, or match its parts with a pattern such as '{folder / 'part-*.csv'}'."
        )
    return Files(folder.resolve().name, events, dict(kinds), unread)


def _family(path: Path) -> tuple[str, str]:
    """The parts of one table share a declaration and a suffix."""
    return declaration(path).pattern, Path(plain_name(path)).suffix


def _opening(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.readline(1000).strip()
