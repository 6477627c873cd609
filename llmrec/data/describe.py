"""A summary of a data set in words."""

from collections.abc import Iterator

from llmrec.data.reading import Part
from llmrec.data.summary import Scale, Summary, Tail

_SHOWN = 10
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_MERGED = {
    "keep": "kept as events; in the user-item matrix a later event replaces each",
    "first": "dropped for the first event of their pair",
    "last": "dropped for the last event of their pair",
}


def sizes(found: Summary) -> str:
    counts = f"{found.users:,} users, {found.items:,} items, {found.interactions:,} interactions"
    return f"{found.name}: {counts}"


def describe(found: Summary) -> list[tuple[str, str]]:
    """Headings, each with its lines."""
    parts = *_source(found), *_content(found), *_account(found)
    return [(heading, "\n".join(lines)) for heading, lines in parts if lines]


def _source(found: Summary) -> Iterator[tuple[str, list[str]]]:
    yield "Read", _some([_part(part) for part in found.parts], len(found.parts))
    yield "Columns", [f"{role}: {column}" for role, column in found.columns.items()]
    yield "Context", [", ".join(found.context)] * bool(found.context)
    yield (
        "Left out",
        [f"{name.strip() or '(no name)'}: {why}" for name, why in found.ignored.items()],
    )


def _content(found: Summary) -> Iterator[tuple[str, list[str]]]:
    yield "Pairs", [f"{found.pairs:,} distinct, {100 * found.density:.3g}% of all possible"]
    yield "Ratings", _scale(found.ratings) or ["none"]
    yield "Counts", _scale(found.counts)
    untimed = "none; events are in order" if found.ordered else "none"
    yield "Times", [" to ".join(found.span) if found.span else untimed]
    behaviors = [f"{name}: {times:,}" for name, times in (found.behaviors or {}).items()]
    yield "Behaviours", _some(behaviors, len(behaviors))
    yield "Baskets", [f"{found.baskets:,}"] if found.baskets else []
    yield "Per user", _tail(found.per_user, "users", "items")
    yield "Per item", _tail(found.per_item, "items", "users")
    side = [f"{name}: {rows:,} rows" for name, rows in found.side.items()]
    titles = f"{found.titled_items:,} of the {found.items:,} items with events have a title"
    yield "Side tables", side + [titles] * ("items" in found.side)
    if labels := found.labels:
        idle = labels["without_events"]
        counts = f"{labels['fake']:,} fake and {labels['genuine']:,} genuine users"
        yield "Labels", [counts + (f"; {idle:,} of them have no events" if idle else "")]


def _account(found: Summary) -> Iterator[tuple[str, list[str]]]:
    units = {part.name: part.unit for part in found.parts}
    merged, rejected = found.merged, found.rejected
    first = merged.head(_SHOWN).group_by("file", maintain_order=True).agg("line")
    places = [
        f"{file}, {units.get(file, 'row')} {', '.join(map(str, lines))}"
        for file, lines in first.rows()
    ]
    rule = f"{merged.height:,} repeats, {_MERGED[found.repeats]}" if merged.height else "none"
    yield "Merged", [rule, *_some(places, merged.height)]
    reasons = [
        f"{file}, {units.get(file, 'line')} {line}: {reason}"
        for file, line, reason in rejected.head(_SHOWN).rows()
    ]
    yield "Rejected", _some(reasons, rejected.height) or ["none"]
    yield (
        "Prepared",
        [f"{step} removed {events:,} events" for step, events in found.removed.items()],
    )
    yield "Notes", _some(list(found.notes), len(found.notes))


def _some(lines: list[str], total: int) -> list[str]:
    more = (
        [f"and {total - _SHOWN:,} more; `inspect --json` lists them all"] if total > _SHOWN else []
    )
    return lines[:_SHOWN] + more


def _part(part: Part) -> str:
    separator = part.separator and _SEPARATORS.get(part.separator, f'"{part.separator}"')
    layout = f"separated by {separator}" if separator else part.format
    encoding = f", {part.encoding.replace('_', '-')}" if part.encoding else ""
    return f"{part.name} ({layout}{encoding})"


def _scale(scale: Scale | None) -> list[str]:
    if scale is None:
        return []
    levels = "  ".join(f"{value}: {times:,}" for value, times in (scale.levels or {}).items())
    return [f"{scale.min:,.10g} to {scale.max:,.10g}, mean {scale.mean:,.2f}"] + [levels] * bool(
        levels
    )


def _tail(tail: Tail, who: str, what: str) -> list[str]:
    return [
        f"{tail.min:,} to {tail.max:,} {what}, median {tail.median:,g}; "
        f"{tail.singles:.0%} of {who} have one",
        f"the top tenth has {tail.top_tenth:.0%} of the pairs; Gini {tail.gini:.2f}",
    ]
