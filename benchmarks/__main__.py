"""Time llmrec and its peers in turn, with equal threads, once their results agree."""

import argparse
from importlib import import_module

from threadpoolctl import threadpool_limits

from llmrec import core

#: Each is a module of `speed`.
PEERS = ("training", "accuracy", "primitives", "certification", "language", "loading")
OTHERS = ("commands", "tui", "report", "methods", "scale", "recbole_race")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks", description=__doc__)
    parts = f"default: {' '.join(PEERS)}. Also: {' '.join(OTHERS)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts)
    parser.add_argument("--data", action="append", help="default: two generated sets")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--method", action="append", help="for methods; default: all")
    parser.add_argument("--recbole", metavar="PYTHON", help="of an environment with RecBole")
    parser.add_argument("--minutes", type=float, default=20, help="the most for RecBole")
    given = parser.parse_args()
    if unknown := set(given.parts) - {*PEERS, *OTHERS}:
        parser.error(f"there is no part {unknown.pop()}")
    for name in given.parts or PEERS:
        part = import_module(f"speed.{name}")
        print(f"\n# {name}: {part.__doc__.splitlines()[0]}", flush=True)
        with core.limits(given.threads), threadpool_limits(given.threads):
            part.run(given)


if __name__ == "__main__":
    main()
