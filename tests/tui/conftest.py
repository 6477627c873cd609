import asyncio
import os
import re
import time
from pathlib import Path

import pytest

from llmrec.tui.app import Lab

SNAPSHOTS = Path(__file__).with_name("snapshots")


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.press, self.click = pilot.press, pilot.click

    @property
    def text(self):
        lines = (strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())
        return "\n".join(lines) + "\n"

    async def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.05)
        await self.pilot.pause()

    async def sees(self, pattern):
        await self.until(lambda: re.search(pattern, " ".join(self.text.split())))

    async def fills(self, name, text):
        """The visible field of that name or id."""

        def find():
            fields = self.app.screen.query("Input, Select")
            return [
                f for f in fields if name in (f.name, f.id) and f in self.app.screen.focus_chain
            ]

        await self.until(find)
        find()[0].focus().value = text
        await self.pilot.pause()

    async def goes_to(self, step):
        await self.press("ctrl+n")
        await self.sees(rf"\[{step}\]")

    async def snapshot(self, name):
        """Digits are masked: figures are asserted apart. LLMREC_SNAPSHOTS=write renews it."""
        await self.until(lambda: not any(w.node is self.app.screen for w in self.app.workers))
        await self.pilot.wait_for_scheduled_animations()
        shown, file = re.sub(r"\d", "0", self.text), SNAPSHOTS / f"{name}.txt"
        if os.environ.get("LLMREC_SNAPSHOTS") == "write":
            file.write_text(shown, encoding="utf-8")
        assert shown == file.read_text(encoding="utf-8")


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """Runs a user's story against the app, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(story, plugins=(), size=(80, 24)):
        async def main():
            async with Lab(Path("runs"), tuple(map(str, plugins))).run_test(size=size) as pilot:
                await story(User(pilot))

        asyncio.run(main())

    return run
