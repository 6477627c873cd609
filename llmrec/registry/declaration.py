"""How a method declares itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from llmrec.errors import MethodError, suggest
from llmrec.registry.catalogue import DATA_NEEDS, MODEL_NEEDS, NETWORKS, Kind, builtin_entries

Fidelity: TypeAlias = Literal["checked", "reconstructed", "original"]
T = TypeVar("T")
#: Takes one value for a list of one.
LISTED = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
#: A setting that takes one value, or an array of them.
Several = Annotated[tuple[T, ...], LISTED]


class MethodConfig(BaseModel):
    """A method's settings. Give each field bounds and a description."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


@dataclass(frozen=True)
class Search:
    """Where tuning looks for a setting: ``rate: Annotated[float, Search(1e-4, 1e-2)] = 1e-3``."""

    low: float
    high: float
    log: bool = True


@dataclass(frozen=True)
class Declaration:
    name: str
    family: str
    fidelity: Fidelity
    needs: frozenset[str]
    paper: str | None
    baseline: str | None
    version: int


class Method:
    """A named idea with typed settings. The first line of its docstring is its summary."""

    kind: ClassVar[Kind]
    about: ClassVar[Declaration]

    class Config(MethodConfig):
        pass

    config: Any

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.config = self.configure(settings)

    @classmethod
    def implied_needs(cls) -> frozenset[str]:
        """What the class's own code needs, whether or not it says so."""
        return frozenset()

    @classmethod
    def files(cls, config: Any) -> dict[str, str]:
        """A hash of each file that decides its results under these settings, such as a prompt."""
        return {}

    @classmethod
    def configure(cls, settings: Mapping[str, Any]) -> MethodConfig:
        try:
            return cls.Config(**settings)
        except ValidationError as error:
            raise MethodError(cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        name = cls.about.name if hasattr(cls, "about") else cls.__name__
        problem = error.errors()[0]
        if not problem["loc"]:
            return f"{name}: {problem['msg'].removeprefix('Value error, ')}"
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            return f"{name} has no setting {key!r}. {suggest(key, cls.Config.model_fields)}"
        if problem["type"] == "missing":
            return f"{name} needs the setting {key!r}: write {name}:{key}=VALUE."
        reason = problem["msg"].replace("Input should", "it should").removeprefix("Value error, ")
        given = f"{key}={problem['input']}"
        return f"{name}: {given} is not allowed: {reason}. See `llmrec methods {name}`."


#: The methods whose modules have been imported, by name.
DECLARED: dict[str, type[Method]] = {}

M = TypeVar("M", bound=Method)


def register(
    name: str,
    *,
    family: str = "plug-in",
    fidelity: Fidelity = "original",
    needs: Iterable[str] = (),
    paper: str | None = None,
    baseline: str | None = None,
    version: int = 1,
) -> Callable[[type[M]], type[M]]:
    """Enter a model, threat or defence in the catalogue.

    ``needs`` names what the data or the model must offer. ``paper`` is a key of the bibliography,
    or a citation in full. ``baseline`` is the model of a defence that brings its own network.
    Raise ``version`` when the same settings give other results, so that stored ones are not reused.
    """
    wanted = frozenset(needs)
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name == "none":
        raise MethodError(f"{name!r} cannot name a method. Use lower-case letters, digits and '-'.")
    if fidelity not in get_args(Fidelity):
        raise MethodError(f"{name}: unknown fidelity. {suggest(fidelity, get_args(Fidelity))}")
    for need in sorted(wanted - {*DATA_NEEDS, *MODEL_NEEDS}):
        hint = suggest(need, [*DATA_NEEDS, *MODEL_NEEDS])
        raise MethodError(f"{name} needs {need!r}, which nothing offers. {hint}")

    def declare(method: type[M]) -> type[M]:
        if not issubclass(method, Method) or not hasattr(method, "kind"):
            raise MethodError(f"{name} must subclass Model, Threat, Defense or Detector.")
        owner = DECLARED[name].__module__ if name in DECLARED else method.__module__
        if name in builtin_entries():
            owner = builtin_entries()[name]["module"]
        if owner != method.__module__:
            raise MethodError(f"The name {name!r} is taken by {owner}. Choose another.")
        implied = method.implied_needs()
        needed = wanted | (implied if wanted.isdisjoint(NETWORKS) else implied - {"losses"})
        method.about = Declaration(name, family, fidelity, needed, paper, baseline, version)
        DECLARED[name] = method
        return method

    return declare
