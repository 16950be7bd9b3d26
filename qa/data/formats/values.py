"""Single values, however a tool or a spreadsheet has typed them."""

import math
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

from qa.core import limits
from qa.core.errors import InputError

TRUTH = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0", ""), False
)
THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")
MONTHS = "January February March April May June July August September October November December"


def as_text(value: object, field: str, place: str) -> str:
    """A text field. Null and NaN are blank, as an empty cell is. A number gives its digits, and a date 1931-05-03."""
    if isinstance(value, str):
        if len(value) > limits.MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{place}: the {field} has {len(value):,} characters, over the limit of {limits.MAX_TEXT_CHARACTERS:,}."
            )
        # JSON can hold half of a UTF-16 pair, which nothing can encode. Its stand-in keeps the offsets.
        return value if value.isascii() else HALF_CHARACTER.sub("\ufffd", value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(value, int | Decimal | date | time | timedelta | UUID):
        return str(value).removesuffix(" 00:00:00")
    raise InputError(f"{place}: the {field} must be text, not {value!r:.40}.")


def as_answer_text(value: object, context: str, place: str) -> str:
    """An answer. A spreadsheet keeps "3 May 1931" or "25%" as a value, so its spelling is taken from the context."""
    text = as_text(value, "answer", place)
    if isinstance(value, str):
        return text
    for spelling in (text, *_spellings(value)):
        if re.search(rf"(?<!\d)(?<!\d[.,]){re.escape(spelling)}(?![.,]?\d)", context):
            return spelling
    return text


def as_truth(value: object, place: str) -> bool:
    """The value of `is_impossible`."""
    if isinstance(value, bool):
        return value
    word = as_text(value, "is_impossible", place).strip().lower()
    if word not in TRUTH:
        raise InputError(f"{place}: is_impossible must be true or false, not {value!r:.40}.")
    return TRUTH[word]


def as_offset(value: object) -> int | None:
    """A whole number however it is spelled, or None. It is only a hint: the answer's text has the last word."""
    if value is None or type(value) is int:
        return value
    spelled = str(value).strip()
    try:
        return int(float(re.sub(r"\D", "", spelled) if THOUSANDS.fullmatch(spelled) else spelled.replace(",", ".")))
    except (ValueError, OverflowError):
        return None


def _spellings(value: object) -> list[str]:
    if isinstance(value, datetime) and value.time() != time():
        return [f"{value:%Y-%m-%d %H:%M}"]
    if isinstance(value, date):
        return _date_spellings(value)
    if isinstance(value, time):
        hour, half = value.hour % 12 or 12, "am" if value.hour < 12 else "pm"
        clocks = [f"{hour}:{value:%M}", *([str(hour)] if value.minute == 0 else [])]
        halves = [f"{clock}{ending}" for clock in clocks for ending in (f" {half}", f" {half.upper()}", half)]
        return [*halves, f"{value:%H:%M}", f"{value.hour}:{value:%M}"]
    if isinstance(value, float) and not value.is_integer():
        percent = f"{100 * value:.13g}"
        with_point = [f"{percent}%", f"{percent} %", f"{value:.15g}", f"{value:,.15g}"]
        with_point += [f"{value:.2f}", f"{value:,.2f}"] if round(value, 2) == value else []
        return with_point + [each.translate(str.maketrans(".,", ",.")) for each in with_point]
    return []


def _date_spellings(value: date) -> list[str]:
    year, month, day = value.year, value.month, value.day
    full = MONTHS.split()[month - 1]
    spellings = [each for name in (full, full[:3]) for each in (f"{day} {name} {year}", f"{name} {day}, {year}")]
    for d, m in ((f"{day}", f"{month}"), (f"{day:02}", f"{month:02}")):
        spellings += [f"{d}.{m}.{year}", f"{d}/{m}/{year}", f"{m}/{d}/{year}", f"{d}-{m}-{year}", f"{year}/{m}/{d}"]
    # A spreadsheet fills in the first day, or the present year, where the date has none.
    return spellings + ([f"{full} {year}"] if day == 1 else []) + [f"{day} {full}", f"{full} {day}"]
