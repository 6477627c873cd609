"""What a back end must do. Each is a small value that can be sent to a worker."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Answers(NamedTuple):
    #: One for each text: a vector as ``packed`` gives it, or a reply in UTF-8.
    values: list[bytes]
    #: The tokens that were read and written.
    tokens: int


@dataclass(frozen=True)
class Backend(ABC):
    """One kind of question, put to one model."""

    #: The most texts in a batch, and about the most tokens.
    batch: ClassVar[tuple[int, int]]

    @property
    @abstractmethod
    def identity(self) -> list[object]:
        """Whatever decides an answer, beside the text. Finding it must not load the model."""

    @abstractmethod
    def tokens(self, texts: Sequence[str]) -> list[int]:
        """About how many tokens each text will take, its answer included."""

    @abstractmethod
    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        """``opening`` begins every text of the job, so work on it may be kept between batches."""


def packed(vectors: ArrayLike) -> list[bytes]:
    return [row.tobytes() for row in np.asarray(vectors, "<f4")]
