"""Whether each figure of an answer is in the tools' results. It cannot tell what one stands for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from llmrec.agent.digests import TITLES

MARK = "[unverified figure]"
_UNITS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_UNITS += " sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_UNITS.split(), 2)}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"k": 1e3, "m": 1e6, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
#: Digits after a letter are part of a name, as in u17, NDCG@20 and ml-100k.
_FIGURE = re.compile(
    rf"""(?<![^\W_]|@)(?<![^\W\d_][-_])(?<!\d[.,])
    (?: (?P<digits> (?:\d{{1,3}}(?:,\d{{3}})+|\d+|(?=\.\d))
                    (?:\.(?P<decimals>\d+))? (?P<power>e[-+]?\d+)? )
      | (?P<word>{"|".join(_WORDS)})(?:-(?P<unit>one|{"|".join(_UNITS.split()[:8])}))?\b
      | (?:a|one)(?=\ (?:hundred|thousand|million|billion)) )
    (?:\ ?(?P<scale>{"|".join(_SCALES)})\b)?
    (?P<percent>\ ?(?:%|per\ ?cent))?""",
    re.VERBOSE | re.IGNORECASE,
)


class Known(NamedTuple):
    value: float
    #: A count is no share, so a 1 does not bear out 100%.
    is_count: bool


class Figure(NamedTuple):
    value: float
    #: Half of its last digit: how far from it is a number that rounds to it.
    reach: float
    percent: bool
    start: int
    end: int

    def rounds(self, value: float) -> bool:
        return abs(abs(value) - self.value) <= self.reach * (1 + 1e-9)


def figures(text: str) -> Iterator[Figure]:
    """A percentage is given as a fraction. The numbers of a list's items are no figures."""
    for found in _FIGURE.finditer(text):
        opens = not text[: found.start()].rpartition("\n")[2].strip()
        if opens and re.match(r"\d{1,2}[.)] ", text[found.start() :]):
            continue
        if found["digits"]:
            value = float(found["digits"].replace(",", ""))
        else:
            words = (found[key].lower() for key in ("word", "unit") if found[key])
            value = sum(_WORDS.get(word, 1) for word in words) or 1
        scale = _SCALES.get((found["scale"] or "").lower(), 1) / (100 if found["percent"] else 1)
        reach = 0.5 * 10.0 ** -len(found["decimals"] or "") * float(f"1{found['power'] or ''}")
        exact = scale == 1 and reach == 0.5 and value < 10  # 1 is no way to write 0.6
        yield Figure(
            value * scale, 0 if exact else reach * scale, bool(found["percent"]), *found.span()
        )


def numbers(facts: Any) -> Iterator[Known]:
    """Every number in a result, the length of each list included."""
    if isinstance(facts, dict):
        for key, value in facts.items():
            yield from () if key == TITLES else (*numbers(key), *numbers(value))
    elif isinstance(facts, list):
        yield Known(len(facts), True)
        for each in facts:
            yield from numbers(each)
    elif isinstance(facts, str):
        for each in figures(facts.replace("@", " ")):
            yield Known(each.value, not each.percent and each.reach in (0, 0.5))
    elif isinstance(facts, int | float) and not isinstance(facts, bool):
        yield Known(facts, isinstance(facts, int))


def unverified(text: str, known: Iterable[Known]) -> list[Figure]:
    values = set(known)
    return [
        each
        for each in figures(text)
        if not any(each.rounds(v) and not (count and each.percent and v) for v, count in values)
    ]


def struck(text: str, doubtful: list[Figure]) -> str:
    for each in reversed(doubtful):
        text = text[: each.start] + MARK + text[each.end :]
    return text
