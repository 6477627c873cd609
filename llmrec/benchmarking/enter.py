"""``llmrec.benchmark``: enter defences in the standard benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from llmrec.benchmarking.board import entries, ranked
from llmrec.benchmarking.standard import STANDARD
from llmrec.experiments.engine import Listener
from llmrec.experiments.results import Results
from llmrec.experiments.run import run
from llmrec.output import OutputFolder, Place
from llmrec.registry.catalogue import builtin_entries, methods

LEADERBOARD = "leaderboard.csv"


@dataclass(frozen=True, eq=False)
class Leaderboard:
    version: int
    #: A row for each data set and defence, best first.
    table: pl.DataFrame
    #: The cells that were run here. A defence with a failed or skipped one is not in the table.
    results: Results


def benchmark(
    defenses: str | Sequence[str] = (),
    size: str = "quick",
    *,
    plugins: Sequence[Place] = (),
    data_folder: Place | None = None,
    out: Place | None = None,
    workers: int | None = None,
    progress: Listener | None = None,
) -> Leaderboard:
    """Run the undefended model and these defences, and rank them among the published entries.

    With no ``defenses``, those that ``plugins`` declare are entered. ``data_folder`` holds copies
    of the data sets, which are otherwise downloaded. With ``out``, a rerun resumes.
    """
    sets = [task.data for task in STANDARD.tasks(size)]
    if plugins and not defenses:
        declared = (each for each in methods(plugins=plugins) if each["kind"] == "defense")
        defenses = [each["name"] for each in declared if each["name"] not in builtin_entries()]
    spec = STANDARD.spec(size, data_folder) | {"defenses": defenses, "plugins": plugins}
    folder = None if out is None else OutputFolder(out, [LEADERBOARD])
    results = run(spec, out=out, workers=workers, device="cpu", progress=progress)
    table = ranked(entries(results.table), sets)
    if folder:
        with folder.write(LEADERBOARD) as draft:
            table.write_csv(draft, float_precision=5)
    return Leaderboard(STANDARD.version, table, results)
