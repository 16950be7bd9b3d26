import random
import unicodedata

import pytest

from qa.data import Label
from qa.data.formats.alignment import Outcome, align


@pytest.mark.parametrize(
    ("context", "text", "start", "label", "outcome"),
    [
        ("a\r\nb\r\nOslo", "Oslo", 4, Label("Oslo", 6), Outcome.REPAIRED),
        ("in Oslo", "Oslo", 0, Label("Oslo", 3), Outcome.REPAIRED),
        ("in Oslo", "Oslo", -1, Label("Oslo", 3), Outcome.REPAIRED),
        ("in Oslo", "Oslo", -4, Label("Oslo", 3), Outcome.REPAIRED),
        ("in Oslo", "Oslo", 10**30, Label("Oslo", 3), Outcome.REPAIRED),
        ("in Oslo", "Oslo", None, Label("Oslo", 3), Outcome.GIVEN),
        ("in Oslo now", " Oslo ", 2, Label("Oslo", 3), Outcome.GIVEN),
        ("Oslo", " Oslo ", 0, Label("Oslo", 0), Outcome.REPAIRED),
        ("Oslo", "Oslo", 0, Label("Oslo", 0), Outcome.GIVEN),
        ("in Oslo", "Bergen", 3, Label("Bergen", None), Outcome.ABSENT),
        ("the 1990s, not 19", "19", 4, Label("19", 4), Outcome.GIVEN),
        ("a party for art", "art", None, Label("art", 12), Outcome.GIVEN),
        ("fifth-generation", "generation", None, Label("generation", 6), Outcome.GIVEN),
        ("Oslo or Oslo", "Oslo", None, Label("Oslo", 0), Outcome.GUESSED),
        ("Oslo and then again Oslo", "Oslo", 15, Label("Oslo", 20), Outcome.REPAIRED),
        ("Oslo and then again Oslo", "Oslo", 8, Label("Oslo", 0), Outcome.REPAIRED),
        ("東京は首都です。", "首都", 9, Label("首都", 3), Outcome.REPAIRED),
        ("a cafe\u0301 here", "café", 2, Label("café", 2, 7), Outcome.REPAIRED),
        ("a café here", "cafe\u0301", 2, Label("cafe\u0301", 2, 6), Outcome.REPAIRED),
        ("in New\u00a0York’s\r\nport", "new york's port", 3, Label("new york's port", 3, 19), Outcome.REPAIRED),
        ("at O’Hare", "O'Hare", None, Label("O'Hare", 3), Outcome.GIVEN),
        ("party, then Art", "art", None, Label("art", 12), Outcome.GIVEN),
        ("In 1957 seven men came", "7", 7, Label("7", 6), Outcome.REPAIRED),
        ("ill: humans and swine", "humans and swin", 3, Label("humans and swin", 5), Outcome.REPAIRED),
        ("7 men came in 1957, not later", "7", 22, Label("7", 0), Outcome.REPAIRED),
        ("他在1931年来到", "1931", None, Label("1931", 2), Outcome.GIVEN),
        ("กรุงเทพเป็นเมืองหลวง", "เมือง", None, Label("เมือง", 11), Outcome.GIVEN),
        ("서울에서 산다", "서울", None, Label("서울", 0), Outcome.GIVEN),
        ("It cost 1,500.", "1,500", None, Label("1,500", 8), Outcome.GIVEN),
        ("because", "US", None, Label("US", None), Outcome.ABSENT),
    ],
)
def test_align(context, text, start, label, outcome):
    assert align(context, text, start) == (label, outcome)


@pytest.mark.parametrize("start", [None, -1, 999])
@pytest.mark.parametrize(
    ("context", "text"),
    [
        ("In 1957 seven men came", "7"),
        ("1,500, not 21500", "1500"),
        ("1,500 or 500.5", "500"),
        ("well-known", "-"),
        ("他在１９５７年来到", "７"),
        ("भारतीय", "भारत"),
    ],
)
def test_only_a_start_that_hits_puts_a_label_inside_a_word(context, text, start):
    assert align(context, text, start) == (Label(text, None), Outcome.ABSENT)


@pytest.mark.parametrize(
    ("text", "end", "span"),
    [
        ("long term plan", 35, (21, 35)),
        ("long term plan", 34, (21, 35)),
        ("the long term plan", 35, (21, 35)),
        ("another thing", 35, (None, None)),
    ],
)
def test_a_marked_span_holds_an_answer_that_is_spelled_otherwise(text, end, span):
    assert align("The club praised its long-term plan", text, 21, end)[0] == Label(text, *span)


# For each unit: text that drifts far in that unit, and how a tool counts it.
COUNTERS = {
    "UTF-8": ("é", lambda before: len(before.encode())),
    "UTF-16": ("😀", lambda before: len(before.encode("utf-16-le")) // 2),
    "CRLF as one": ("\r\n", lambda before: len(before.replace("\r\n", "\n"))),
    "LF as two": ("\n", lambda before: len(before.replace("\n", "\r\n"))),
    "browser": ("😀\r\n\r\n", lambda before: len(before.replace("\r\n", "\n").encode("utf-16-le")) // 2),
    "NFC": ("e\u0301", lambda before: len(unicodedata.normalize("NFC", before))),
    "NFD": ("한", lambda before: len(unicodedata.normalize("NFD", before))),
    "from 1": ("x", lambda before: len(before) + 1),
    "words": ("word ", lambda before: len(before.split())),
}


@pytest.mark.parametrize("unit", COUNTERS)
def test_an_offset_in_another_unit_finds_its_occurrence(unit):
    filler, count = COUNTERS[unit]
    generator = random.Random(0)
    found = 0
    for _ in range(100):
        lead = filler * generator.randrange(40, 80) + " "
        context = lead + "Oslo " + "or " * generator.randrange(4) + "Oslo"
        start = generator.choice([len(lead), len(context) - 4])
        found += align(context, "Oslo", count(context[:start])) == (Label("Oslo", start), Outcome.REPAIRED)
    assert found == 100


def spelling(text):
    return unicodedata.normalize("NFC", text).lower().split()


def test_any_slice_is_found_at_its_offset_and_never_misplaced():
    generator = random.Random(1)
    for _ in range(500):
        context = "".join(generator.choices(["a", "B", " ", "\r\n", "é", "e\u0301", "😀", "東", ".", "("], k=30))
        start = generator.randrange(len(context))
        text = context[start : start + generator.randint(1, 6)]
        if text.strip():
            assert align(context, text, start)[0] == Label(text.strip(), start + text.index(text.strip()))
            label, _ = align(context, text, generator.choice([None, generator.randint(-5, 99)]))
            assert label.text == text.strip()
            assert spelling(label.located_text(context)) == spelling(text)
