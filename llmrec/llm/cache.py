"""Answers on disk, each under a hash of the model, the kind of question and the text."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from llmrec.errors import OutputError
from llmrec.llm.backend import Backend
from llmrec.output import cache_folder

#: The number is that of the format. Another format is another file.
NAME = "answers-1.sqlite"
SCHEMA = """
CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS checks (key BLOB PRIMARY KEY, crc INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS speeds (backend BLOB PRIMARY KEY, tokens_per_second REAL NOT NULL);
"""


class Cache:
    """One back end's answers. No text is stored, only its hash."""

    def __init__(self, database: sqlite3.Connection, backend: Backend) -> None:
        self._database = database
        self._backend = hashlib.sha256(json.dumps(backend.identity).encode()).digest()

    def get(self, texts: Iterable[str]) -> dict[str, bytes]:
        """A damaged answer is left out, and so asked for again."""
        query = "SELECT value, crc FROM answers LEFT JOIN checks USING (key) WHERE key = ?"
        with self._database:
            self._database.execute("BEGIN")
            rows = (
                (text, self._database.execute(query, [self._key(text)]).fetchone())
                for text in texts
            )
            return {
                text: row[0] for text, row in rows if row and row[1] in (None, zlib.crc32(row[0]))
            }

    def put(self, texts: Sequence[str], values: Sequence[bytes], speed: float | None) -> None:
        """Save a batch whole or not at all, and the job's speed so far."""
        with self._database as database:
            for table, column in ("answers", values), ("checks", map(zlib.crc32, values)):
                rows = zip(map(self._key, texts), column, strict=True)
                database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)
            if speed:
                database.execute(
                    "INSERT OR REPLACE INTO speeds VALUES (?, ?)", (self._backend, speed)
                )

    def speed(self) -> float | None:
        """Tokens a second in the last job."""
        query = "SELECT max(tokens_per_second) FROM speeds WHERE backend = ?"
        found: float | None = self._database.execute(query, [self._backend]).fetchone()[0]
        return found

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(self._backend + text.encode()).digest()


@contextmanager
def opened(backend: Backend) -> Iterator[Cache]:
    path = cache_folder() / NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(path, error) from error
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            database.executescript(SCHEMA)
            yield Cache(database, backend)
    except sqlite3.Error as error:
        raise _unusable(path, error) from error


def _unusable(path: object, error: Exception) -> OutputError:
    return OutputError(
        f"Cannot use the cache {path}: {error}. Free some space, delete the file if it is "
        "damaged, or set LLMREC_CACHE to another folder."
    )
