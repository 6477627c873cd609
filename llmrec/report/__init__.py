"""Reports of a grid: HTML, Markdown, LaTeX, CSV, BibTeX and figures."""

from llmrec.report.write import FORMATS, write_report

__all__ = ["FORMATS", "write_report"]
