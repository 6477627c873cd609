"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", help="A script that registers methods. May be repeated."
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")]
Device = Annotated[
    str, typer.Option(metavar="NAME", help="cpu, cuda or cuda:N. auto uses a GPU if there is one.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Fits at a time. Default: one for each core.")
]
Allowed = Annotated[
    Path | None, typer.Option("--allow", metavar="FILE", help="A list of users never to flag.")
]
Named = Annotated[
    list[str] | None,
    typer.Option(
        "--data", metavar="DATA", help="A file, folder or set that tools may read. May be repeated."
    ),
]
Workspace = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Each result gets a folder in this one.")
]
