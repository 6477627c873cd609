"""Reports of a grid: HTML, Markdown, LaTeX, CSV, BibTeX and figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llmrec.report.write import FORMATS, write_report

__all__ = ["FORMATS", "write_report"]


def __getattr__(name: str) -> Any:
    """Showing a document must not load what draws and writes one."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.write"), name)
