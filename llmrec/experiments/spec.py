"""The description of a grid, as a TOML file or as arguments."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from llmrec.data.split import SplitKind
from llmrec.errors import SpecError, suggest
from llmrec.registry.declaration import LISTED

T = TypeVar("T")
#: One value, or a list of them.
Several = Annotated[list[T], LISTED]

#: What runs when no data and no method is asked for. Its settings trade a little accuracy for time.
DEMONSTRATION: dict[str, Any] = {
    "models": ["mf:lr=0.005,patience=20"],
    "threats": ["bandwagon:popular=1"],
    "defenses": ["apr", "pamacf", "pld:temperature=0.25", "radaboost"],
}
SHIPPED = Path(__file__).with_name("specs")
#: The keys of a data table that name files, relative to the spec.
FILE_KEYS = ("source", "items", "labels")


class Source(BaseModel):
    """One data set. Any other key is a reading option of ``llmrec.load``."""

    model_config = ConfigDict(frozen=True, extra="allow")

    source: Any
    #: Its name in the results.
    name: str | None = None


class Grid(BaseModel):
    """What is run in every combination."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: Several[Source] = Field([Source(source="synthetic")], min_length=1)
    models: Several[str] = Field(["mf"], min_length=1)
    threats: Several[str] = []
    defenses: Several[str] = []

    @field_validator("data", mode="before")
    @classmethod
    def _tables(cls, given: Any) -> list[Any]:
        several = given if isinstance(given, list | tuple) else [given]
        return [each if isinstance(each, dict | Source) else {"source": each} for each in several]


class Spec(Grid):
    format: Literal[1] = 1
    #: Several grids in one run. What a part leaves out, it takes from the spec.
    parts: list[Grid] = []
    #: For a model's name, the names of the defences that it is not run with.
    without: dict[str, Several[str]] = {}
    #: For a model's name, the names of the only defences that it is run with.
    only: dict[str, Several[str]] = {}
    #: The seeds for which a defence is fitted once more, to show what retraining alone changes.
    floors: Literal["all", "first"] = "all"
    #: A count, or the seeds themselves.
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field([0, 1, 2], min_length=1)
    #: auto: the last items for a model that needs order, and else at random.
    split: Literal["auto", SplitKind] = "auto"
    #: Trials of tuning on validation data for each fit.
    tune: int = Field(0, ge=0)
    #: PyTorch's results depend on its threads, so this is part of each cell's key.
    threads: int = Field(1, ge=1, le=1024)
    plugins: Several[Path] = []

    @property
    def grids(self) -> list[Grid]:
        return [
            self.model_copy(update={key: getattr(part, key) for key in part.model_fields_set})
            for part in self.parts
        ] or [self]

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, given: Any) -> Any:
        if isinstance(given, int) and not 1 <= given <= 10_000:
            raise ValueError("give a count from 1 to 10,000, or a list of seeds")
        return list(range(given)) if isinstance(given, int) else given

    @classmethod
    def of(cls, values: Mapping[str, Any], where: str = "The experiment") -> Spec:
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                raise SpecError(
                    f"{where} has no key {key!r}. {suggest(key, cls.model_fields)}"
                ) from None
            reason = problem["msg"].removeprefix("Value error, ")
            raise SpecError(f"{where} has a bad {key}: {reason}.") from None


def read_spec(path: Path) -> dict[str, Any]:
    """The checked keys of a spec file, or of a shipped spec by its name.

    Paths in it are relative to the file.
    """
    shipped = {each.stem: each for each in sorted(SHIPPED.glob("*.toml"))}
    path = path if path.is_file() else shipped.get(str(path), path)
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SpecError(
            f"Cannot read the spec {path}: {error.strerror}. Shipped specs: {', '.join(shipped)}."
        ) from error
    except ValueError as error:
        raise SpecError(
            f"{path} is not a TOML file in UTF-8: {error}. To run on a data file, use --data."
        ) from error
    spec = Spec.of(values, str(path))

    def located(name: Any) -> Any:
        """A bare word that is no file beside the spec is a data set's name."""
        if not isinstance(name, str):
            return name
        beside = path.parent / Path(name).expanduser()
        return str(beside) if beside.exists() or set(name) & set("./\\*") else name

    def anchored(grid: Grid, keys: dict[str, Any]) -> dict[str, Any]:
        tables = [source.model_dump(exclude_unset=True) for source in grid.data]
        data = [{k: located(v) if k in FILE_KEYS else v for k, v in t.items()} for t in tables]
        return keys | {"data": data} if grid is spec or "data" in keys else keys

    parts = [anchored(*each) for each in zip(spec.parts, values.get("parts", []), strict=True)]
    plugins = [path.parent / each for each in spec.plugins]
    return anchored(spec, values) | {"parts": parts, "plugins": plugins}
