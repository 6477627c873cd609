"""BibTeX entries for the methods of a grid."""

import re
from collections.abc import Iterable
from typing import Any

from llmrec.registry.bibliography import papers
from llmrec.report.escape import for_bibtex

SURVEY = "zhang2023robust"
VENUES = {"article": "journal", "inproceedings": "booktitle"}


def bibliography(methods: Iterable[dict[str, Any]]) -> str:
    """Each paper once. A plug-in's citation is free text, and becomes a note."""
    entries = {SURVEY: _paper(SURVEY)}
    for method in methods:
        if (paper := method["paper"]) in papers():
            entries[paper] = _paper(paper)
        elif paper:
            key = re.sub(r"[^\w-]", "-", method["name"], flags=re.ASCII)
            note = for_bibtex(method["citation"])
            entries.setdefault(paper, _entry("misc", key, {"key": for_bibtex(key), "note": note}))
    return "\n".join(entries.values())


def _paper(key: str) -> str:
    paper = papers()[key]
    fields = {
        "author": for_bibtex(" and ".join(paper["authors"])),
        "title": f"{{{for_bibtex(paper['title'])}}}",  # the braces keep its capitals
        VENUES.get(paper["type"], "howpublished"): for_bibtex(paper["venue"]),
        "year": str(paper["year"]),
    }
    return _entry(paper["type"], key, fields)


def _entry(kind: str, key: str, fields: dict[str, str]) -> str:
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{kind}{{{key},\n{lines}}}\n"
