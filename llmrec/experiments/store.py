"""The result store: one SQLite file, in which each write is a transaction."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.numpy import load, save

from llmrec.errors import OutputError
from llmrec.experiments.outcome import Outcome

NAME = "store.sqlite"
FORMAT = 1
#: A cell's key is its first arm's, and then this if it has no retrained arm.
NO_FLOOR = "-no-floor"
SEAL = b', "digest": "'
TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS jobs (key TEXT PRIMARY KEY, record TEXT, digest TEXT, arrays BLOB);
    CREATE TABLE IF NOT EXISTS cells (key TEXT PRIMARY KEY, ok INTEGER, row TEXT, traceback TEXT);
    CREATE TABLE IF NOT EXISTS grids (number INTEGER PRIMARY KEY, grid TEXT UNIQUE);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Store:
    """Finished jobs and cells by key, and the grids that asked for them.

    With no path it is temporary. Several processes may share one file.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        with self._guarded():
            self._db = sqlite3.connect(path or "", timeout=600, isolation_level=None)
            self._db.create_function("sound", 1, _sound, deterministic=True)
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found == 0:
                self._db.executescript(TABLES)
        if found > FORMAT:
            self._db.close()
            raise OutputError(
                f"{path} is of format {found}, from a later llmrec. Upgrade to open it."
            )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OutputError(
                f"Cannot use {self.path or 'the temporary store'}: {error}. Finished cells are "
                "kept: free some space or mend the permissions, and run the same command again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise OutputError(
                f"{self.path} is damaged: {error}. Move it away to start afresh."
            ) from error

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._guarded():
            return self._db.execute(statement, values).fetchall()

    def jobs(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM jobs")}

    def save_job(self, key: str, outcome: Outcome) -> None:
        record, arrays = json.dumps(outcome.record, default=_plain), save(outcome.arrays)
        values = key, record, _digest(record.encode() + arrays), arrays
        self._run("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)", *values)

    def job(self, key: str) -> Outcome:
        ((record, digest, arrays),) = self._run(
            "SELECT CAST(record AS BLOB), digest, arrays FROM jobs WHERE key = ?", key
        )
        if digest != _digest(record + arrays):
            self._run("DELETE FROM jobs WHERE key = ?", key)
            raise self._damaged()
        return Outcome(json.loads(record), load(arrays))

    def save_cell(self, key: str, row: dict[str, Any], traceback: str = "") -> None:
        """A finished cell is never replaced; a failed or damaged one is, by its next attempt."""
        self._run(
            "INSERT INTO cells VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET ok = ?2, row = ?3, traceback = ?4 "
            "WHERE NOT (ok AND sound(CAST(row AS BLOB)))",
            *(key, row["status"] == "ok", _sealed(row), traceback),
        )

    def finished(self) -> set[str]:
        query = "SELECT key FROM cells WHERE ok AND sound(CAST(row AS BLOB))"
        return {key for (key,) in self._run(query)}

    def cells(self, keys: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The rows that exist among ``keys``, failed ones with their ``traceback``."""
        wanted = (
            "SELECT key, CAST(row AS BLOB), traceback FROM cells "
            "WHERE key IN (SELECT value FROM json_each(?))"
        )
        found = self._run(wanted, json.dumps(list(keys)))
        return {key: {**self._opened(row), "traceback": traceback} for key, row, traceback in found}

    def save_grid(self, grid: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO grids (grid) VALUES (?)", _sealed(grid))

    def latest_grid(self) -> dict[str, Any] | None:
        found = self._run("SELECT CAST(grid AS BLOB) FROM grids ORDER BY number DESC LIMIT 1")
        return self._opened(found[0][0]) if found else None

    def _opened(self, text: bytes) -> dict[str, Any]:
        if not _sound(text):
            raise self._damaged()
        return {key: value for key, value in json.loads(text).items() if key != "digest"}

    def _damaged(self) -> OutputError:
        return OutputError(f"A result in {self.path} was damaged. Run again to recompute it.")


def _sealed(content: dict[str, Any]) -> str:
    """JSON whose last key is a digest of the text before it. SQLite itself checks no content."""
    body = json.dumps(content)[:-1]
    return f'{body}{SEAL.decode()}{_digest(body.encode())}"}}'


def _sound(text: bytes) -> bool:
    """The digest is optional."""
    body, seal, rest = text.rpartition(SEAL)
    try:
        return (
            rest == f'{_digest(body)}"}}'.encode() if seal else isinstance(json.loads(text), dict)
        )
    except ValueError:
        return False


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _plain(value: Any) -> Any:
    """What a plug-in reports may be a NumPy or PyTorch number."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
