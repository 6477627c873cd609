"""The METHOD syntax: ``name:key=value,key=value+name``."""

import re
import tomllib
from dataclasses import dataclass
from typing import Any

from llmrec.errors import MethodError

#: A quoted string, or any one character.
TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|.""", re.DOTALL)
FORM = "Write name or name:key=value,key=value."


@dataclass(frozen=True)
class Term:
    """One method, with each setting's value as it was written."""

    name: str
    values: dict[str, str]

    def __str__(self) -> str:
        settings = ",".join(f"{key}={value}" for key, value in self.values.items())
        return f"{self.name}:{settings}" if settings else self.name


def parse(text: str) -> list[Term]:
    terms = []
    for part in _split(text, "+"):
        name, colon, settings = (piece.strip() for piece in part.partition(":"))
        if not re.fullmatch(r"[\w-]+", name):
            raise MethodError(f"Cannot read the method {text!r}. {FORM}")
        values: dict[str, str] = {}
        for setting in _split(settings, ",") if colon else []:
            key, _, value = (piece.strip() for piece in setting.partition("="))
            if not key or not value:
                raise MethodError(f"{setting!r} in {text!r} is not key=value. {FORM}")
            if key in values:
                raise MethodError(f"{text!r} sets {key} twice. Keep one.")
            values[key] = value
        terms.append(Term(name.lower(), values))
    return terms


def split_words(text: str) -> list[str]:
    """The METHODs of a line, between which are spaces."""
    return [each for each in _split(text, " ") if each]


def elements(value: str) -> list[str] | None:
    """The elements of an array as they were written, or None for any other value."""
    if not (value.startswith("[") and value.endswith("]")):
        return None
    return [each for each in _split(value[1:-1], ",") if each]


def evaluate(value: str) -> Any:
    """Bare words stay text, and the setting's type converts them: ``007`` is a whole id."""
    if (items := elements(value)) is not None:
        return [evaluate(each) for each in items]
    if not value.startswith(('"', "'", "{")):
        return value
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        raise MethodError(f"{value} is not a TOML value: {error}.") from None


def _split(text: str, separator: str) -> list[str]:
    """Split outside quotes and brackets. The sign in ``1e+3`` separates nothing."""
    parts, depth = [""], 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not 0 <= depth < 16:
            break
        signs = separator == "+" and not text[token.end() :].lstrip()[:1].isalpha()
        if token[0] == separator and depth == 0 and not signs:
            parts.append("")
        else:
            parts[-1] += token[0]
    if depth:
        raise MethodError(f"The brackets in {text!r} do not match.")
    return [part.strip() for part in parts]
