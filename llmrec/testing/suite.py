"""Which checks a method gets, and running them."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from llmrec.defenses.base import Detector
from llmrec.errors import LlmrecError, MethodError
from llmrec.registry import syntax
from llmrec.registry.catalogue import builtin_entries
from llmrec.registry.catalogue import methods as catalogue
from llmrec.registry.choice import choose
from llmrec.registry.declaration import DECLARED
from llmrec.registry.index import describe
from llmrec.registry.plugins import Script, load_plugins, script_of
from llmrec.testing import defenses, lists, threats
from llmrec.testing.trial import ContractError, NotOfferedError, Trial, require
from llmrec.training.resources import pinned

Check = Callable[[Trial], None]
Plugins = Iterable[str | os.PathLike[str]]
CONTRACTS: dict[str, tuple[Check, ...]] = {
    "model": lists.CONTRACT,
    "threat": threats.CONTRACT,
    "defense": defenses.DEFENSE,
    "detector": defenses.DETECTOR,
}


@dataclass(frozen=True, eq=False)
class Case:
    """One check of one method."""

    trial: Trial
    check: Check

    def __str__(self) -> str:
        return f"{self.trial.choice.text}-{self.check.__name__}"

    def run(self) -> str | None:
        """Raise ``ContractError`` if it fails. Give the reason if it does not apply."""
        try:
            with pinned(1):
                self.check(self.trial)
        except NotOfferedError as reason:
            return str(reason)
        except ContractError:
            raise
        except Exception as error:
            fault = str(error) if isinstance(error, LlmrecError) else repr(error)
            raise ContractError(fault) from error
        return None


def settings_round_trip(trial: Trial) -> None:
    """Settings travel as JSON: to workers, into the store's keys and into saved models."""
    method, config = trial.part.method, trial.part.create().config
    json.dumps(describe(method))
    again = method.configure(json.loads(config.model_dump_json()))
    require(again == config, "the settings are not the same after a trip through JSON")


def cases(*methods: str, plugins: Plugins = ()) -> list[Case]:
    """The checks of each METHOD; with none named, of every method that the scripts declare."""
    scripts = list(plugins)
    entries = catalogue(plugins=scripts)
    modules = {Script.read(script).module for script in scripts}
    texts = methods or [entry["name"] for entry in entries if entry["module"] in modules]
    if not texts:
        raise MethodError("There is no method to check. Name one, or a script that uses @register.")
    found = []
    for text in texts:
        first, *others = syntax.parse(text)
        if others:
            raise MethodError(f"Contracts hold for one method. Give each part of {text!r} apart.")
        kind = catalogue(first.name)[0]["kind"]
        trial = Trial(choose(text, kind))
        contract = CONTRACTS["detector" if issubclass(trial.part.method, Detector) else kind]
        found += [Case(trial, each) for each in (settings_round_trip, *contract)]
    return found


def check(*methods: str, plugins: Plugins = ()) -> None:
    """Run all of ``cases``, and raise one ``ContractError`` that lists the failures."""
    failures = []
    for case in cases(*methods, plugins=plugins):
        try:
            case.run()
        except ContractError as error:
            failures.append(f"{case}: {error}")
    require(not failures, "\n".join(failures))


@contextmanager
def isolated() -> Iterator[None]:
    """Forget the methods that are declared within the block, so that no other test sees them."""
    load_plugins()
    before = {*DECLARED, *builtin_entries()}
    try:
        yield
    finally:
        for name in DECLARED.keys() - before:
            if script_of(module := DECLARED.pop(name).__module__):
                del sys.modules[module]
