"""Every choice about how a source is read and prepared. Importing this loads no Polars."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from llmrec.errors import DataError, suggest

Format = Literal[
    "csv", "json", "parquet", "arrow", "xlsx", "npz",
    "sequences", "adjacency", "netflix", "mind", "libfm",
]  # fmt: skip

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def absolute(source: str | os.PathLike[str]) -> str:
    """A path or a pattern as it is meant from any folder. A data set's name stays as it is."""
    path, name = Path(source).expanduser(), os.fspath(source)
    return str(path.absolute()) if os.path.lexists(path) or set(name) & set("./\\*") else name


def _column(holding: str) -> Any:
    return Field(None, description=f"The column of {holding}: its name, or its position from 1.")


class ReadOptions(BaseModel):
    """What is left unset is worked out from the source; where that is ambiguous, reading stops."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    items: Path | None = Field(None, description="A table of items: item, title and any others.")
    labels: Path | None = Field(None, description="A table of known cases: user, label (1 = fake).")
    fake_label: str | None = Field(None, description="The label that means fake, if it is not 1.")

    user_column: str | None = _column("user ids")
    item_column: str | None = _column("item ids")
    rating_column: str | None = _column("ratings")
    time_column: str | None = _column("times")
    count_column: str | None = _column("play counts or quantities")
    behavior_column: str | None = _column("event types, such as view or purchase")
    basket_column: str | None = _column("basket or order ids")
    label_column: str | None = _column("labels that mark fake users")
    ignore: tuple[str, ...] = Field((), description="Columns to leave unread.")

    format: Format | None = Field(None, description="The format of the events' files.")
    separator: str | None = Field(None, min_length=1, description="What separates the fields.")
    header: bool | None = Field(None, description="Whether the table has a row of column names.")
    encoding: str | None = Field(None, description="The encoding of text files, such as cp1251.")
    sheet: str | None = Field(None, description="The name of the workbook's sheet.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_format: str | None = Field(
        None, description="A strftime pattern, or the unit of numeric times: s, ms, us, ns, excel."
    )
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the 1st of February.")
    bad_rows: Literal["stop", "skip"] = Field(
        "stop", description="Stop at a row that cannot be read, or skip it and list it."
    )

    repeats: Literal["keep", "first", "last"] = Field(
        "keep", description="Which events to keep where a user meets an item more than once."
    )
    min_rating: float | None = Field(None, description="Keep events rated at least this.")
    sample_users: int | None = Field(None, ge=1, description="Keep this many random users.")
    sample_seed: int = Field(0, ge=0, description="The seed of the user sample.")
    k_core: int | None = Field(
        None, ge=1, description="Keep the users and items with at least this many partners."
    )

    @field_validator("separator")
    @classmethod
    def _spell_separator(cls, separator: str | None) -> str | None:
        if separator and set(separator) & set('"\r\n'):
            raise ValueError("a quote or a line break cannot separate fields")
        return separator and _SEPARATOR_WORDS.get(separator.lower(), separator)

    @field_validator("encoding")
    @classmethod
    def _know_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding} is unknown; try utf-8, utf-16 or cp1252") from None
        return encoding

    @field_validator("ignore", mode="before")
    @classmethod
    def _allow_one(cls, ignore: object) -> object:
        return (ignore,) if isinstance(ignore, str) else ignore

    @classmethod
    def checked(cls, options: Mapping[str, object]) -> Self:
        """Validate a user's options. A mistake is a ``DataError``."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                hint = suggest(name, cls.model_fields)
                raise DataError(f"There is no reading option {name}. {hint}") from None
            reason = first["msg"].removeprefix("Value error, ")
            raise DataError(f"{name} cannot be {first['input']!r}: {reason}.") from None

    def located(self) -> Self:
        """With paths that mean the same from any folder."""
        paths = {k: v.expanduser().absolute() for k, v in self if isinstance(v, Path)}
        return self.model_copy(update=paths)

    @property
    def columns(self) -> dict[str, str]:
        """The columns that were named, by role."""
        given = ((name, value) for name, value in self if name.endswith("_column") and value)
        return {name.removesuffix("_column"): value for name, value in given}
