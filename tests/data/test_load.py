import os
import pickle
import subprocess
import sys

import polars as pl
import pytest

from llmrec.data.load import load
from llmrec.data.options import ReadOptions
from llmrec.errors import DataError

EVENTS = "user,item\na,1\nb,2\n"


def test_a_folder_brings_its_side_tables_and_a_file_does_not(save):
    events = save(EVENTS, "shop/interactions.csv")
    items = save("Product ID,Brand,Name\n1,Acme,Kettle\n9,Acme,\n1,Acme,Again\n", "shop/items.csv")
    labels = save("user,label\na,1\nz,0\n", "shop/labels.csv")
    save("item\n1\n", "shop/targets.csv")
    data = load(events.parent)
    assert data.name == "shop"
    assert data.side.items.rows() == [("1", "Kettle", "Acme"), ("9", "", "Acme")]
    assert data.labels.rows() == [("a", 1), ("z", 0)]
    assert set(data.reading.files) == {events, items, labels}
    assert pickle.loads(pickle.dumps(data)).fingerprint == data.fingerprint
    assert load(events).labels is None
    assert load(events, labels=labels, items=items).fingerprint == data.fingerprint


def test_parts_by_pattern_and_by_partition(save, tmp_path):
    save("user,item\na,10\n", "log/shop=x/part-10.csv")
    save("ITEM,USER\n2,a\n", "log/shop=x/part-2.csv")
    save("", "log/_SUCCESS")
    for source in (tmp_path / "log", str(tmp_path / "log/*/part-*.csv")):
        assert load(source).to_frame().rows() == [("a", "2", "x"), ("a", "10", "x")]


@pytest.mark.parametrize("other", ["more.csv", "reviews.csv"])
def test_a_folder_with_rival_files_is_asked_about(save, tmp_path, other):
    save(EVENTS, "ratings.csv")
    save(EVENTS, other)
    with pytest.raises(DataError, match=f"several files.*{other}"):
        load(tmp_path)


def test_items_join_on_the_events_own_key(save):
    items = save("item_id,asin,title\n0,B01,Kettle\n", "catalogue.csv")
    assert load(save("user,asin\na,B01\n"), items=items).side.items["item"][0] == "B01"
    with pytest.raises(DataError, match=r'No id in .*"0".*"B01"'):
        load(save("user,item\na,B01\n"), items=items)


def test_amazon_2014_metadata_is_python_literals(save, tmp_path):
    save('{"reviewerID": "A1", "asin": "01", "overall": 5.0}\n', "reviews_Toys_5.json")
    save("{'asin': '01', 'title': \"Kid's kite\", 'salesRank': {'Toys': 3}}\n", "meta_Toys.json")
    assert load(tmp_path).side.items.rows() == [("01", "Kid's kite", '{"Toys": 3}')]


def test_labels_leave_the_events_and_the_side_tables(save, tmp_path):
    data = load(save("user,item,is_spam,label\na,1,no,0\na,2,yes,1\nb,1,no,0\n", "events.csv"))
    assert data.labels.rows() == [("a", 1), ("b", 0)]
    assert data.events.columns == ["row", "user", "item"]
    save(EVENTS, "events.csv")
    save("user,age,is_fake,label\na,30,True,1\nb,40,False,0\n", "users.csv")
    data = load(tmp_path)
    assert data.labels.rows() == [("a", 1), ("b", 0)]
    assert data.side.users.columns == ["user", "age"]


def test_unclear_labels_are_asked_about(save):
    clicks = save("user,item,label\na,1,1\na,2,0\n")
    with pytest.raises(DataError, match="--rating-column label, --label-column label"):
        load(clicks)
    assert load(clicks, rating_column="label").labels is None
    events, labels = save(EVENTS), save("a,1\nb,-1\n", "known.csv")
    with pytest.raises(DataError, match=r"known.csv, line 2: .*--fake-label"):
        load(events, labels=labels)
    assert load(events, labels=labels, fake_label=-1).labels.rows() == [("a", 0), ("b", 1)]
    with pytest.raises(DataError, match=r"line 2: .*opposite label"):
        load(events, labels=save("a,1\na,0\n", "known.csv"))


def test_names_paths_and_data_sets(save, tmp_path, monkeypatch, shop):
    monkeypatch.chdir(tmp_path)
    assert load(shop) is shop
    assert load("synthetic").synthetic
    with pytest.raises(DataError, match="Did you mean ml-100k"):
        load("ml100k")
    save(EVENTS, "synthetic/log.csv")
    assert len(load("synthetic")) == 2
    with pytest.raises(DataError, match="already read"):
        load(shop, separator=";")
    with pytest.raises(DataError, match="Cannot read a list"):
        load([1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kcore": 2}, "Did you mean k_core"),
        ({"k_core": 0}, "k_core cannot be 0"),
        ({"encoding": "klingon"}, "klingon is unknown"),
        ({"user_column": "who"}, 'no column "who"'),
        ({"items": "absent.csv"}, "no file absent.csv"),
        ({"min_rating": 3}, "has no ratings"),
        ({"k_core": 2}, "No event of log is left after --k-core 2"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(DataError, match=message):
        load(save(EVENTS), **options)


def test_options_survive_json():
    options = ReadOptions(items="a.csv", separator="tab", ignore="x", day_first=False, k_core=5)
    assert ReadOptions.model_validate_json(options.model_dump_json()) == options
    assert options.separator == "\t"


def test_content_does_not_depend_on_the_format(save):
    text = "user,item,rating,price,city\n7,1,4.1,2.5,3\n8,1,2,3,4\n"
    typed = pl.read_csv(text.encode(), schema_overrides={"rating": pl.Float32})
    assert load(typed).fingerprint == load(save(text)).fingerprint


def test_files_named_for_behaviours_keep_them(tmp_path):
    (tmp_path / "Clicks.csv").write_text("user,item\na,x\nb,y\n")
    assert "behavior" not in load(tmp_path).events
    (tmp_path / "purchases.csv").write_text("user,item\na,x\n")
    assert load(tmp_path).events["behavior"].to_list() == ["click", "click", "purchase"]


def test_a_folder_with_tags_has_one_fingerprint_in_every_process(shop, tmp_path):
    shop.to_frame().write_csv(tmp_path / "ratings.csv")
    shop.side.tags.write_csv(tmp_path / "tags.csv")
    code = f"import llmrec; print(llmrec.load({str(tmp_path)!r}).fingerprint)"
    found = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "1234"
    }
    assert len(found) == 1
