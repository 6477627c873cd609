"""The files of the field's data sets, declared by name.

A declaration says what a file holds and gives what its publisher left out. Its column names apply
only to a file that has no header and just that many columns.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from llmrec.data.readers import lines
from llmrec.data.readers.table import Table
from llmrec.data.readers.text import TextFile, plain_name


@dataclass(frozen=True)
class Known:
    #: Matches the whole name, in lower case and without ``.gz``.
    pattern: str
    #: "events", "split" (events, unless the folder has the whole too), a side table or "unused".
    holds: str
    columns: str = ""
    separator: str | None = None
    quoted: bool = True
    roles: Mapping[str, str] = field(default_factory=dict)
    reader: Callable[[TextFile], Table] | None = None
    #: The label that means fake.
    fake: str | None = None


_TABLE = r"\.(csv|tsv|txt|dat|jsonl?|ndjson|parquet|arrow|feather|xlsx)"
_PART = r"([-_. ]*(part)?[-_. ]*\d[\d_.-]*)?"
_BEHAVIOR = (
    r"(view|click|cart|add_to_cart|purchase|buy|order|like|dislike|favou?rite|wishlist|play|skip)"
    f"s?{_PART}{_TABLE}"
)
GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)

KNOWN = (
    # MovieLens
    Known(r"u\.data", "events"),
    Known(
        r"u\.item", "items", f"item title released video_released url {GENRES}", "|", quoted=False
    ),
    Known(r"u\.user", "users", "user age gender occupation zip_code", "|"),
    Known(r"u\.(genre|info|occupation)|u\w\.(base|test)|genome-.*|links\.csv", "unused"),
    Known(r"ratings.*\.dat", "events"),
    Known(r"movies\.dat", "items", "item title genres"),
    Known(r"users\.dat", "users", "user gender age occupation_code zip_code"),
    Known(r"tags\.dat", "tags", "user item tag time", quoted=False),
    # Amazon reviews of 2014, 2018 and 2023, and the sequences prepared from them
    Known(r"meta_.*\.jsonl?", "items"),
    Known(r"sequential_data\.txt", "events", reader=lines.read_sequences),
    # Yelp
    Known(r"yelp_academic_dataset_review\.json", "events"),
    Known(r"yelp_academic_dataset_business\.json", "items"),
    Known(r"yelp_academic_dataset_user\.json", "users"),
    Known(r"yelp_academic_dataset_(tip|checkin)\.json", "unused"),
    Known(
        r"metadata", "events", "user item rating label date", roles={"label": "label"}, fake="-1"
    ),
    # Last.fm: 1K, 360K and HetRec 2011
    Known(
        r"userid-timestamp-artid-artname-traid-traname\.tsv",
        "events",
        "user timestamp artist_mbid artist track_mbid track",
        "\t",
        quoted=False,
        roles={"item": "artist"},
    ),
    Known(
        r"usersha1-artmbid-artname-plays\.tsv",
        "events",
        "user artist_mbid artist plays",
        "\t",
        quoted=False,
    ),
    Known(r"user(id|sha1)-profile\.tsv", "users", "user gender age country registered", "\t"),
    Known(r"user_artists\.dat", "events"),
    Known(r"artists\.dat", "items", quoted=False),
    Known(r"user_friends\.dat", "links"),
    Known(r"user_taggedartists\.dat", "tags"),
    Known(r"user_taggedartists-timestamps\.dat", "unused"),
    # Netflix Prize
    Known(r"(combined_data_\d|mv_\d+)\.txt", "events", reader=lines.read_netflix),
    Known(r"movie_titles\.(csv|txt)", "items", reader=lines.read_netflix_titles),
    Known(r"(probe|qualifying)\.txt", "unused"),
    # MIND
    Known(r"behaviors\.tsv", "events"),
    Known(
        r"news\.tsv",
        "items",
        "item category subcategory title abstract url title_entities abstract_entities",
        "\t",
        quoted=False,
    ),
    # RecBole atomic files
    Known(r".*\.inter", "events", quoted=False),
    Known(r".*\.item", "items", quoted=False),
    Known(r".*\.user", "users", quoted=False),
    Known(r".*\.kg", "triples", quoted=False),
    Known(r".*\.link", "entities", quoted=False),
    Known(r".*\.net", "links", quoted=False),
    # LightGCN and libFM
    Known(r"user_list\.txt", "users", roles={"user": "remap_id"}),
    Known(r"item_list\.txt", "items", roles={"item": "remap_id"}),
    Known(r"kg_final\.txt", "triples"),
    Known(r".*\.libfm", "events", reader=lines.read_libfm),
    # Bitcoin OTC, and Retailrocket with a file for each behaviour
    Known(r"(otc|alpha)_network\.csv", "events"),
    Known(r"(otc|alpha)_gt\.csv", "labels", fake="-1"),
    Known(r"(?P<behavior>view|add_to_cart|purchase)_ecommerce\.dat", "events"),
    # Names in general use
    *(
        Known(f"{word}{_PART}{_TABLE}", "events")
        for word in ("ratings?", "interactions", "events", "transactions", "reviews")
    ),
    Known(r"profiles\.txt", "events"),
    Known(rf"(train|val|valid|validation|dev|test){_TABLE}", "split"),
    Known(rf"(items|products|movies|books|articles|catalog|catalogue){_TABLE}", "items"),
    Known(rf"(users|customers){_TABLE}", "users"),
    Known(rf"labels{_TABLE}", "labels"),
    Known(rf"(trusts?|friends|social){_TABLE}", "links"),
    Known(rf"tags{_TABLE}", "tags"),
    Known(rf"targets{_TABLE}|(readme|licen[cs]e|checksums)\b.*", "unused"),
)
_UNKNOWN = Known("", "")


def declaration(path: Path) -> Known:
    name = plain_name(path)
    return next((known for known in KNOWN if re.fullmatch(known.pattern, name)), _UNKNOWN)


def constants(path: Path) -> dict[str, str]:
    """Columns that a path spells out: a declared part of its name, or ``key=value`` folders."""
    named = re.fullmatch(declaration(path).pattern, plain_name(path))
    folders = []
    for folder in path.parents:
        if not (partition := re.fullmatch(r"(\w+)=(.*)", folder.name)):
            break
        folders.append((partition[1], partition[2]))
    return dict(folders) | (named.groupdict() if named else {}) | _behavior(path)


def _behavior(path: Path) -> dict[str, str]:
    """A name such as ``clicks.csv`` is a behaviour if a file of another one lies beside it."""

    def spelt(file: Path) -> str | None:
        match = re.fullmatch(_BEHAVIOR, plain_name(file))
        return match and match[1]

    own = spelt(path)
    rivals = {spelt(file) for file in path.parent.glob("*")} - {own, None} if own else None
    return {"behavior": own} if own and rivals else {}
