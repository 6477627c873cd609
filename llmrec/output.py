"""Writing files without losing anything: whole or not at all, and never over another's file."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from llmrec.errors import OutputError

MANIFEST = ".llmrec.json"
MANIFEST_FORMAT = 1
Place = str | os.PathLike[str]


def cache_folder() -> Path:
    """Where downloaded data and language models' answers are kept."""
    import pooch

    return Path(os.environ.get("LLMREC_CACHE") or pooch.os_cache("llmrec"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft beside ``path``, which replaces it once the block has succeeded."""
    draft = path.with_name(f".{os.getpid()}.draft.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or choose another place; what was there before is unchanged."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


class OutputFolder:
    """A folder in which llmrec replaces only the files that it wrote itself.

    Their names are kept in a manifest. Creating the object claims ``names``, so a clash is found
    before any work is done.
    """

    def __init__(
        self, path: str | os.PathLike[str], names: Iterable[str], inputs: Iterable[Path] = ()
    ) -> None:
        self.path = Path(path)
        self.names = frozenset(names)
        # A concurrent run claims before it writes, so look in the opposite order.
        present = [name for name in sorted(self.names) if os.path.lexists(self.path / name)]
        ours = self._claimed()
        self._ours, self._inputs = ours, [file for file in inputs if file.exists()]
        for name in present:
            file = self.path / name
            if self._is_input(file):
                raise OutputError(f"{file} is an input of this command. Choose another output.")
            if name not in ours:
                raise OutputError(
                    f"{file} exists and llmrec did not write it. Move it, or choose another output."
                )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(
                f"Cannot make the folder {self.path}: {error.strerror}. Choose another output."
            ) from error
        if not self.names <= ours:
            self._record(ours | self.names)

    def _record(self, names: frozenset[str]) -> None:
        manifest = {"format": MANIFEST_FORMAT, "files": sorted(names)}
        with atomic(self.path / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest), encoding="utf-8")

    def _claimed(self) -> frozenset[str]:
        manifest = self.path / MANIFEST
        if not manifest.is_file():
            return frozenset()
        try:
            content = json.loads(manifest.read_bytes())
            if content["format"] > MANIFEST_FORMAT:
                raise OutputError(f"{self.path} was written by a later llmrec. Upgrade to use it.")
            return frozenset(content["files"])
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(f"{manifest} is damaged. Choose another output.") from error

    def _is_input(self, file: Path) -> bool:
        return file.exists() and any(file.samefile(each) for each in self._inputs)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of the files that an earlier command wrote, and that are not inputs."""
        gone = {
            name for name in self._ours.intersection(names) if not self._is_input(self.path / name)
        }
        for name in gone:
            (self.path / name).unlink(missing_ok=True)
        if released := gone - self.names:
            self._record(self._claimed() - released)

    @contextmanager
    def write(self, name: str) -> Iterator[Path]:
        """Yield a draft of the claimed file ``name``."""
        if name not in self.names:
            raise KeyError(f"{name} was not claimed")
        with atomic(self.path / name) as draft:
            yield draft
