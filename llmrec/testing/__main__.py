"""``python -m llmrec.testing``: run the contract tests without a test runner."""

import argparse
import sys
import traceback
from collections import Counter

from llmrec.errors import LlmrecError
from llmrec.testing import ContractError, cases


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m llmrec.testing",
        description="Check methods against their contracts. The exit status is 1 if one fails.",
    )
    parser.add_argument(
        "names",
        nargs="+",
        metavar="FILE.py|METHOD",
        help="Scripts, and the methods to check. With no METHOD, all that the scripts declare.",
    )
    parser.add_argument("--traceback", action="store_true", help="Show where each error arose.")
    arguments = parser.parse_args()
    scripts = [name for name in arguments.names if name.endswith(".py")]
    try:
        found = cases(*(name for name in arguments.names if name not in scripts), plugins=scripts)
    except LlmrecError as error:
        parser.exit(2, f"Error: {error}\n")
    tally: Counter[str] = Counter()
    for case in found:
        try:
            reason = case.run()
            status = "skipped" if reason else "passed"
        except ContractError as error:
            status, reason = "failed", str(error)
            if arguments.traceback and error.__cause__:
                traceback.print_exception(error.__cause__)
        tally[status] += 1
        print(f"{status:8}{case}{f': {reason}' if reason else ''}", flush=True)
    print(", ".join(f"{count} {status}" for status, count in tally.items()))
    return int(bool(tally["failed"]))


if __name__ == "__main__":
    sys.exit(main())
