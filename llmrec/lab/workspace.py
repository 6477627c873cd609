"""Folders of results: what was asked for in each, and where they are."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from llmrec.errors import OutputError
from llmrec.lab.requests import REQUESTS, Experiment, Request
from llmrec.output import MANIFEST, OutputFolder

REQUEST, SPEC = "request.json", "spec.toml"
FORMAT = 1
#: The file that each command writes last.
RESULTS = {
    "run": "results.csv",
    "detect": "summary.json",
    "redteam": "redteam.json",
    "certify": "certificate.json",
}
#: How far below the current folder past runs are looked for, and in how many folders at most.
DEPTH, FOLDERS = 3, 20_000


class Past(NamedTuple):
    folder: Path
    verb: str
    finished: bool
    modified: float


def save_request(request: Request, out: Path) -> None:
    saved = request.located().model_dump(mode="json", exclude_defaults=True, exclude={"plugins"})
    texts = {REQUEST: json.dumps({"format": FORMAT, "command": request.verb, **saved}, indent=2)}
    if isinstance(request, Experiment):
        texts[SPEC] = request.spec()
    folder = OutputFolder(out, texts)
    for name, text in texts.items():
        with folder.write(name) as draft:
            draft.write_text(text, encoding="utf-8")


def saved_request(folder: Path, plugins: tuple[str, ...] = ()) -> Request | None:
    """None for results from the command line. A folder never decides which scripts are run."""
    if not (file := folder / REQUEST).is_file():
        return None
    try:
        saved = json.loads(file.read_bytes())
        if saved.pop("format") > FORMAT:
            raise OutputError(f"{file} was written by a later llmrec. Upgrade to open it.")
        return REQUESTS[saved.pop("command")](**saved | {"plugins": plugins})
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise OutputError(f"{file} is damaged. Start the work afresh.") from error


def past(folder: Path) -> Past | None:
    """What the folder holds, if it holds results or the beginnings of some."""
    if not (folder / MANIFEST).is_file():
        return None
    for verb, name in RESULTS.items():
        if (file := folder / name).is_file():
            return Past(folder, verb, True, file.stat().st_mtime)
    try:
        request = saved_request(folder)
    except OutputError:
        return None
    verb = request.verb if request else "run" if (folder / "store.sqlite").is_file() else ""
    return Past(folder, verb, False, folder.stat().st_mtime) if verb else None


def past_runs(*roots: Path) -> list[Past]:
    """The latest first."""
    found = {}
    for root in roots:
        for _, (folder, inner, files) in zip(range(FOLDERS), os.walk(root), strict=False):
            deep = len(Path(folder).relative_to(root).parts) >= DEPTH
            inner[:] = [] if deep else [name for name in inner if not name.startswith(".")]
            if MANIFEST in files and (run := past(Path(folder))):
                found[run.folder.resolve()] = run
    return sorted(found.values(), key=lambda run: -run.modified)
