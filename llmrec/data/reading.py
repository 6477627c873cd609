"""The account of how a source was read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Reading:
    #: Every file that was opened. No command may overwrite one.
    files: tuple[Path, ...] = ()
