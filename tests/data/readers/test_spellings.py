"""Files as people save them give the clean file's result, or a question."""

import gzip
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.data.load import load
from llmrec.data.readers import read_columns
from llmrec.errors import DataError

CLEAN = "user,item,rating\nJosé,007,4.5\nNA,7,3\nJosé,7,1\n"
ROWS = [("José", "007", 4.5), ("NA", "7", 3.0), ("José", "7", 1.0)]
SAVED = {
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16 big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",007", ', "007"'),
    "aligned": CLEAN.replace(",", "   "),
    "empty rows": "\n\n" + CLEAN.replace("\nNA", "\n,,\n  \nNA") + ",,\n\n",
    "title": "Ratings, all shops\nExported,2024-01-05\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.partition("\n")[2],
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "other names": CLEAN.replace("user,item,rating", "REVIEWER-ID,Product Id,Stars (1-5)"),
    "index column": ",user,item,rating\n0,José,007,4.5\n1,NA,7,3\n2,José,7,1\n",
    "columns named like patterns": CLEAN.replace("\n", ",,\n").replace(",,", ",*,^.*$", 1),
    "joined files": CLEAN.replace("\nNA", "\nuser,item,rating\nNA"),
}


@pytest.mark.parametrize("variant", SAVED)
def test_saved_variants(save, variant):
    assert load(save(SAVED[variant])).to_frame().rows() == ROWS


def test_archives_and_odd_paths(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    assert load(tmp_path / "a.zip").to_frame().rows() == ROWS
    assert load(save(gzip.compress(CLEAN.encode()), "a [1]/Log.CSV.GZ")).name == "Log"


def test_a_named_encoding(save):
    assert (
        load(save("user,item\nЮлия,1\n".encode("cp1251")), encoding="cp1251").user_ids[0] == "Юлия"
    )


@given(
    st.text(st.characters(exclude_categories=["C", "Z", "M"], exclude_characters='",#'), min_size=1)
)
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, title):
    path = tmp_path_factory.getbasetemp() / "titles.csv"
    path.write_bytes(f"item,title\n1,{title}\n".encode())
    assert read_columns(path, ["item", "title"])["title"][0] == title


def test_stray_quotes_in_tab_separated_text_swallow_no_rows(save):
    data = load(save('user\titem\na\t12" record\nb\t"Hey\nc\t"Jude" live\n'))
    assert data.to_frame()["item"].to_list() == ['12" record', '"Hey', '"Jude" live']


def times(*cells, **options):
    return load(pl.DataFrame({"user": "u", "item": "i", "time": cells}), **options).events["time"]


MOMENT = datetime(2024, 1, 31, 15, 4, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "cell",
    [
        "1706713440",
        "1706713440000",
        "1706713440000000000",
        "1,706,713,440",
        "20240131150400",
        "45322.62777778",
        "2024-01-31T15:04:00Z",
        "2024-01-31 16:34:00+01:30",
        "2024-01-31 15:04:00 UTC",
        "2024/01/31 15:04",
        "31.01.2024 15:04",
        "1/31/24 3:04 PM",
        "Wed, 31 Jan 2024 10:04:00 -0500",
        "January 31st, 2024 at 3:04 p.m.",
        "31-JAN-24 15:04",
    ],
)
def test_time_spellings(cell):
    assert times(cell).to_list() == [MOMENT]


def test_day_and_month_are_told_apart_by_the_whole_column():
    february, january = 1706745600, 1704153600
    assert times("01/02/2024", "13/02/2024")[0] == february
    assert times("01/02/2024", "02/13/2024")[0] == january
    assert times("01/02/2024", day_first=True)[0] == february
    assert times("01/02/2024", day_first=False)[0] == january
    assert times("2024|02|01", date_format="%Y|%m|%d")[0] == february
    with pytest.raises(DataError, match=r'row 2: the date "01/02/2024".*--day-first'):
        times("03/03/2024", "01/02/2024")
    with pytest.raises(DataError, match="month first, and other dates the day"):
        times("13/02/2024", "02/13/2024")


@pytest.mark.parametrize("cell", ["2024-02-30", "24-01-15", "2024-01-01 25:00", "soon"])
def test_what_is_no_time_is_refused(cell):
    with pytest.raises(DataError, match=f'row 2: the time "{cell}"'):
        times("2024-01-01", cell)


