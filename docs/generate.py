"""Write the pages that follow from the code: ``python docs/generate.py``."""

import inspect
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
import typer

import llmrec
from llmrec import core
from llmrec.benchmarking import board
from llmrec.benchmarking.standard import STANDARD
from llmrec.cli import app
from llmrec.registry.catalogue import builtin_entries

NOTE = "<!-- Written by docs/generate.py. -->"
#: Each family of defence, in the survey's order.
SECTIONS = {
    "detection": "3.1, fraudster detection",
    "adversarial": "3.2, adversarial training",
    "certified": "3.3, certifiable robust training",
    "regularization": "4.1, regularisation",
    "purification": "4.2, purification",
    "self-supervised": "4.3, self-supervised learning",
}


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [names := list(headings), ["---"] * len(names), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)


def catalogue() -> Iterator[str]:
    yield "# The catalogue"
    yield (
        "`llmrec methods NAME` gives a method's settings, the models that it runs on, and where it "
        "departs from its paper. Fidelity is `checked` where it follows the paper's or the "
        "authors' equations, `reconstructed` where it follows an outline, and else `original`."
    )
    titles = {family: f"Defences: the survey's section {text}" for family, text in SECTIONS.items()}
    titles |= {"threat": "Threats: sections 2 and 5.3", "model": "Models"}

    def part(entry: Any) -> str:
        return str(entry["family"] if entry["kind"] == "defense" else entry["kind"])

    ordered = sorted(
        builtin_entries().values(), key=lambda e: (list(titles).index(part(e)), e["family"])
    )
    for key, entries in groupby(ordered, part):
        yield f"## {titles[key]}"
        rows = (
            (
                f"`{e['name']}`",
                e["summary"],
                ", ".join(e["needs"]),
                e["fidelity"],
                e["citation"] or "",
            )
            for e in entries
        )
        yield table(("Name", "What it is", "Needs", "Fidelity", "Source"), rows)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Results go to standard output and progress to standard error. A mistake in the request "
        "exits with 2. Commands that read data also take the [reading options](#reading-options)."
    )
    root: Any = typer.main.get_command(app)
    reading = {}
    for name, command in root.commands.items():
        reading |= dict(_option(each) for each in command.params if each.name.startswith("read_"))
        rows = [row for row in map(_option, command.params) if row not in reading.items()]
        yield from (f"## {name}", inspect.cleandoc(command.help), table(("Give", "Meaning"), rows))
    yield from ("## Reading options", table(("Give", "Meaning"), reading.items()))


def _option(parameter: Any) -> tuple[str, str]:
    flags = [each for each in parameter.opts + parameter.secondary_opts if each.startswith("-")]
    spelt = f"{' / '.join(flags)} {parameter.metavar or ''}".strip()
    default = f" Default: {parameter.default}." if parameter.default else ""
    return f"`{spelt}`", parameter.help + default


def functions() -> Iterator[str]:
    yield "# Python functions"
    yield "For classes to subclass, see [your own methods](plugins.md). Errors are `LlmrecError`s."
    for module in (llmrec, core):
        yield f"## {module.__name__}"
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                given = inspect.signature(function).parameters.values()
                bare = [each.replace(annotation=each.empty, default=_shown(each)) for each in given]
                yield f"### {name}\n\n`{module.__name__}.{name}{inspect.Signature(bare)}`"
                yield (inspect.getdoc(function) or "").replace("``", "`")


def _shown(parameter: inspect.Parameter) -> object:
    return ... if inspect.isfunction(parameter.default) else parameter.default


def leaderboard() -> Iterator[str]:
    yield "# The leaderboard"
    yield f"Version {STANDARD.version} of [the benchmark](benchmark.md), which has the method."
    published = pl.read_csv(board.PUBLISHED)
    for size, tasks in STANDARD.sizes.items():
        for task in tasks:
            yield f"## {size}: {task.data}, with {task.fakes:.0%} fakes"
            yield table(
                board.COLUMNS, map(board.cells_of, published.filter(data=task.data).to_dicts())
            )


def pages() -> dict[Path, str]:
    makers = catalogue, commands, functions, leaderboard
    return {
        Path(__file__).with_name(f"{make.__name__}.md"): "\n\n".join([*make(), NOTE]) + "\n"
        for make in makers
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
