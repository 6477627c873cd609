"""The tools, as the agent and the MCP server both call them."""

from __future__ import annotations

import asyncio
import shlex
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from llmrec.agent import digests
from llmrec.agent.arguments import KINDS, SOURCES, TOOLS, WORK
from llmrec.agent.digests import Digest
from llmrec.agent.sandbox import Sandbox, check_method
from llmrec.data.options import ReadOptions
from llmrec.errors import LlmrecError, RefusedError, suggest
from llmrec.lab import choosing, experiments
from llmrec.lab.child import Child
from llmrec.lab.events import Status
from llmrec.lab.job import Job
from llmrec.lab.requests import Audit, Request, flags
from llmrec.registry import card
from llmrec.registry.catalogue import Entry, methods

Approver: TypeAlias = Callable[[str], Awaitable[bool]]
Watcher: TypeAlias = Callable[[Status], Awaitable[object]]
#: The most jobs at a time, the seconds between looks at one, and the bytes of a quick audit.
JOBS, PULSE, QUICK = 2, 0.1, 50_000_000


async def _agree(_: str) -> bool:
    return True


async def _ignore(_: Status) -> None:
    pass


class Toolbox:
    """``read`` applies to every log. A tool waits ``patience`` seconds for the job it starts."""

    def __init__(
        self,
        named: Sequence[str],
        out: Path,
        read: ReadOptions | None = None,
        plugins: tuple[str, ...] = (),
        patience: float = float("inf"),
    ) -> None:
        self.sandbox, self.jobs = Sandbox(named, out), dict[str, Job]()
        self._read, self._plugins = (read or ReadOptions()).located(), plugins
        self._patience, self._helper = patience, Child()
        self.entries: list[Entry] = []

    async def open(self) -> None:
        self.entries = self.entries or await self._helper.ask(methods, plugins=self._plugins)

    def close(self) -> None:
        for job in self.jobs.values():
            job.cancel()
        self._helper.close()

    async def call(
        self, name: str, given: object, approve: Approver = _agree, watch: Watcher = _ignore
    ) -> Digest:
        """Any refusal or failure is an ``LlmrecError``, whose message a model can act on."""
        if name not in TOOLS:
            raise RefusedError(f"There is no tool {name!r}. {suggest(name, TOOLS)}")
        try:
            values = TOOLS[name].model_validate(given).model_dump()
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise RefusedError(f"Bad arguments for {name}. {'; '.join(faults)}.") from None
        await self.open()
        values |= {key: self.sandbox.source(values[key]) for key in SOURCES if key in values}
        if name in WORK:
            return await self._start(WORK[name], values, approve, watch)
        values |= {"watch": watch} if name == "job_status" else {}
        digest: Digest = await getattr(self, f"_{name}")(**values)
        return digest

    async def _inspect_data(self, data: str) -> Digest:
        options = flags(self._read.model_dump(mode="json", exclude_defaults=True))
        found = await self._helper.ask(digests.data, data, self._read)
        return found._replace(command=shlex.join(["llmrec", "inspect", data, *options]))

    async def _list_methods(self, kind: str | None) -> Digest:
        found: dict[str, Any] = defaultdict(lambda: defaultdict(list))
        for entry in (each for each in self.entries if kind in (None, each["kind"])):
            found[entry["kind"]][entry["family"]].append(entry["name"])
        rows = ((f"{k}: {f}", ", ".join(names)) for k in found for f, names in found[k].items())
        return Digest(dict(found), digests.pairs("Methods", rows), "llmrec methods")

    async def _explain_method(self, name: str) -> Digest:
        (entry,) = await self._helper.ask(methods, name.lower(), plugins=self._plugins)
        about = [("Summary", entry["summary"]), *card.about(entry)]
        facts: dict[str, Any] = {"name": entry["name"]} | {k.lower(): text for k, text in about}
        facts["settings"] = {each["name"]: each["default"] for each in entry["settings"]}
        return Digest(facts, digests.pairs(name, about), f"llmrec methods {entry['name']}")

    async def _compare_lists(self, clean: str, perturbed: str) -> Digest:
        found = await self._helper.ask(digests.lists, clean, perturbed)
        return found._replace(command=shlex.join(["llmrec", "compare", clean, perturbed]))

    async def _read_results(self, result: str | None) -> Digest:
        run = self.sandbox.result(result)
        found = await self._helper.ask(digests.OF_COMMAND[run.verb], run.folder)
        return found._replace(facts={**found.facts, "folder": str(run.folder)})

    async def _explain_account(self, user: str, result: str | None) -> Digest:
        folder, log = self.sandbox.result(result, "detect").folder, None
        if source := await self._helper.ask(digests.audited, folder):
            with suppress(RefusedError):  # its scores may be read, and its log not
                log = Audit(data=self.sandbox.source(source), read=self._read)
        return await self._helper.ask(digests.account, folder, user, log)

    async def _write_report(self, result: str | None) -> Digest:
        run = self.sandbox.result(result)
        if run.verb != "run":
            if not (page := run.folder / "report.html").is_file():
                raise RefusedError(f"{run.folder.name} has not finished, so it has no report.")
            return Digest({"report": str(page)})
        ours = run.folder.is_relative_to(self.sandbox.out)
        out = self.sandbox.writable(run.folder if ours else self.sandbox.out / run.folder.name)
        page = await self._helper.ask(experiments.export, run.folder, out)
        command = shlex.join(["llmrec", "report", str(run.folder), "--out", str(out)])
        return Digest({"report": str(page)}, None, command)

    async def _start(
        self, kind: type[Request], values: dict[str, Any], approve: Approver, watch: Watcher
    ) -> Digest:
        background = values.pop("background")
        for key in KINDS.keys() & values.keys():
            texts = [values[key]] if isinstance(values[key], str) else list(values[key] or ())
            for text in texts:
                check_method(text, KINDS[key], self.entries)
            if any(":" in text for text in texts):
                single = isinstance(values[key], str)
                await self._helper.ask(choosing.check, texts, KINDS[key], single, self._plugins)
        request = kind.checked({**values, "read": self._read, "plugins": self._plugins}).located()
        out = self.sandbox.writable(request.folder(self.sandbox.out))
        if out.name not in self._running():
            if _is_long(request) and not await approve(
                f"This may take minutes:\n{request.command(out)}"
            ):
                raise RefusedError("The user did not agree to this work. Do not try it again.")
            if len(running := self._running()) >= JOBS:
                raise RefusedError(f"Wait for a job, or cancel one: {', '.join(running)}.")
            self.jobs.pop(out.name, None)
            self.jobs[out.name] = Job(request, out)
        try:
            return await self._job_status(out.name, 0 if background else self._patience, watch)
        except asyncio.CancelledError:
            await asyncio.shield(self._cancel_job(out.name))
            raise

    def _running(self) -> list[str]:
        return [name for name, job in self.jobs.items() if not job.ended.done()]

    def _job(self, name: str | None) -> Job:
        if job := self.jobs.get(name or next(reversed(self.jobs), "")):
            return job
        raise RefusedError(f"There is no such job. {suggest(name or '', self.jobs)}")

    async def _job_status(self, job: str | None, wait: float, watch: Watcher) -> Digest:
        own, deadline, told = self._job(job), time.monotonic() + wait, None
        while not own.ended.done() and time.monotonic() < deadline:
            if own.status != told:
                await watch(told := own.status)
            await asyncio.sleep(PULSE)
        facts: Mapping[str, Any] = {"job": own.out.name, "state": "cancelled"}
        if own.cancelled:
            return Digest(dict(facts))
        command = own.request.command(own.out)
        if not own.ended.done():
            status = {k: v for k, v in own.status._asdict().items() if v}
            return Digest({**facts, "state": "running", **status}, None, command)
        if isinstance(error := own.ended.exception(), LlmrecError):
            raise error
        return (await self._read_results(str(own.out)))._replace(command=command)

    async def _cancel_job(self, job: str | None) -> Digest:
        own = self._job(job)
        await asyncio.to_thread(own.cancel)
        return Digest({"job": own.out.name, "state": "cancelled" if own.cancelled else "ended"})


def _is_long(request: Request) -> bool:
    if not isinstance(request, Audit) or request.method != "auto" or request.impact:
        return True
    path = Path(request.data)
    files = filter(Path.is_file, [path, *path.rglob("*")])
    return request.data != "synthetic" and not 0 < sum(f.stat().st_size for f in files) < QUICK
