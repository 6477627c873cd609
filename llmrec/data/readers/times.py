"""Times as people spell them, turned into Unix seconds. A time without a zone is taken as UTC."""

from contextlib import suppress
from typing import cast

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers.numbers import AmbiguousError, to_numbers
from llmrec.data.readers.table import in_parallel
from llmrec.errors import DataError

_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UNIT_NAMES = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_EXCEL_EPOCH = 25_569  # the serial number of 1970-01-01
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)
_ISO = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d")
_LOCAL = tuple(
    f"{date} {clock}"
    for date in ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
    for clock in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
)
_SAMPLE = 1000
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/., 年]+)"
    r"(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 月]+(?<c>[0-9]{4}|[0-9]{1,2})[.日]?"
    r"(?:(?:t|,? +(?:at )?)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))? *(?<half>[ap])?(?:\.?m\.?)?)?"
    r" *(?:z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?$"
)


def looks_like_times(column: pl.Series) -> bool:
    """Whether most cells are dates, or numbers as large as Unix times."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return False
    text = _tidy(column.drop_nulls().cast(pl.String))
    dated = text.str.contains(_SPELLING) | (to_numbers(text, None, large=False) > 1.9e7)
    return dated.sum() > len(text) / 2


def to_seconds(column: pl.Series, options: ReadOptions) -> tuple[pl.Series, str | None]:
    """The times, with null where a cell is none, and how they were read if that was a choice."""
    pattern, how = options.date_format, None
    if column.dtype in (pl.Date, pl.Datetime):
        return _epoch(column), None
    if pattern and pattern not in (*_UNITS, "excel"):
        try:
            seconds = _strptime(column.cast(pl.String).str.strip_chars(), pattern)
        except pl.exceptions.PolarsError as error:
            raise DataError(
                f"{pattern} is not a date format. Give a pattern such as %d/%m/%Y %H:%M, or one "
                "of s, ms, us, ns and excel."
            ) from error
    elif pattern or _mostly_numbers(column):
        seconds, how = _from_numbers(to_numbers(column, options.decimal, large=False), pattern)
    else:
        seconds, how = _from_text(column.cast(pl.String), options.day_first)
    return _only(seconds, seconds.is_between(*_YEARS_1_TO_9999)), how


def _only(values: pl.Series, sound: pl.Series) -> pl.Series:
    return values if sound.all() else values.set(~sound.fill_null(False), None)


def _mostly_numbers(column: pl.Series) -> bool:
    sample = to_numbers(column.head(1000).drop_nulls(), None, large=False)
    return sample.count() > len(sample) / 2


def _epoch(times: pl.Series) -> pl.Series:
    return _divide(times.dt.epoch("us"), 10**6)


def _divide(values: pl.Series, by: int) -> pl.Series:
    # Polars multiplies by the reciprocal, which would turn whole seconds into near misses.
    return values.cast(pl.Float64) / pl.repeat(float(by), len(values), eager=True)


def _strptime(text: pl.Series, pattern: str) -> pl.Series:
    times = pl.first().str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    return _epoch(in_parallel(text, times))


def _from_numbers(numbers: pl.Series, unit: str | None) -> tuple[pl.Series, str | None]:
    if unit is None:
        sample = numbers.gather_every(len(numbers) // 1000 + 1)
        usual = cast(float, sample.filter(sample.is_finite()).quantile(0.5, "higher") or 0)
        for scale, pattern in ((1, "%Y%m%d"), (10**6, "%Y%m%d%H%M%S")):
            if 19_700_101 <= usual / scale < 21_000_101:
                digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
                dates = _strptime(digits, pattern)
                if dates.count() > 0.9 * len(dates):
                    return dates, f"dates written as {pattern}"
        if numbers.is_between(30_000, 60_000).all():
            unit = "excel"
        elif usual < 5e8:
            return numbers, "seconds from an unknown start"
        else:
            unit = next((unit for unit in _UNITS if usual / _UNITS[unit] < 1e11), "ns")
            # Another unit, or a number that was cut off.
            numbers = _only(numbers, numbers.is_between(usual / 5, usual * 5))
    if unit == "excel":
        return ((numbers - _EXCEL_EPOCH) * 86_400).round(), "a spreadsheet's serial numbers"
    if unit == "s":
        return numbers, None
    return _divide(numbers, _UNITS[unit]), f"Unix {_UNIT_NAMES[unit]}"


def _tidy(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def _from_text(text: pl.Series, day_first: bool | None) -> tuple[pl.Series, str | None]:
    """By one pattern if that reads every cell, which is many times faster than ``_from_parts``."""
    sample = text.gather_every(len(text) // _SAMPLE + 1).drop_nulls()
    patterns, how = [], None
    if sample.str.contains("^[0-9]{4}-").all():
        patterns = [max(_ISO, key=lambda pattern: _strptime(sample, pattern).count())]
    elif len(text) > _SAMPLE:
        with suppress(AmbiguousError):
            expected, how = _from_parts(sample, day_first)
            patterns = [each for each in _LOCAL if _strptime(sample, each).equals(expected)]
    if len(patterns) == 1:  # with two, the sample does not tell the day from the month
        seconds = _strptime(text, patterns[0])
        if seconds.count() == text.count() and (seconds > -3e10).all():
            return seconds, how
    return _from_parts(text, day_first)


def _from_parts(text: pl.Series, day_first: bool | None) -> tuple[pl.Series, str | None]:
    spellings = text.drop_nulls().unique(maintain_order=True)
    parts = _tidy(spellings).str.extract_groups(_SPELLING).struct.unnest()
    a, b = (pl.col(name).cast(pl.Int32, strict=False) for name in "ab")
    year_last = (pl.col("a").str.len_bytes() < 3) & b.is_not_null()
    local = parts.select(a, b, spelling=spellings).filter(parts.select(year_last).to_series())
    if day_first is None and local.height:
        day_first = _is_day_first(local, text)
    seconds = parts.select(_assemble(bool(day_first))).to_series()
    how = f"dates with the {'day' if day_first else 'month'} first" if local.height else None
    return text.replace_strict(spellings, seconds, default=None, return_dtype=pl.Float64), how


def _is_day_first(dates: pl.DataFrame, text: pl.Series) -> bool:
    days, months = ((dates[name] > 12).any() for name in "ab")
    unsure = dates.filter(pl.col("a") != pl.col("b"), pl.max_horizontal("a", "b") <= 12)
    if days == months and unsure.height + days:
        example = (dates.filter(pl.col("b") > 12) if days else unsure)["spelling"][0]
        problem = "has the month first, and other dates the day"
        problem = problem if days else "could have the day or the month first"
        remedy = "Pass --day-first or --month-first."
        raise AmbiguousError(text.index_of(example) or 0, f'the date "{example}" {problem}', remedy)
    return days


def _assemble(day_first: bool) -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False)

    def named(name: str) -> pl.Expr:
        months = {month: float(n) for n, month in enumerate(_MONTHS, 1)}
        return pl.col(name).str.head(3).replace_strict(months, default=None)

    a, b, c = map(number, "abc")
    year_first = a.is_not_null() & (pl.col("a").str.len_bytes() == 4)
    day_leads = a.is_not_null() & (b.is_null() | day_first)
    year = pl.when(year_first).then(a).when(pl.col("c").str.len_bytes() == 4).then(c)
    # In 24-01-15 either end could be the year, so it is left unread.
    short = (pl.col("c").str.len_bytes() == 2) & ((pl.col("mark") != "-") | (a + b).is_null())
    year = year.when(short).then(c + pl.when(c < 70).then(2000).otherwise(1900))
    first, second = a.fill_null(named("a")), b.fill_null(named("b"))
    month = pl.when(year_first | day_leads).then(second).otherwise(first)
    day = pl.when(year_first).then(c).when(day_leads).then(a).otherwise(b)
    date = pl.format("{}-{}-{}", *(part.cast(pl.Int32) for part in (year, month, day)))
    midnight = date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("d").cast(pl.Float64) * 86_400

    hour, half = number("hour").fill_null(0), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    clock = hour * 3600 + number("minute").fill_null(0) * 60 + number("second").fill_null(0)
    offset = number("hours").fill_null(0) * 3600 + number("minutes").fill_null(0) * 60
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    return pl.when(hour < 24).then(midnight + clock - offset)
