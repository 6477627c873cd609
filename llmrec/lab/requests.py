"""The four kinds of long work, as values that a form or a tool call fills in.

Their fields are arguments of the functions of the same names, with the same defaults.
"""

from __future__ import annotations

import hashlib
import re
import shlex
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from llmrec.data.options import ReadOptions, absolute
from llmrec.errors import SpecError
from llmrec.experiments.spec import DEMONSTRATION

Methods: TypeAlias = tuple[str, ...]
_OPPOSITES = {"header": "--no-header", "day_first": "--month-first"}
_SINGULAR = {"models", "threats", "defenses", "plugins"}
_PATHS = {"allow", "weights", "test", "names"}


def flags(arguments: dict[str, Any]) -> list[str]:
    """Keyword arguments as the command line takes them."""
    words = []
    for name, value in arguments.items():
        flag = "--" + (name[:-1] if name in _SINGULAR else name).replace("_", "-")
        if isinstance(value, bool):
            words.append(flag if value else _OPPOSITES[name])
        else:
            for each in value if isinstance(value, list) else [value]:
                words += [flag, str(each)]
    return words


class Request(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    #: The command, and the function.
    verb: ClassVar[str]
    data: str
    read: ReadOptions = ReadOptions()
    plugins: tuple[str, ...] = ()

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].replace("Input should", "it should")
            raise SpecError(f"{first['loc'][-1]} cannot be {first['input']!r}: {reason}.") from None

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that differ from the function's defaults."""
        given = self.model_dump(mode="json", exclude_defaults=True)
        read = given.pop("read", {})
        return {**given, **read}

    def located(self) -> Self:
        """With paths that mean the same from any folder."""
        paths = {k: absolute(v) for k, v in self if v and k in {"data", *_PATHS}}
        plugins = tuple(map(absolute, self.plugins))
        return self.model_copy(update={**paths, "plugins": plugins, "read": self.read.located()})

    def folder(self, workspace: Path) -> Path:
        """The same request gets the same folder, and so resumes."""
        name = re.sub(r"[^\w-]+", "-", Path(self.data).name.partition(".")[0])[:24].strip("-")
        digest = hashlib.sha256(self.located().model_dump_json().encode()).hexdigest()[:6]
        return workspace / f"{self.verb}-{name}-{digest}"

    def command(self, out: Path) -> str:
        given = self.arguments
        data = re.sub("^-", "./-", given.pop("data"))
        words = ["llmrec", self.verb, *["--data"] * (self.verb == "run"), data]
        return shlex.join([*words, *flags({**given, "out": out})])


class Experiment(Request):
    verb = "run"
    models: Methods = Field((), description="The recommenders to test. Default: mf.")
    threats: Methods = Field((), description="Attacks or noise, such as bandwagon or misclick.")
    defenses: Methods = Field((), description="Defences to compare with none, such as apr or pld.")
    seeds: int = Field(3, ge=1, le=10_000, description="Repeats with other random choices.")
    split: Literal["auto", "random", "last", "basket", "time"] = Field(
        "auto", description="What is held out: random events, each user's last, or the latest."
    )
    tune: int = Field(0, ge=0, description="Trials of tuning on validation data for each fit.")
    workers: int | None = Field(
        None, ge=1, description="Fits at a time. Default: one for each core."
    )

    @classmethod
    def demonstration(cls, plugins: tuple[str, ...] = ()) -> Self:
        return cls(data="synthetic", plugins=plugins, **DEMONSTRATION)

    def spec(self) -> str:
        """The text of a file for ``llmrec run``."""
        own = self.located()
        keys = own.model_dump(mode="json", exclude_defaults=True, exclude={"workers"})
        keys["data"] = [{"source": own.data, **keys.pop("read", {})}]
        return tomli_w.dumps({"format": 1, **keys})


class Audit(Request):
    verb = "detect"
    method: str = Field("auto", description="The detector.")
    allow: str | None = Field(None, description="A file of users who are never flagged.")
    impact: str | None = Field(
        None, description="A model, such as mf, to measure what each campaign bought."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The random seed.")


class RedTeam(Request):
    verb = "redteam"
    model: str | None = Field(None, description="The recommender to attack. Default: mf.")
    defenses: Methods = Field((), description="Defences to attack too, such as apr.")
    threats: Methods = Field((), description="Only these attacks. Default: all that suit the data.")
    target: str | None = Field(None, description="The item to push. Default: a random one.")
    band: Literal["tail", "low", "middle", "high", "head"] = Field(
        "tail", description="How popular that random item is."
    )
    k: int = Field(50, ge=1, le=50, description="The length of the lists.")
    share: float = Field(0.05, gt=0, le=1, description="Broken when this share of users sees it.")
    max_size: float = Field(0.2, gt=0, le=1, description="The most fakes, as a share of the users.")
    trials: int = Field(12, ge=0, description="Variants of the best attacks to try.")
    seeds: int = Field(3, ge=1, description="Fresh seeds to report on.")
    minutes: float = Field(9, ge=0, description="The time allowed in all.")


class Certify(Request):
    verb = "certify"
    defense: str = Field(
        "none", description="none or robust-fm, against changed features; pore, against fake users."
    )
    model: str | None = Field(None, description="Default: fm; with pore, user-knn.")
    budget: int = Field(3, ge=0, le=100, description="The most changes; with pore, fake users.")
    mutable: tuple[str, ...] = Field((), description="Fields that an attacker can change.")
    method: Literal["exact", "greedy", "bound"] = Field("exact", description="How to decide.")
    target: str | None = Field(None, description="If the data is no log: the column to predict.")
    weights: str | None = Field(None, description="A model to certify, as libFM saves one.")
    test: str | None = Field(None, description="A file of instances. Default: some are held out.")
    names: str | None = Field(None, description="A file that names libFM features.")
    seed: int = Field(0, ge=0, lt=2**32, description="The random seed.")


REQUESTS: dict[str, type[Request]] = {each.verb: each for each in Request.__subclasses__()}
