"""Reports of a grid: HTML, Markdown, LaTeX, CSV, BibTeX and figures."""
