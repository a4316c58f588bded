"""Read numbers as people write them, once for each decimal mark. A duration is a number of days."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rashomon_lab.reading.text import fold

MARKS = (".", ",")
_CURRENCY = re.compile(
    r"(?:us|r|[acs]|nz|hk|nt|mx)?[$¢£¥\u20a0-\u20c0฿]"
    r"|(?<![a-z])(?:usd|eur|gbp|chf|jpy|cny|inr|brl|cad|aud|sek|nok|dkk|pln|kr|zł|kč)(?![a-z])\.?"
)
_SIGNED = re.compile(
    r"(?P<before>[-+(]?) ?(?P<digits>[\d.,][\d.,' ]*?(?:e[-+]?\d+)?) ?(?P<after>[-)]?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_WHOLE = r"-?[0-9]+"
_DECIMAL = r"-?[0-9]+[.,][0-9]+"
_THOUSANDS = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"  # or else three decimals
_BOUND = r"^(?:[<>]=?|[≤≥~≈]) ?| ?\+$"
_SHORT, _LONG = r"(\d+):[0-5]\d(?:\.\d+)?", r"(\d+):\d\d:[\d.]+"
_DURATION = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):(\d+(?=:)|[0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def read(texts: pd.Series) -> dict[str, NDArray[np.float64]]:
    """For each decimal mark, the value of each text: NaN where it is no number under that mark."""
    whole, decimal = (texts.str.fullmatch(p).to_numpy(bool) for p in (_WHOLE, _DECIMAL))
    values = np.full((2, len(texts)), np.nan)
    values[:, whole] = _floats(texts[whole])
    for own, mark in enumerate(MARKS if decimal.any() else ()):
        marked = decimal & texts.str.contains(mark, regex=False).to_numpy(bool)
        values[own, marked] = _floats(texts[marked].str.replace(mark, ".", regex=False))
        marked &= texts.str.fullmatch(_THOUSANDS).to_numpy(bool)
        values[1 - own, marked] = np.rint(1000 * values[own, marked])
    rest = ~(whole | decimal)
    if rest.any():
        values[:, rest] = np.transpose([_read_one(text) for text in texts[rest]])
    return dict(zip(MARKS, np.where(np.isfinite(values), values, np.nan), strict=True))


def are_minutes(texts: pd.Series) -> bool | None:
    """Whether 59:10 is minutes and seconds, as it is beside 1:02:03. None if there is none such.

    Alone, or among times of day such as 17:45:10, it is hours and minutes.
    """
    timed = texts[texts.str.contains(":", regex=False)]
    short, long = (timed.str.extract(f"^{p}$")[0].dropna().astype(float) for p in (_SHORT, _LONG))
    if short.empty:
        return None
    return bool(len(long) and (long.median() < 6 or long.max() < 24 <= short.max()))


def with_hours(texts: pd.Series) -> pd.Series:
    """59:10 as 0:59:10."""
    return texts.mask(texts.str.fullmatch(_SHORT), "0:" + texts)


def without_bounds(texts: pd.Series) -> pd.Series:
    """90+ as 90, and <5 as 5."""
    return texts.str.replace(_BOUND, "", regex=True)


def is_number(text: str) -> bool:
    """Whether the text is a number under either decimal mark."""
    return not np.isnan(_read_one(text)).all()


def _floats(texts: pd.Series) -> NDArray[np.float64]:
    return texts.astype("string[pyarrow]").astype("float64[pyarrow]").to_numpy(float)


def _read_one(text: str) -> list[float]:
    if ":" in text and (duration := _DURATION.fullmatch(text)):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        return [(((days * 24 + hours) * 60 + minutes) * 60 + seconds) / 86400] * 2
    text = _CURRENCY.sub("", fold(text), count=1)
    percent = "%" in text
    match = _SIGNED.fullmatch(text.replace("%", "", 1).strip()) if len(text) < 60 else None
    signs = match["before"] + match["after"] if match else ""
    if not match or signs not in ("", "+", "-", "()") or not re.match(r"\W?\d", match["digits"]):
        return [np.nan, np.nan]
    values = []
    for mark in MARKS:
        value = np.nan
        if _DIGITS[mark].fullmatch(match["digits"]):
            plain = re.sub(rf"[^\de+{mark}-]", "", match["digits"]).replace(mark, ".")
            mantissa, _, exponent = plain.partition("e")
            value = float(f"{mantissa}e{int(exponent or 0) - 2 * percent}")
        values.append(-value if signs in ("-", "()") else value)
    return values
