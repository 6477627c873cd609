"""The papers that methods cite."""

import tomllib
from functools import cache
from pathlib import Path
from typing import TypedDict


class Paper(TypedDict):
    type: str
    authors: list[str]
    title: str
    venue: str
    year: int


@cache
def papers() -> dict[str, Paper]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def citation(key: str) -> str:
    """One line for a key of the bibliography. Anything else is a citation already."""
    if key not in papers():
        return key
    paper = papers()[key]
    authors = ", ".join(paper["authors"]).replace(", others", " et al")
    return f"{authors}. {paper['title']}. {paper['venue']}, {paper['year']}."