def test_date_and_time_in_two_columns(save):
    data = load(save("user,item,Date,Time\nu,i,2024-01-31,15:04\n"))
    assert data.to_frame().rows() == [("u", "i", MOMENT)]


def test_thousands_marks(save):
    def counts(*cells, **options):
        path = save("user;item;plays\n" + "".join(f"u;i;{cell}\n" for cell in cells))
        return load(path, **options).events["count"].to_list()

    assert counts("1.234", "2,5") == [1234, 2.5]
    assert counts("1,234", "1,234,567") == [1234, 1234567]
    assert counts("1\u00a0234", "7") == [1234, 7]
    assert counts("1.234", decimal=",") == [1234]
    with pytest.raises(DataError, match=r'line 3: the mark in "1\.234".*--decimal'):
        counts("7", "1.234")


def test_roles_and_context(save):
    data = load(
        save(
            "review_id,user,business_id,item,Event Type,qty,order_id,zip,Price,daytime,Review\n"
            "r1,u,b,i,view,2,o1,01234,1.5,morning,Fine\n"
        )
    )
    assert data.to_frame().to_dicts() == [
        {"user": "u", "item": "i", "count": 2, "behavior": "view", "basket": "o1"}
        | {"business_id": "b", "zip": "01234", "price": 1.5, "daytime": "morning"}
    ]
    assert set(data.reading.ignored) == {"review_id", "Review"}


def test_unclear_columns_are_asked_about(save):
    path = save("user_id,customer_id,sku\n1,2,3\n")
    with pytest.raises(DataError, match=r'"user_id", "customer_id".*--user-column'):
        load(path)
    assert load(path, user_column="Customer ID").user_ids[0] == "2"
    path = save("wer,was\nu1,i1\nu2,i1\n")
    with pytest.raises(DataError, match="--user-column and --item-column"):
        load(path)
    assert load(path, user_column="was", item_column=1).to_frame().row(0) == ("i1", "u1")
    with pytest.raises(DataError, match="5 columns and no header"):
        load(save("1,2,3,pv,1511544070\n1,3,3,pv,1511544071\n"))


@pytest.mark.parametrize(
    ("content", "roles"),
    [
        ("u1,i1\nu2,i1\n", "user item"),
        ("1,2,2024-01-31\n", "user item time"),
        ("1,2,view,1706713440\n", "user item behavior time"),
        ("1,2,340\n1,3,9100\n1,4,1\n", "user item count"),
        ("B00004Y2UT,A2G60K6GR49L2M,5.0,1706713440\n", "item user rating time"),
    ],
)
def test_roles_by_position(save, content, roles):
    data = load(save(content))
    assert data.reading.columns == {role: str(n) for n, role in enumerate(roles.split(), 1)}
    assert len(data) == content.count("\n")


@pytest.mark.parametrize("content", ["007,b,1\n", "Rank;Item ID;USER;note\n1;b;007;x\n"])
def test_read_columns(save, content):
    lists = read_columns(save(content), ["user", "item", "rank"], ["score"])
    assert lists.to_dicts() == [{"user": "007", "item": "b", "rank": 1.0}]
    assert lists.dtypes == [pl.String, pl.String, pl.Float64]


@pytest.mark.parametrize("pattern", ["%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M"])
@pytest.mark.parametrize("last", [None, "2024-01-01T00:00:00Z"])
def test_a_long_column_of_local_times_is_read_exactly(pattern, last):
    seconds = pl.int_range(3000, eager=True) * 60 * 173 + 1_704_067_200
    spelt = pl.from_epoch(seconds).dt.strftime(pattern).to_list()
    frame = pl.DataFrame({"user": "u", "item": "i", "time": [*spelt, last or spelt[0]]})
    assert load(frame).events["time"].to_list() == [*seconds, seconds[0]]


def test_one_ambiguous_date_in_a_long_column_is_not_guessed():
    times = ["05/05/2024 10:00"] * 3000
    times[1] = "05/06/2024 10:00"
    with pytest.raises(DataError, match="day or the month first"):
        load(pl.DataFrame({"user": "u", "item": "i", "time": times}))
