"""Read dates and times as days since 1970, once for each order of day and month."""

import re
from datetime import date, timedelta
from functools import cache
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.text import fold

Fields = tuple[str, ...] | None

ORDERS = ("day-first", "month-first")
YEAR_FIRST = "year-first"  # needed only with two-digit years; 2024-01-31 reads the same in all
COMPACT = r"(19[0-9]{2}|20[0-9]{2}|9999)(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"  # 20240131
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?)?"
_PIVOT = 40  # as a rule, the last of a column's two-digit years is from 1940 to 2039
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PERIODS = [
    re.compile(pattern)
    for part in (r"q(?P<quarter>[1-4])", r"w(?P<week>[0-4]?\d|5[0-3])")
    for pattern in (rf"{_YEAR}[-/_ ]?{part}", rf"{part}[-/_, ]+{_YEAR}")
]
_EPOCH = date(1970, 1, 1).toordinal()
_TIME = re.compile(
    r"(?:^|(?<=\D))(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[ecmp][sd]t|[cew]es?t|[bij]st)?(?:([-+])(\d\d):?(\d\d)?)?"
)
_FILLER = {"t", "st", "nd", "rd", "th", "er", "of", "at", "de", "年", "月", "日", "년", "월", "일"}


def read(
    texts: pd.Series, seen: NDArray[np.bool_], order: str | None, first_year: int | None
) -> tuple[dict[str, NDArray[np.float64]], int | None]:
    """For each order, the value of each text: NaN where it is no date in that order.

    Two-digit years count from `first_year`. If it is None, the `seen` texts choose it.
    """
    standard = texts.str.fullmatch(_ISO).to_numpy(bool)
    values = np.full(len(texts), np.nan)
    values[standard] = days(pd.to_datetime(texts[standard], format="ISO8601", errors="coerce"))
    rest = np.isnan(values)
    parts = [_split(text) for text in texts[rest]]
    pairs = {f for fields, _ in parts if fields and len(fields) == 2 for f in fields if f.isdigit()}
    if _are_days(pairs):  # "15 Mar" has no year, where "Mar-15" may have no day
        parts = [((*f, "2000") if f and len(f) == 2 else f, time) for f, time in parts]
    short = [f for f, _ in parts if f and len(f) == 3 and len(f[0]) <= 2 and f[1].isdecimal()]
    first, middle, last = ({fields[place] for fields in short} for place in range(3))
    year_first = _are_days(last) and len(first) < len(last) and max(map(int, middle)) <= 12
    orders = (YEAR_FIRST,) if order == YEAR_FIRST or year_first else ORDERS
    found = {each: [_ordered(fields, each) for fields, _ in parts] for each in orders}
    if first_year is None:
        known = compress(found[orders[0]], seen[rest])
        first_year = _first_year({int(f[0]) for f in known if f and _is_short(f[0])})
    readings = {each: values.copy() for each in orders}
    for each, reading in readings.items():
        reading[rest] = [_day(fields, first_year or 1900 + _PIVOT) for fields in found[each]]
        reading[rest] += [time for _, time in parts]
    return readings, first_year


def _first_year(years: set[int]) -> int | None:
    """Where the hundred years start: in the middle of the widest gap between two-digit years."""
    if not years:
        return None
    ends = np.sort([1940 + (year - _PIVOT) % 100 for year in years])
    gaps = np.diff(ends, append=ends[0] + 100)
    widest = gaps.argmax() if gaps.max() > 2 * gaps[-1] else -1  # a near tie keeps the usual years
    start = ends[widest] + gaps[widest] - 100
    return int(start - (gaps[widest] - 1) // 2 + 100 * (start < 1900))


def days(values: pd.Series) -> NDArray[np.float64]:
    """A column of timestamps as days since 1970."""
    since = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return (since / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def spelt(day: float) -> str:
    """The date on which a number of days since 1970 falls."""
    return date.fromordinal(_EPOCH + int(np.floor(day))).isoformat()


def _is_short(year: str) -> bool:
    return len(year) == 2 and year.isdecimal()


def _are_days(fields: set[str]) -> bool:
    return len(fields) >= 28 and all(field.isdecimal() and int(field) <= 31 for field in fields)


@cache
def _names() -> tuple[dict[str, int], set[str]]:
    """The number of each month's name, and the weekdays, in the main Western languages."""
    from babel.dates import get_day_names, get_month_names

    months, weekdays = {"sept": 9, "mrz": 3}, set()
    for language in ("en", "de", "fr", "es", "pt", "it", "nl"):
        for width in ("wide", "abbreviated"):
            names = get_month_names(width, locale=language)
            months |= {fold(name).rstrip("."): number for number, name in names.items()}
            weekdays |= {
                fold(n).rstrip(".") for n in get_day_names(width, locale=language).values()
            }
    return months, weekdays - months.keys()


def _split(text: str) -> tuple[Fields, float]:
    """A text's date fields (none for a time of day, None for no date), and its time in days."""
    text, time = fold(text), 0.0
    if clock := _TIME.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
        hours = int(hour) % 12 + 12 * (half == "p") if half in "ap" else int(hour)
        zone = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
        time = ((hours * 60 + int(minute) - zone) * 60 + float(second.replace(",", "."))) / 86400
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
        if not text.strip():
            return (), time
    if len(text) > 40 or not re.search(r"\d\d", text):
        return None, time
    if period := next(filter(None, (pattern.fullmatch(text) for pattern in _PERIODS)), None):
        year, count = int(period["year"]), int(period[3 - period.re.groupindex["year"]])
        if "quarter" in period.re.groupindex:
            return (str(year), str(3 * count - 2), "1"), time
        monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=count - 1)
        return tuple(str(monday).split("-")), time
    if compact := re.fullmatch(COMPACT, text.strip(" t")):
        return compact.groups(), time
    fields = [f for f in re.findall(r"\d+|[^\W\d]+", text) if f not in _FILLER]
    if not 2 <= len(fields) <= 4:
        return None, time
    if not fields[0].isdigit() and fields[0] in _names()[1]:
        del fields[0]
    if re.match(r"\d\d?\.\d\d?\.\d{4}", text) and int(fields[1]) <= 12:
        return tuple(fields[2::-1]), time  # with dots, the day always comes first
    return tuple(fields), time


def _ordered(fields: Fields, order: str) -> Fields:
    """The fields as year, month and day."""
    if not fields:
        return fields
    digits = [field for field in fields if field.isdigit()]
    words = [field for field in fields if not field.isdigit()]
    try:
        if words:
            (month,) = (str(_names()[0][word]) for word in words)
            day, year = digits if len(digits) == 2 else ("1", *digits)
            if len(day) == 4:
                day, year = year, day
        elif len(digits) == 2:
            month, year = sorted(digits, key=len)
            day = "1" if len(year) == 4 else "0"
        elif len(digits[0]) == 4 or order == YEAR_FIRST:
            year, month, day = digits
        else:
            first, second, year = digits
            day, month = (first, second) if order == ORDERS[0] else (second, first)
        return year, month, day
    except (KeyError, ValueError):
        return None


def _day(fields: Fields, first_year: int) -> float:
    if not fields:
        return np.nan if fields is None else 0.0
    try:
        year, month, day = map(int, fields)
        year = {2: first_year + (year - first_year) % 100, 4: year}[len(fields[0])]
        return date(year, month, day).toordinal() - _EPOCH
    except (KeyError, ValueError, OverflowError):
        return np.nan
