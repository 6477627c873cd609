"""Public data sets, as published, give their documented counts."""

import pytest

from llmrec.data.summary import inspect

pytestmark = pytest.mark.real_data

#: Users, items and interactions, where they are documented, then other parts of the summary.
SETS = {
    "ml-100k": (943, 1682, 100_000, {"side": {"items": 1682, "users": 943}, "titled_items": 1682}),
    "ml-latest-small": (610, 9724, 100_836, {"side": {"items": 9742, "tags": 3683}}),
    "ml-1m": (6040, 3706, 1_000_209, {"side": {"items": 3883, "users": 6040}, "span": None}),
    "amazon-spammers": (
        4902, 16_885, 51_346,
        {"pairs": 51_098, "labels": {"fake": 1937, "genuine": 3118, "without_events": 153}},
    ),
    "yelpchi": (
        38_063, 201, 67_395,
        {"labels": {"fake": 7739, "genuine": 30_324, "without_events": 0}, "context": []},
    ),
    "bitcoin-otc": (
        4814, None, 35_592, {"labels": {"fake": 180, "genuine": 136, "without_events": 76}},
    ),
    "filmtrust": (1508, 2071, 35_497, {"pairs": 35_494, "side": {"links": 1853}}),
    "filmtrust-average-attack": (
        1658, 2071, 44_825, {"labels": {"fake": 150, "genuine": 1508, "without_events": 0}},
    ),
    "amazon-beauty-2014": (22_363, 12_101, 198_502, {"titled_items": 12_101, "ordered": True}),
    "mind-small-excerpt": (
        4637, 17_628, None, {"pairs": 144_455, "side": {"items": 2000}, "titled_items": 638},
    ),
    "lastfm-hetrec2011": (
        1892, 17_632, 92_834, {"side": {"items": 17_632, "links": 25_434, "tags": 186_479}},
    ),
    "recbole-ml-100k": (
        943, 1682, 100_000,
        {"side": {"items": 1682, "users": 943, "triples": 91_631, "entities": 1598}},
    ),
    "retailrocket": (
        3431, 8885, 92_487, {"behaviors": {"view": 78_371, "add_to_cart": 9028, "purchase": 5088}},
    ),
    "complete-journey": (2469, 68_509, 1_469_307, {"baskets": 155_848, "side": {"items": 92_331}}),
    "frappe": (957, 4082, 96_203, {}),
    "frappe-libfm": (None, None, 57_722 + 28_860, {}),
    "format-samples/amazon-2018": (None, None, 300, {"side": {"items": 164}}),
    "format-samples/amazon-2023": (None, None, 10, {"side": {"items": 203}}),
    "format-samples/yelp": (None, None, 300, {"side": {"items": 206}}),
    "format-samples/netflix": (None, 20, 365, {"side": {"items": 17_770}}),
    "format-samples/lastfm-1k": (1, None, 500, {}),
    "format-samples/ml-1m": (2, None, 100, {"ordered": True}),
    "format-samples/ml-20m": (None, None, 1000, {"side": {"items": 1000}}),
    "format-samples/lightgcn-gowalla": (300, None, None, {"side": {"items": 300, "users": 300}}),
}  # fmt: skip


@pytest.mark.parametrize("name", SETS)
def test_documented_counts(real, name):
    *sizes, details = SETS[name]
    counts = zip(("users", "items", "interactions"), sizes, strict=True)
    expected = {key: count for key, count in counts if count} | details
    found = inspect(real(name))
    assert {key: getattr(found, key) for key in expected} == expected
