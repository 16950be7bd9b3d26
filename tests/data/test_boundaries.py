import numpy as np
import pytest

from qa.data.features import as_asked, prepare
from qa.data.tokenizers.words import SPECIAL_WORDS, WordTokenizer
from qa.settings import SearchSettings

WORDS = WordTokenizer(SPECIAL_WORDS)


def units(tokenizer, text):
    """The smallest stretches that an answer may begin and end at."""
    tokens = tokenizer.tokenize(["a.", text, "bc"])
    own = slice(tokens["text_first"][1], tokens["text_first"][2])
    starts, ends = tokens["starts"][own][tokens["can_start"][own]], tokens["ends"][own][tokens["can_end"][own]]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


@pytest.mark.parametrize(
    "expected",
    [
        "Go to |id.norvik.example|,| click",
        "(|https://a-b.example/x?y=1|)|.",
        "it-help@example|;| v2.3.1| at |10:30|,| 1,500.50|.",
        "søren.ødegård@norvik.no| or |Portal.Norvik.Example|,| now",
        "fifth|-|generation| and|/|or| ended|.|Then",
    ],
)
def test_addresses_versions_and_numbers_stay_whole(expected, bundled_reader):
    for tokenizer in (WORDS, bundled_reader.tokenizer):
        assert units(tokenizer, expected.replace("|", "")) == expected.replace("|", " ").split()


@pytest.mark.parametrize(
    "text",
    [
        "One.\n\n|Two.\r\n \r\n|Three",
        "Sick leave\n|If you are ill, tell us.\n\n|Who pays?\n|We do.",
        "The prize went to the writer who was born in\nOslo, and to\nBergen.",
        "The report was written by Greta\nHolm Larsen in 2019.",
        "Storgata 5\nOslo\nNorway",
        "Bring:\nBoots\nWater",
    ],
)
def test_blank_lines_and_headings_end_a_paragraph_but_wrapped_lines_and_lists_do_not(text):
    tokens = WORDS.tokenize([plain := text.replace("|", "")])
    opening = tokens["starts"][np.diff(tokens["paragraph"], prepend=-1) != 0]
    assert [plain[start:end] for start, end in zip(opening, [*opening[1:], None], strict=True)] == text.split("|")


def test_an_answer_keeps_clear_of_a_cut_edge_and_every_span_has_a_window():
    settings = SearchSettings(context_len=40, window_overlap=0.4, max_answer_len=6)
    features = prepare([("Why?", " ".join(["word"] * 150))], WORDS, settings)
    batch, first = features.batch(np.arange(len(features))), features.tokens["text_first"][1]
    allowed = [set(token[can] - first) for token, can in zip(batch["token"], batch["can_end"], strict=True)]
    assert allowed[:2] == [set(range(35)), set(range(29, 59))] and max(allowed[-1]) == 149
    assert all(any({start, start + 5} <= each for each in allowed) for start in range(145))


def test_a_comma_before_four_digits_parts_two_numbers(bundled_reader):
    assert units(bundled_reader.tokenizer, "450,1931 and 450,193") == ["450", ",", "1931", "and", "450,193"]


def test_a_link_longer_than_the_cap_is_answered_whole(bundled_reader):
    link = "https://forms.example/d/e/1FAIpQLSfXk29dLq8ZpT3vYw7RbN4mC6hJ0sUeGaKx5oWiP/view"
    (found,) = bundled_reader.candidates([("Where is the form?", context := f"The form is at {link} and is short.")])
    assert context[found.spans[0].start : found.spans[0].end] == link


def test_a_question_gets_the_mark_that_it_lacks(reader):
    assert list(map(as_asked, ["who signed ", "Who?", "Name one.", "何年"])) == [
        "who signed?",
        "Who?",
        "Name one.",
        "何年?",
    ]
    assert as_asked('who signed "the treaty"').endswith('"?') and as_asked(" ") == ""
    context = "The treaty was signed by France."
    assert reader.answer("who signed", context) == reader.answer("who signed?", context)
