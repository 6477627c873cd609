"""Prompt templates, and how other people's text enters them."""

import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from llmrec.errors import MethodError

#: What could end a quotation or spell a model's control token, and what stands in for it.
STAND_INS = {'"': "'", "\\": "/", "<": "(", ">": ")", "[": "(", "]": ")"}


class Prompt:
    """The shipped template of that name, or the user's own file in its place."""

    def __init__(self, name: str, own: str | None = None) -> None:
        self._file = (
            Path(own).expanduser() if own else files("llmrec") / "prompts" / f"{name}.jinja"
        )
        try:
            text = self._file.read_text(encoding="utf-8-sig")
            self._template = SandboxedEnvironment(undefined=StrictUndefined).from_string(text)
        except (OSError, ValueError, TemplateError) as error:
            raise self._faulty(error) from error
        self.hash = hashlib.sha256(text.encode()).hexdigest()[:16]

    def render(self, **variables: Any) -> str:
        try:
            return self._template.render(variables)
        except (TemplateError, TypeError) as error:
            raise self._faulty(f"{error}. It may use: {', '.join(variables)}") from error

    def _faulty(self, reason: object) -> MethodError:
        return MethodError(
            f"Cannot use the prompt {self._file}: {reason}. Give a Jinja template in UTF-8."
        )


def quoted(texts: pl.Series, most: int) -> pl.Series:
    """Each text on one line in quotes, cut to so many characters, with nothing that can escape."""
    plain = texts.str.normalize("NFKC").str.replace_all(r"[\s\p{C}]+", " ").str.strip_chars()
    return '"' + plain.str.slice(0, most).str.replace_many(STAND_INS) + '"'
