import pytest

from qa.decoding.scoring import Span
from qa.documents.extraction import Block, Document
from qa.documents.passages import LONGEST, split


def document(*parts):
    """Of (kind, text, page), each on a line of its own."""
    text, blocks, section = "", [], None
    for kind, own, page in parts:
        section = own if kind == "heading" else section
        blocks.append(Block(len(text), len(text) + len(own), page, section, kind))
        text += own + "\n"
    return Document(text, tuple(blocks))


def test_short_blocks_join_within_a_page_and_section_and_rows_stand_alone():
    parts = [
        ("heading", "Handbook", 1),
        ("heading", "Kit", 1),
        ("paragraph", "Bring:", 1),
        ("list", "- boots", 1),
        ("paragraph", "It rains.", 2),
        ("row", "City: Oslo", 2),
        ("row", "City: Rome", 2),
        ("heading", "Room 12", 2),
    ]
    assert [(each.for_reader(), each.page) for each in split(document(*parts))] == [
        ("Kit\n\nBring:\n\n- boots", 1),
        ("Kit\n\nIt rains.", 2),
        ("Kit\n\nCity: Oslo", 2),
        ("Kit\n\nCity: Rome", 2),
        ("Room 12", 2),
    ]


def test_a_span_is_placed_in_the_file_and_kept_within_one_block():
    whole = document(("heading", "Kit", None), ("paragraph", "Bring these:", None), ("list", "- dry boots", None))
    (passage,) = split(whole)

    def located(words):
        start = passage.for_reader().index(words)
        span = passage.locate(Span(start, start + len(words), 0.0))
        return span and whole.text[span.start : span.end]

    assert [located(each) for each in ("dry boots", "Kit", "Kit\n\nBring", "these:\n\n- dry")] == [
        "dry boots",
        None,
        "Bring",
        "these:",
    ]


@pytest.mark.parametrize("unit", ["Sentence number {} is here. ", "word{} ", "字{}"])
def test_a_long_block_is_cut_into_overlapping_pieces_that_lose_nothing(unit):
    units = [unit.format(number) for number in range(2000)]
    whole = document(("paragraph", "".join(units), None))
    pieces = list(split(whole))
    assert all(len(each.text) <= LONGEST and whole.text.startswith(each.text, each.start) for each in pieces)
    assert all(any(one + two in each.text for each in pieces) for one, two in zip(units, units[1:], strict=False))
    assert sum(len(each.text) for each in pieces) < 1.4 * len(whole.text)
