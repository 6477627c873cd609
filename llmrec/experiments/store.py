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
        values = key, record, _digest(record, arrays), arrays
        self._run("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)", *values)

    def job(self, key: str) -> Outcome:
        ((record, digest, arrays),) = self._run(
            "SELECT record, digest, arrays FROM jobs WHERE key = ?", key
        )
        if digest != _digest(record, arrays):
            self._run("DELETE FROM jobs WHERE key = ?", key)
            raise OutputError(f"A result in {self.path} was damaged. Run again to recompute it.")
        return Outcome(json.loads(record), load(arrays))

    def save_cell(self, key: str, row: dict[str, Any], traceback: str = "") -> None:
        """A finished cell is never replaced; a failed one is, by its next attempt."""
        self._run(
            "INSERT INTO cells VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET ok = ?2, row = ?3, traceback = ?4 WHERE NOT ok",
            *(key, row["status"] == "ok", json.dumps(row), traceback),
        )

    def finished(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM cells WHERE ok")}

    def cells(self, keys: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The rows that exist among ``keys``, failed ones with their ``traceback``."""
        wanted = (
            "SELECT key, row, traceback FROM cells WHERE key IN (SELECT value FROM json_each(?))"
        )
        found = self._run(wanted, json.dumps(list(keys)))
        return {key: {**json.loads(row), "traceback": traceback} for key, row, traceback in found}

    def save_grid(self, grid: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO grids (grid) VALUES (?)", json.dumps(grid))

    def latest_grid(self) -> dict[str, Any] | None:
        found = self._run("SELECT grid FROM grids ORDER BY number DESC LIMIT 1")
        return json.loads(found[0][0]) if found else None


def _digest(record: str, arrays: bytes) -> str:
    return hashlib.sha256(record.encode() + arrays).hexdigest()


def _plain(value: Any) -> Any:
    """What a plug-in reports may be a NumPy or PyTorch number."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
