import logging

import numpy as np
import pytest
import regex
from keras import ops

from qa.checkpoints.hub import HubCheckpoint
from qa.core.errors import InputError
from qa.core.limits import MAX_TEXT_CHARACTERS
from qa.data import Example, Label
from qa.data.batches import TrainingBatches
from qa.data.features import prepare
from qa.data.labels import ANSWER, NO_ANSWER, WRONG_PASSAGE, training_features
from qa.data.pipeline import training_pipeline
from qa.data.tokenizers.words import SPECIAL_WORDS, UNKNOWN, WordTokenizer, split_words
from qa.data.windows import cut_windows
from qa.settings import SearchSettings, TrainingSettings
from tests.materials import AWKWARD_TEXTS, TRAIN

WORDS = WordTokenizer([*SPECIAL_WORDS, "oslo", "Bergen"])
SMALL = SearchSettings(context_len=20)
NUMBERS = " ".join(f"w{number}" for number in range(300))


def example(context, answer, question="Which?"):
    return Example("1", question, context, (Label(answer, context.index(answer)),) if answer else ())


def labelled(examples, folder, settings=SMALL, **training):
    return training_features(examples, WORDS, settings, TrainingSettings(**training), folder)


def answers(features, context):
    windows, tokens = features.windows, features.tokens
    spans = zip(windows["answer_start"], windows["answer_end"], strict=True)
    return [context[tokens["starts"][start] : tokens["ends"][end]] for start, end in spans if start >= 0]


@pytest.mark.parametrize("seed", range(5))
def test_windows_cover_each_passage_with_the_stated_overlap(seed):
    random = np.random.default_rng(seed)
    overlap = int(random.integers(0, 6))
    lengths, rooms = random.integers(0, 60, 40, np.int32), overlap + random.integers(1, 20, 40, np.int32)
    expected = []
    for passage, (length, room) in enumerate(zip(lengths, rooms, strict=True)):
        first = 0
        while first < length:
            expected.append((passage, first, min(room, length - first)))
            first = length if first + room >= length else first + room - overlap
    for xp in (np, ops):
        assert list(zip(*map(np.asarray, cut_windows(xp, lengths, rooms, overlap)), strict=True)) == expected


def test_a_step_larger_than_the_window_is_refused():
    with pytest.raises(InputError, match="window_overlap"):
        SearchSettings(window_overlap=-0.5)


def test_words_are_split_at_punctuation_but_numbers_stay_whole():
    assert split_words("“Oslo's” 1,250.5\u00a0km—東京。") == [
        "“",
        "Oslo",
        "'",
        "s",
        "”",
        "1,250.5",
        "km",
        "—",
        "東",
        "京",
        "。",
    ]


def test_a_word_is_looked_up_as_it_is_and_then_in_lower_case():
    tokens = WORDS.tokenize(["OSLO Bergen bergen"])
    assert tokens["word_ids"][tokens["ids"]].tolist() == [3, 4, UNKNOWN]


@pytest.mark.parametrize("family", ["word", "bert", "distilbert", "roberta"])
def test_answer_boundaries_are_distinct_and_keep_marks_with_their_letters(family, checkpoints):
    tokenizer = WORDS if family == "word" else HubCheckpoint(str(checkpoints[family])).tokenizer()
    random = np.random.default_rng(0)
    letters = list("".join(AWKWARD_TEXTS).replace("z", "") + "\ud800")
    for text in [*AWKWARD_TEXTS, *("".join(random.choice(letters, 40)) for _ in range(50))]:
        tokens = tokenizer.tokenize([text])
        for offsets in (tokens["starts"][tokens["can_start"]], tokens["ends"][tokens["can_end"]]):
            assert len(offsets) and (np.diff(offsets) > 0).all()
            assert not any(offset and regex.match(r"\S\p{M}", text[offset - 1 :]) for offset in offsets)


def test_a_transformer_row_is_what_its_tokenizer_makes_of_the_pair(checkpoints):
    for folder in checkpoints.values():
        checkpoint, pair = HubCheckpoint(str(folder)), ("Where is it?", "It is [SEP] in the sea.")
        batch = prepare([pair], tokenizer := checkpoint.tokenizer(), checkpoint.settings.search).batch(np.array([0]))
        assert batch["token_ids"][batch["mask"]].tolist() == tokenizer.pieces.encode(*pair).ids
        assert tokenizer.separator not in batch["token_ids"][batch["passage_mask"]]


def test_a_context_is_tokenised_and_batched_once():
    features = prepare([(f"w{number} ?", "in Oslo today") for number in range(1000)], WORDS, SMALL)
    assert len(features.tokens["ids"]) == 2 * 1000 + 3
    batch = features.batch(np.arange(8))
    assert len(batch["context"]) == 1 and len(batch["question"]) == 8


