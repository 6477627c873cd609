"""From a METHOD as the user wrote it to checked classes and settings."""

from __future__ import annotations

import hashlib
import importlib
import inspect
import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmrec.errors import MethodError, suggest
from llmrec.registry import syntax
from llmrec.registry.catalogue import Kind, builtin_entries, methods
from llmrec.registry.declaration import DECLARED, Method
from llmrec.registry.plugins import Script, load_plugins, script_of

NONE = "none"
MOST_SWEPT = 100_000


@dataclass(frozen=True)
class Part:
    """One method and the settings that were given for it."""

    method: type[Method]
    settings: Mapping[str, Any]

    def create(self) -> Any:
        """A fresh instance. Methods keep state, so each fit has its own."""
        return self.method(**self.settings)

    @property
    def identity(self) -> dict[str, Any]:
        """Whatever decides this method's results. A plug-in's source is part of it."""
        about, config = self.method.about, self.method.configure(self.settings)
        identity = {"name": about.name, "version": about.version, **self.method.files(config)}
        if about.name not in builtin_entries():
            identity["source"] = _source_hash(self.method)
        return {**identity, "settings": config.model_dump(mode="json")}

    def __reduce__(self) -> tuple[Any, ...]:
        """A script's classes travel as its text."""
        if script := script_of(self.method.__module__):
            return _from_script, (script, self.method.about.name, self.settings)
        return Part, (self.method, self.settings)


@dataclass(frozen=True)
class Choice:
    """A METHOD: its text, and its parts from left to right. ``none`` has no part."""

    text: str
    parts: tuple[Part, ...] = ()

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def identity(self) -> list[dict[str, Any]]:
        return [part.identity for part in self.parts]

    @property
    def baseline(self) -> str | None:
        """The model of the first defence that brings its own network."""
        return next(filter(None, (part.method.about.baseline for part in self.parts)), None)


def find(name: str, kind: Kind) -> type[Method]:
    if name in builtin_entries():
        importlib.import_module(builtin_entries()[name]["module"])
    elif name not in DECLARED:
        load_plugins()
    if name not in DECLARED:
        known = (entry["name"] for entry in methods() if entry["kind"] == kind)
        raise MethodError(f"There is no {kind} {name!r}. {suggest(name, known)}")
    if (actual := DECLARED[name].kind) != kind:
        raise MethodError(f"{name} is a {actual}, not a {kind}. Give it as --{actual} {name}.")
    return DECLARED[name]


def sweep(text: str, kind: Kind) -> list[Choice]:
    """The choices that a METHOD stands for: an array where one value belongs is a sweep."""
    if text.strip().lower() == NONE and kind != "model":
        return [Choice(NONE)]
    terms = syntax.parse(text)
    if len(terms) > 1 and kind != "defense":
        raise MethodError(f"Only defences compose with '+'. Give each {kind} of {text!r} apart.")
    choices, options = [], [_options(term, find(term.name, kind)) for term in terms]
    if (size := math.prod(len(values) for own in options for values in own)) > MOST_SWEPT:
        raise MethodError(
            f"The sweep has {size:,} settings, and the limit is {MOST_SWEPT:,}. Split it."
        )
    for swept in itertools.product(*map(_variants, terms, options)):
        label = text if list(swept) == terms else "+".join(map(str, swept))
        choices.append(Choice(label, tuple(_part(term, kind) for term in swept)))
    return choices


def choose(text: str, kind: Kind) -> Choice:
    """The one choice that a METHOD stands for."""
    first, *others = sweep(text, kind)
    if others:
        raise MethodError(f"{text!r} is a sweep, which only `run` takes. Give one value.")
    return first


def _part(term: syntax.Term, kind: Kind) -> Part:
    method = find(term.name, kind)
    settings = {key: syntax.evaluate(value) for key, value in term.values.items()}
    return Part(method, method.configure(settings).model_dump(exclude_unset=True))


def _options(term: syntax.Term, method: type[Method]) -> list[list[str]]:
    """The values of each of the term's settings."""
    options = []
    for key, value in term.values.items():
        items = syntax.elements(value)
        if items and key in _array_settings(method) and syntax.elements(items[0]) is None:
            items = None
        options.append(items or [value])
    return options


def _variants(term: syntax.Term, options: list[list[str]]) -> Iterator[syntax.Term]:
    for values in itertools.product(*options):
        yield syntax.Term(term.name, dict(zip(term.values, values, strict=True)))


def _array_settings(method: type[Method]) -> set[str]:
    fields = method.Config.model_json_schema().get("properties", {})
    return {
        key
        for key, field in fields.items()
        if any(each.get("type") == "array" for each in field.get("anyOf", [field]))
    }


def _source_hash(method: type[Method]) -> str:
    """Of the method's whole file; or, in a notebook, of the text of its functions."""
    texts: list[str] = []
    for holder in (inspect.getmodule(method), *vars(method).values()):
        with suppress(OSError, TypeError):
            texts.append(inspect.getsource(holder))  # type: ignore[arg-type]
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def _from_script(script: Script, name: str, settings: Mapping[str, Any]) -> Part:
    script.load()
    return Part(DECLARED[name], settings)
