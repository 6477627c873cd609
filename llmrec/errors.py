"""Mistakes that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class LlmrecError(Exception):
    """Base class. The command line prints the message and exits with status 2."""


class DataError(LlmrecError, ValueError):
    """Data cannot be read, or cannot serve the request."""


class MethodError(LlmrecError, ValueError):
    """A method is unknown, or its settings are wrong."""


class IncompatibleError(MethodError):
    """A method needs something that the data or the model does not offer."""


class SpecError(LlmrecError, ValueError):
    """The description of an experiment is wrong."""


class OutputError(LlmrecError):
    """A stored file cannot be written or opened safely."""


class TrainingError(LlmrecError):
    """Training produced a loss or a score that is not finite."""


class ModelError(LlmrecError):
    """A language model cannot be loaded or reached, or cannot do what was asked."""


class BudgetError(LlmrecError):
    """A job needs more tokens than it may spend."""


class RefusedError(LlmrecError):
    """A tool call is malformed, or asks for what the user has not allowed."""


class WorkError(LlmrecError):
    """Work in another process was cancelled, or ended in a way that no one foresaw."""


class MissingExtraError(LlmrecError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return f'{feature} needs the "{extra}" extra. In the clone, run: pip install ".[{extra}]"'


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices nearest to a mistyped word, or else all of them."""
    known = sorted(choices)
    near = get_close_matches(word.lower(), known)
    if near:
        return f"Did you mean {' or '.join(near)}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
