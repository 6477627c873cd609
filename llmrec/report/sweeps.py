"""Find the sweeps in a grid: METHODs that differ in one setting alone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Sweep(NamedTuple):
    method: str
    setting: str
    #: The setting's value in each METHOD: numbers first, rising.
    values: dict[str, Any]
    #: What sets this sweep apart from others of the same setting, as ``key=value``.
    fixed: list[str]


def find_sweeps(texts: Iterable[str], settings: Mapping[str, list[dict[str, Any]]]) -> list[Sweep]:
    found: dict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)
    seen = defaultdict(set)
    for text in texts:
        names = tuple(part["name"] for part in settings[text])
        flat = {
            (place, key): value
            for place, part in enumerate(settings[text])
            for key, value in part["settings"].items()
        }
        words = {slot: spell(value) for slot, value in flat.items()}
        for slot, value in flat.items():
            rest = tuple(item for item in words.items() if item[0] != slot)
            found[names, slot, rest][text] = value
            seen[names, slot].add(words[slot])
    sweeps = []
    for (names, (place, key), rest), values in found.items():
        if len(set(map(spell, values.values()))) > 1:
            method = "+".join(names)
            fixed = [f"{slot[1]}={word}" for slot, word in rest if len(seen[names, slot]) > 1]
            ordered = sorted(values.items(), key=lambda item: _order(item[1]))
            label = key if len(names) == 1 else f"{names[place]}'s {key}"
            sweeps.append(Sweep(method, label, dict(ordered), fixed))
    return sweeps


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _order(value: Any) -> tuple[bool, float]:
    return (False, value) if is_number(value) else (True, 0)
