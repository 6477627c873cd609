"""``llmrec inspect``: what was read."""

from typing import Any

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.terminal import facts, plain


@with_read_options
def inspect(data: DataArgument, as_json: JsonFlag = False, *, read: dict[str, Any]) -> None:
    """Show what is read from DATA: its size, its columns, and every row merged or rejected."""
    from llmrec.data import describe, summary

    found = summary.inspect(data, **read)
    if as_json:
        print_json(found.to_dict())
        return
    console().print(plain(f"{describe.sizes(found)}\n", "bold"))
    console().print(facts(describe.describe(found)))
