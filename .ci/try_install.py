"""Use an installed llmrec: a run, its report, a prompt and the UI. Start it in an empty folder."""

import asyncio
from pathlib import Path

import llmrec
from llmrec.benchmarking.board import PUBLISHED
from llmrec.report import write_report
from llmrec.tui.app import Lab


async def first_screen() -> str:
    async with (app := Lab(Path())).run_test() as pilot:
        await pilot.pause()
        return app.export_screenshot()


assert Path(__file__).parents[1] not in Path(llmrec.__file__).parents, "This is the checkout."
results = llmrec.run(models="mf:epochs=2", threats="random", seeds=1, workers=1, out="out")
assert results.failed.is_empty()
assert write_report(results, Path("out"))
assert llmrec.dry_run("table4").height  # reads a shipped spec and the prompts
assert PUBLISHED.is_file()
assert "demonstration" in asyncio.run(first_screen())
