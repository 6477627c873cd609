"""The reading options as flags, for every command that takes DATA.

    @app.command(cls=DataCommand)
    @with_read_options
    def detect(data: DataArgument, out: Path, *, read: dict[str, Any]) -> None:
        dataset = load(data, **read)

The flags mirror ``ReadOptions``, which is not imported here because ``--help`` must be quick.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A file, a folder, a pattern of parts or a data set's name."
    ),
]

_ROLES = {
    "user": "user ids",
    "item": "item ids",
    "rating": "ratings",
    "time": "times",
    "count": "play counts or quantities",
    "behavior": "event types",
    "basket": "basket or order ids",
    "label": "labels that mark fake users",
}
_FORMATS = "csv, json, parquet, arrow, xlsx, npz, sequences, adjacency, netflix, mind or libfm"

#: For each option: its type, what stands for its value in the help, and the help.
FLAGS: dict[str, tuple[Any, str, str]] = {
    "items": (Path, "FILE", "A table of items: item,title."),
    "labels": (Path, "FILE", "A table of known cases: user,label with 1 for fake."),
    "fake_label": (str, "TEXT", "The label that means fake, if it is not 1."),
    **{
        f"{role}_column": (str, "NAME", f"The column of {holding}, by name or position.")
        for role, holding in _ROLES.items()
    },
    "ignore": (list[str], "NAME", "Leave a column unread. May be repeated."),
    "format": (str, "NAME", f"{_FORMATS}."),
    "separator": (str, "TEXT", "What separates the fields, such as ';' or tab."),
    "header": (bool, "", "Whether the table has a row of column names."),
    "encoding": (str, "NAME", "The encoding of text files, such as cp1251."),
    "sheet": (str, "NAME", "The workbook's sheet."),
    "decimal": (str, "MARK", "The decimal mark: '.' or ','."),
    "date_format": (str, "TEXT", "A strftime pattern, or s, ms, us, ns or excel."),
    "day_first": (bool, "", "The order of day and month in 01/02/2024."),
    "bad_rows": (str, "RULE", "stop (the default), or skip and list rows that cannot be read."),
    "repeats": (str, "RULE", "Of a user's events with one item: keep (all), first or last."),
    "min_rating": (float, "X", "Keep events rated at least X."),
    "sample_users": (int, "N", "Keep N random users."),
    "sample_seed": (int, "N", "The seed of that sample."),
    "k_core": (int, "K", "Keep users and items with at least K partners."),
}
_OPPOSITES = {"header": "/--no-header", "day_first": "/--month-first"}
_PREFIX = "read_"  # so that a command's own parameters may have these names


class DataCommand(TyperCommand):
    """Lists the reading flags under a heading of their own, after the command's."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            reads = (parameter.name or "").startswith(_PREFIX)
            heading = "Reading the data" if reads else f"{parameter.param_type_name.title()}s"
            if record := parameter.get_help_record(ctx):
                sections.setdefault(heading, []).append(record)
        for heading in sorted(sections):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command, and pass it those that were given as ``read``."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(_PREFIX + name, None) for name in FLAGS}
        command(**arguments, read={k: v for k, v in flags.items() if v not in (None, [])})

    signature = inspect.signature(command, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.name != "read"]
    parameters += [_parameter(name, *flag) for name, flag in FLAGS.items()]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _parameter(name: str, kind: Any, metavar: str, help: str) -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}{_OPPOSITES.get(name, '')}",
        metavar=metavar or None,
        help=help,
        show_default=False,
    )
    return inspect.Parameter(
        _PREFIX + name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
