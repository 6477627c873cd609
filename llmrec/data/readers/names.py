"""The roles that columns play, and the names that they usually go by."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache


def _nouns(nouns: str, *weaker: str) -> tuple[str, ...]:
    """An id column is surer than a bare noun, which is surer than a column of names."""
    noun = f"({nouns})"
    return f"{noun}(id|uuid|key|no|nr|number|code|idx|index)|id{noun}", noun, *weaker, f"{noun}name"


_USERS = (
    "user|customer|cust|client|reviewer|rater|visitor|member|account|household|shopper|buyer"
    "|listener|viewer|reader|player|subscriber|person|student|profile"
)
_ITEMS = (
    "item|product|prod|movie|film|book|song|track|article|news|business|video|game|app|anime"
    "|recipe|listing|content|course|hotel|restaurant|venue|place|poi|ratee|stock"
)

#: For each role, patterns of ``simple`` names, surest first. Two of one rank are ambiguous.
NAMES: dict[str, tuple[str, ...]] = {
    "user": _nouns(_USERS, "uid", "(user|customer)?email", "(author|session)id"),
    "item": _nouns(_ITEMS, "parentasin", "iid|asin|sku|skuid|isbn", "artistid", "artist"),
    "rating": (
        "(user|review|star|book|item|product|movie)?ratings?|(review)?stars?|overall|ratingvalue",
        "(review)?score|rate|grade",
    ),
    "time": (
        "(event|unix|unixreview|transaction|review|rating)?timestamp(ms|s|utc)?|ts|epoch"
        "|unix(review)?time|(event)?datetime|eventtime",
        "(created|rated|reviewed|occurred)(at|on)?(utc)?",
        "(event|review|rating|order|purchase|invoice|transaction)?date",
        "(review|rating)?time|when",
    ),
    "count": ("(play|listen|view|click)?count|cnt|plays|listens|clicks|quantity|qty", "weight"),
    "behavior": ("(behaviou?r|event|action|interaction)(type|name)", "behaviou?r|event|action"),
    "basket": ("(basket|order|cart|invoice)(id|no|number)?", "transactionid"),
    "label": ("(is)?(fake|spam|spammer|fraud|fraudulent|fraudster|shill|bot|attacker)", "label"),
    "title": (f"({_ITEMS})?title", f"({_ITEMS}|artist)?name", "description|text", "producttype"),
    "rank": ("rank|ranking|position|pos",),
    "score": ("score|prediction|predictedrating|relevance",),
    "other": ("(friend|trustee|followee|other|target)(id)?",),
    "tag": ("tag|tagvalue", "tagid"),
    "head": ("head(id)?",),
    "relation": ("relation(id)?",),
    "tail": ("tail(id)?",),
    "entity": ("entity(id)?",),
}
#: Columns that could tell a detector who is fake.
REVEALING = r"label|fake|spam|fraud|shill|attack|inject|^(is)?bot$"
NUMERIC = frozenset({"rating", "count", "rank", "score"})
IDS = frozenset({"user", "item", "other", "head", "relation", "tail", "entity"})


def untyped(name: str) -> str:
    """A column's name without RecBole's ``:type``."""
    return re.sub(r":(token|float)(_seq)?$", "", name.strip())


def snake_case(name: str) -> str:
    return re.sub(r"\W+", "_", untyped(name).lower()).strip("_")


@cache
def simple(name: str) -> str:
    """Letters and digits alone, in lower case, without a unit in brackets."""
    name = unicodedata.normalize("NFKC", untyped(name)).casefold()
    return re.sub(r"(?<=\w)\s*[(\[].*[)\]]$|[\W_]", "", name)


@dataclass(frozen=True)
class Schema:
    """What one kind of table must and may hold. Without a header, roles come in this order."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    #: Which of the other columns to keep: "none", "context" (no prose or row ids) or "all".
    others: str = "none"
    #: Further patterns, weaker than those in ``NAMES``.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Whether the reading options that name columns apply to it.
    has_options: bool = False

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional

    def candidates(self, role: str, columns: Iterable[str]) -> list[str]:
        """The columns whose names suit ``role`` best."""
        names = {column: simple(column) for column in columns}
        # "item" beats "business_id", but not "item_id".
        exact = [role] if role in IDS and f"{role}id" not in names.values() else []
        for pattern in (*exact, *NAMES.get(role, (re.escape(role),)), *self.aliases.get(role, ())):
            if found := [column for column, name in names.items() if re.fullmatch(pattern, name)]:
                return found
        return []


EVENTS = Schema(
    ("user", "item"),
    ("rating", "time", "count", "behavior", "basket", "label"),
    others="context",
    aliases={"user": ("source",), "item": ("target", f"({_ITEMS})?title")},
    has_options=True,
)
