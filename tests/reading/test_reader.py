import itertools
import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import regex

import qa
from qa.core.errors import InputError
from qa.data.features import prepare
from qa.decoding.answers import Answer
from qa.decoding.scoring import Candidates, Scoring, Span
from tests.materials import AWKWARD_TEXTS, PAIRS, TEXTS


def spans(answers):
    return [(answer.start, answer.end) for answer in answers]


def test_answers_are_separate_slices_of_the_users_text(reader):
    for context in [*AWKWARD_TEXTS, "lone \ud800 surrogate"]:
        answers = reader.answer("What is it?", context, top_k=20)
        assert answers and all(one[1] <= other[0] for one, other in itertools.pairwise(sorted(spans(answers))))
        assert [answer.score for answer in answers] == sorted((answer.score for answer in answers), reverse=True)
        for answer in answers:
            assert context[answer.start : answer.end] == answer.text != "" and 0 <= answer.score <= 1
            assert not any(edge and regex.match(r"\S\p{M}", context[edge - 1 :]) for edge in (answer.start, answer.end))


def test_a_one_word_context_has_one_answer(reader):
    for word in ("a", "Moonstones", "Cafe\u0301s"):
        assert [answer.text for answer in reader.answer("What?", word, top_k=20)] == [word]


def test_fewer_answers_are_a_prefix_of_more(reader):
    four, five, thirty = (spans(reader.answer(PAIRS[0][0], " ".join(TEXTS[:30]), k)) for k in (4, 5, 30))
    assert four == five[:4] and five == thirty[:5] and len(set(thirty)) == 30


def test_batch_mates_change_nothing(reader):
    together = reader.answer_all([("Why? " * 9, " ".join(TEXTS[:9])), *PAIRS[:6]])[1:]
    for (in_batch,), pair in zip(together, PAIRS, strict=False):
        (alone,) = reader.answer(*pair)
        assert spans([alone]) == spans([in_batch]) and alone.score == pytest.approx(in_batch.score, abs=1e-4)


def test_blank_input_is_an_error_alone_and_an_empty_answer_in_a_batch(reader, caplog):
    for question, context in [("", "text"), ("Why?", " \n")]:
        with pytest.raises(InputError, match="is empty"):
            reader.answer(question, context)
    first, second, third = reader.answer_all([("", "text"), PAIRS[0], ("Why?", " ")])
    assert first == third == [Answer("", 0, 0, 0.0)] and second[0].text
    assert "2 question(s) are blank" in caplog.text
    assert reader.answer_all([]) == []
    assert reader.answer_all([("", "")]) == [[Answer("", 0, 0, 0.0)]]


def test_a_question_of_a_thousand_words_is_cut(reader, caplog):
    assert reader.answer("why " * 1000, PAIRS[0][1])[0].text and "long question" in caplog.text


@pytest.mark.parametrize(
    "call",
    [{"top_k": 0}, {"top_k": 1.5}, {"min_score": 2}, {"pairs": ["ab"]}, {"pairs": [None]}, {"pairs": [("a", None)]}],
)
def test_bad_arguments_are_refused(word_reader, call):
    with pytest.raises(InputError):
        word_reader.answer_all(**{"pairs": PAIRS, **call})


def test_threads_share_a_reader_that_has_not_run_yet(word_run, word_reader):
    fresh = qa.Reader.load(word_run)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda pair: fresh.answer(*pair), PAIRS))
    assert answers == [word_reader.answer(*pair) for pair in PAIRS]


def test_new_lengths_trace_nothing(reader, monkeypatch):
    reader.answer(*PAIRS[0])
    monkeypatch.setattr(type(reader.network), "call", lambda *_, **__: pytest.fail("traced again"))
    assert all(reader.answer("why " * (words % 17 + 1), "the moon " * words)[0].text for words in range(1, 99, 7))


def test_a_word_outside_the_training_set_has_its_vector(word_reader, glove):
    vectors = next(weight for weight in word_reader.network.weights if weight.name == "frozen_vectors")
    tokens = word_reader.tokenizer.tokenize(["Zeppelin"])
    expected = np.array(glove.read_text().splitlines()[-1].split()[1:], float)
    np.testing.assert_allclose(vectors.numpy()[tokens["word_ids"][tokens["ids"][0]]], expected, atol=1e-6)


def test_a_saved_reader_can_be_moved_and_saved_over(reader, word_reader, tmp_path):
    word_reader.save(tmp_path / "one")
    (tmp_path / "one" / "notes.txt").write_text("mine")
    reader.save(tmp_path / "one")
    moved = shutil.move(tmp_path / "one", tmp_path / "two")
    assert sorted(path.suffix for path in moved.iterdir()) == [".json", ".json", ".safetensors", ".txt"]
    assert qa.Reader.load(moved).answer_all(PAIRS[:3]) == reader.answer_all(PAIRS[:3])


