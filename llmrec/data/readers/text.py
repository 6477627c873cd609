"""Text files, compressed or not, in blocks of whole lines."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from llmrec.data.readers import limits
from llmrec.errors import DataError

BLOCK = 8 * 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile)


def plain_name(path: Path) -> str:
    """The file's name in lower case, without the suffix of its compression."""
    return re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        try:
            if suffix != ".zip":
                yield stack.enter_context(COMPRESSORS.get(suffix, open)(path, "rb"))
                return
            yield _only_member(path, stack)
        except DAMAGE as error:
            raise damaged(path, error) from error
        except OSError as error:
            raise DataError(
                f"Cannot read {path}: {error.strerror or error}. Check who may read it."
            ) from error


def _only_member(path: Path, stack: ExitStack) -> IO[bytes]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
        if len(names) == 1:
            return stack.enter_context(archive.open(names[0]))
    except (RuntimeError, ValueError) as error:  # a password, an unknown method or a bad name
        raise DataError(f"Cannot unpack {path}: {error}. Unpack it yourself.") from error
    raise DataError(f"{path} holds {len(names)} files. Unpack it and name the folder.")


def damaged(where: object, error: BaseException) -> DataError:
    reason = str(error).partition("\n")[0]
    return DataError(f"{where} is cut off or damaged ({reason}). Export or download it again.")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> "TextFile":
        if encoding:
            return cls(path, encoding)
        start = bytearray()
        with open_bytes(path) as file:
            try:
                while len(start) < BLOCK and (more := file.read(4096)):
                    start += more
                while not start[-4:].isascii() and (more := file.read(4)):  # end between characters
                    start += more
            except DAMAGE as error:
                raise damaged(f"{path}, after line {start.count(10):,},", error) from error
        # A chunk of one byte turns off the guessing by language: the first that decodes wins.
        match = charset_normalizer.from_bytes(
            start, steps=1, chunk_size=1, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise DataError(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252. "
                "Name its encoding with --encoding, or save it as CSV in UTF-8."
            )
        return cls(path, match.encoding)

    def blocks(self, size: int | None = None) -> Iterator[tuple[int, str]]:
        """Each block with the number of its first line. Every line ends in a line feed."""
        line = 1
        with open_bytes(self.path) as file, io.TextIOWrapper(file, self.encoding) as stream:
            try:
                while text := stream.read(size or BLOCK):
                    rest = stream.readline(limits.LINE_CHARACTERS + 1)
                    following = line + text.count("\n") + 1
                    where, remedy = f"{self.path}, line {following - 1:,},", "Check its format."
                    limits.check(where, len(rest), limits.LINE_CHARACTERS, "characters", remedy)
                    if rest or not text.endswith("\n"):
                        text += rest.removesuffix("\n") + "\n"
                    yield line, text.removeprefix("\ufeff") if line == 1 else text
                    line = following
            except UnicodeError as error:
                raise DataError(
                    f"{self.path}, from line {line:,} on, is not all {self.encoding} text. "
                    "Name its encoding, for example with --encoding cp1252."
                ) from error
            except DAMAGE as error:
                raise damaged(f"{self.path}, after line {line:,},", error) from error

    def head(self) -> list[str]:
        """The first lines, enough to tell the layout by."""
        _, text = next(self.blocks(2**17), (1, ""))
        if not text.strip():
            raise DataError(f"{self.path} is empty. Export it again.")
        if text.count("\0") > len(text) / 10:
            raise DataError(
                f"{self.path} is not text, or is UTF-16 without a byte-order mark. "
                "Save it as CSV in UTF-8, or pass --encoding utf-16-le."
            )
        return text.split("\n")[:-1][:300]
