"""``llmrec.recommend``: lists from a saved model."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from llmrec.errors import DataError, OutputError
from llmrec.output import OutputFolder, Place
from llmrec.serving.folder import load_model, model_files

WRITERS: dict[str, Callable[[pl.DataFrame, Path], Any]] = {
    ".csv": pl.DataFrame.write_csv,
    ".tsv": partial(pl.DataFrame.write_csv, separator="\t"),
    ".jsonl": pl.DataFrame.write_ndjson,
    ".parquet": pl.DataFrame.write_parquet,
}


def recommend(
    folder: Place,
    users: str | int | Iterable[str | int] | None = None,
    k: int = 10,
    *,
    out: Place | None = None,
    plugins: Iterable[Place] = (),
) -> pl.DataFrame:
    """``load_model(folder).recommend(users, k)``, also written to ``out`` if that is given."""
    served = load_model(folder, plugins=plugins)
    write = None if out is None else list_writer(Path(out), model_files(folder))
    lists = served.recommend(users, k)
    if write:
        write(lists)
    return lists


def list_writer(out: Path, inputs: Iterable[Path]) -> Callable[[pl.DataFrame], None]:
    """Claim ``out`` before the work, and give the function that writes it."""
    if out.suffix.lower() not in WRITERS:
        raise OutputError(f"Cannot write lists to {out}. End its name in {', '.join(WRITERS)}.")
    folder = OutputFolder(out.parent, [out.name], inputs)

    def write(lists: pl.DataFrame) -> None:
        with folder.write(out.name) as draft:
            WRITERS[out.suffix.lower()](lists, draft)

    return write


def read_users(path: Path) -> list[str]:
    """The lines of a .txt file or a pipe, or the ``user`` column of any other table."""
    from llmrec.data.readers import read_columns  # slow to import, and seldom needed

    if path.suffix.lower() not in ("", ".txt"):
        return read_columns(path, ("user",))["user"].to_list()
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise DataError(f"Cannot read {path}: {error}. Give a file of ids in UTF-8.") from error
    if not (ids := [line for line in lines if line.strip()]):
        raise DataError(f"{path} is empty. Put a user's id on each line.")
    return ids