def test_int8_storage_is_smaller_and_close(transformer_reader, tmp_path):
    for name in ("whole", "int8"):
        transformer_reader.save(tmp_path / name, int8=name == "int8")
    whole, small = (next((tmp_path / name).glob("weights*")).stat().st_size for name in ("whole", "int8"))
    assert small < 0.8 * whole
    for found, original in zip(
        qa.Reader.load(tmp_path / "int8").network.weights, transformer_reader.network.weights, strict=True
    ):
        np.testing.assert_allclose(found.numpy(), original.numpy(), atol=np.abs(original.numpy()).max() / 250)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=99, settings=None), "format version 99"),
        (lambda manifest: manifest["settings"]["network"].update(encoder="os.system"), "os.system"),
        (lambda manifest: manifest["settings"]["network"].update(hidden_size=3), "do not fit"),
        (lambda manifest: manifest.update(weights="../weights.bin"), "lacks its weights"),
        (lambda manifest: manifest.pop("scoring"), "reader.json is damaged: it lacks the key 'scoring'"),
        (
            lambda manifest: manifest["settings"]["network"].pop("cell"),
            "reader.json is damaged: it lacks the key 'cell'",
        ),
        (lambda manifest: manifest["settings"]["network"].update(char_cnn="false"), "damaged.*True or False"),
        (lambda manifest: manifest["scoring"].update(slope="steep"), "damaged: slope must be a number"),
        (lambda manifest: manifest["weight_paths"].popitem(), "damaged: it lists other weights"),
    ],
)
def test_a_changed_manifest_gets_a_clear_error(word_reader, tmp_path, change, message):
    word_reader.save(folder := tmp_path / "copy")
    change(manifest := json.loads((folder / "reader.json").read_text()))
    (folder / "reader.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        qa.Reader.load(folder)


def test_damaged_weights_are_noticed(transformer_run, tmp_path):
    folder = shutil.copytree(transformer_run / "best_checkpoint", tmp_path / "copy")
    path = next(folder.glob("weights*"))
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match="damaged"):
        qa.Reader.load(folder)


def test_an_ensemble_averages_probabilities_by_characters(word_reader, transformer_reader):
    members, pair = [word_reader, transformer_reader], ("What is it?", "water ice")
    opinions = [
        {span[:2]: math.exp(span[2]) for span in each.candidates([pair], 20, overlapping=True)[0].spans}
        for each in members
    ]
    (found,) = qa.Ensemble(members).candidates([pair], 20, overlapping=True)
    assert {span[:2] for span in found.spans} == opinions[0].keys() | opinions[1].keys()
    for span in found.spans:
        assert math.exp(span.log_probability) == pytest.approx(sum(each.get(span[:2], 0) for each in opinions) / 2)


def test_abstention_and_the_lowest_score():
    found = Candidates([Span(0, 4, math.log(0.2)), Span(5, 7, math.log(0.1))], null=math.log(0.6))

    def texts(scoring, **options):
        return [(answer.text, round(answer.score, 3)) for answer in scoring.answers(found, "Oslo is", 2, **options)]

    assert texts(Scoring()) == texts(Scoring(threshold=2.0)) == [("Oslo", 0.2), ("is", 0.1)]
    assert texts(Scoring(threshold=0.0)) == [("", 0.8), ("Oslo", 0.2)]
    assert texts(Scoring(), min_score=0.15) == [("Oslo", 0.2)]
    assert texts(Scoring(), min_score=0.5) == [("", 0.8)]


def test_an_answer_shows_itself_as_text_in_its_sentence():
    context = "It rained. Then <b>J. Verne</b> wrote it. Fine."
    answer = Answer("Verne", 22, 27, 0.5, context)
    assert answer.sentence() == ("Then <b>J. ", "</b> wrote it.")
    assert "&lt;b&gt;J. <mark>Verne</mark>&lt;/b&gt;" in answer._repr_html_()


def test_a_reader_is_loaded_with_a_threshold_and_a_lowest_score(transformer_run):
    for options in ({"no_answer_threshold": -99}, {"min_score": 1}):
        answers = qa.Reader.load(transformer_run, **options).answer(*PAIRS[0])
        assert answers[0].text == "" and answers.closest == qa.Reader.load(transformer_run).answer(*PAIRS[0])[0]
    assert qa.Reader.load(transformer_run, min_score=1).answer(*PAIRS[0], min_score=0)[0].text
    with pytest.raises(InputError, match="no_answer_threshold must be a number"):
        qa.Reader.load(transformer_run, no_answer_threshold=math.nan)


def test_a_format_1_manifest_becomes_one_with_its_cuts_and_weight_paths(transformer_run, tmp_path):
    qa.Reader.load(transformer_run).save(tmp_path)
    manifest = json.loads((tmp_path / "reader.json").read_text())
    network = manifest["settings"]["network"]
    assert manifest["format_version"] == 2 and "cell" not in network
    assert [tuple(cut.values()) for cut in network["cuts"]] == [(1, 0.62, 10), (2, 0.48, 12), (3, 0.4, 16)]
    assert manifest["weight_paths"]["transformer/cut2/head/kernel"] == [network["hidden_size"], 1]


def test_much_text_is_read_a_part_at_a_time(transformer_reader, monkeypatch):
    whole, sizes = transformer_reader.answer_all(PAIRS), []
    monkeypatch.setattr("qa.reading.reader.CHARACTERS_AT_ONCE", 1)
    monkeypatch.setattr(
        "qa.reading.reader.prepare", lambda pairs, *rest: sizes.append(len(pairs)) or prepare(pairs, *rest)
    )
    assert list(map(spans, transformer_reader.answer_all(PAIRS))) == list(map(spans, whole))
    assert sizes == [len(list(run)) for _, run in itertools.groupby(context for _, context in PAIRS)]