def test_a_long_question_is_cut_with_a_notice(caplog):
    with caplog.at_level(logging.WARNING):
        features = prepare([("why " * 1000, "because")], WORDS, SMALL)
    assert features.windows["question_count"].tolist() == [60]
    assert "limit of 60" in caplog.text


def test_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        prepare([("Why?", "a" * (MAX_TEXT_CHARACTERS + 1))], WORDS, SMALL)


@pytest.mark.parametrize(
    ("context", "answer", "covered"),
    [("a fifth-generation jet", "generation", "generation"), ("in the 1990s", "19", "1990s"), ("Oslo", "Oslo", "Oslo")],
)
def test_a_label_lands_on_its_covering_tokens(context, answer, covered, tmp_path):
    assert answers(labelled([example(context, answer)], tmp_path), context) == [covered]


@pytest.mark.parametrize("first", range(10, 36, 3))
@pytest.mark.parametrize("length", [1, 4, 12])
def test_only_windows_with_the_whole_answer_are_positive_and_there_always_is_one(first, length, tmp_path):
    answer = " ".join(NUMBERS.split()[first : first + length])
    features = labelled([example(NUMBERS, answer)], tmp_path)
    assert set(answers(features, NUMBERS)) == {answer}
    for start, count, role in zip(*(features.windows[name] for name in ("first", "count", "role")), strict=True):
        held = set(range(start - 2, start - 2 + count)) & set(range(first, first + length))  # the question has 2 tokens
        assert len(held) == (length if role == ANSWER else 0)


def test_windows_without_the_answer_are_subsampled_and_point_at_position_zero(tmp_path):
    features = labelled([example(NUMBERS, "w7")], tmp_path)
    batches = TrainingBatches(features, TrainingSettings())
    (rows,) = batches.epoch(0)
    roles = features.windows["role"][rows]
    assert sorted(roles) == [ANSWER, NO_ANSWER, NO_ANSWER]
    assert batches.batch(rows)["start_target"].argmax(1).tolist() == [8 if role == ANSWER else 0 for role in roles]
    assert len({row for epoch in range(9) for row in batches.epoch(epoch)[0]}) > 3


def test_examples_without_a_usable_answer_are_left_out(tmp_path, caplog):
    lost = Example("2", "Where?", "in Bergen", (Label("Oslo", None),))
    assert labelled([lost, example("in Oslo", "Oslo")], tmp_path).windows["pair"].tolist() == [1]
    assert "Left out 1" in caplog.text
    with pytest.raises(InputError, match="No example"):
        labelled([lost], tmp_path)


def test_the_papers_dropping_of_long_examples(tmp_path):
    examples = [example(NUMBERS, "w7"), example(NUMBERS + " more", "w7"), example("Oslo", "Oslo", "why " * 31)]
    assert labelled(examples, tmp_path, SearchSettings(), drop_long_examples=True).windows["pair"].tolist() == [0]


def test_wrong_passages_are_a_share_of_each_epoch(tmp_path):
    features = labelled(TRAIN, tmp_path, SearchSettings(), wrong_passages=0.1)
    rows = np.concatenate(TrainingBatches(features, TrainingSettings(wrong_passages=0.1)).epoch(0))
    assert np.bincount(features.windows["role"][rows])[[ANSWER, WRONG_PASSAGE]].tolist() == [120, 12]


def test_an_answer_that_its_passage_lacks_does_not_make_that_passage_wrong(tmp_path):
    examples = [Example("", "Is it?", "in Bergen", (Label("Yes", None),), document="b")] * 9 + [
        example("in Oslo", "Oslo")
    ]
    features = labelled(examples, tmp_path, wrong_passages=1.0)
    rows = zip(features.windows["question_count"], features.contexts[features.windows["pair"]], strict=True)
    assert (3, features.contexts[0]) not in list(rows)


def test_the_cache_is_keyed_by_content_and_settings(tmp_path):
    for examples, settings, files in [
        (TRAIN, SMALL, 1),
        (TRAIN, SMALL, 1),
        (TRAIN[1:], SMALL, 2),
        (TRAIN, SearchSettings(), 3),
    ]:
        labelled(examples, tmp_path, settings)
        assert len(list(tmp_path.iterdir())) == files
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert len(labelled(TRAIN, tmp_path, SearchSettings())) == len(TRAIN)


def test_the_pipeline_batches_by_length_and_resumes_mid_epoch(tmp_path):
    batches = TrainingBatches(labelled(TRAIN, tmp_path, SearchSettings()), TrainingSettings(batch_size=16))
    with training_pipeline(batches, 0, range(1), 1) as first, training_pipeline(batches, 10, range(1), 1) as later:
        whole, resumed = [next(first)[0] for _ in range(11)], next(later)[0]
    assert not list(first)
    assert all(np.array_equal(resumed[name], whole[10][name]) for name in resumed)
    assert sorted(np.concatenate(batches.epoch(0))) == list(range(len(TRAIN)))
    assert np.mean([np.mean(batch["passage_mask"]) for batch in whole]) > 0.75
