"""``llmrec tui``: the terminal UI."""

import sys
from pathlib import Path

import typer

from llmrec.cli.options import Plugins, Workspace
from llmrec.errors import SpecError


def tui(out: Workspace = Path("llmrec-runs"), plugins: Plugins = None) -> None:
    """Open the guided lab in this terminal."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise SpecError("The UI needs a terminal. In a script, use `llmrec run` or `detect`.")
    from llmrec.tui.app import Lab

    lab = Lab(out, tuple(map(str, plugins or ())))
    lab.run()
    raise typer.Exit(lab.return_code or 0)
