import dataclasses
import math

import keras
import numpy as np
import pytest

import qa
from qa.core.arrays import IMPOSSIBLE
from qa.core.errors import InputError
from qa.data import Example, Label
from qa.data.batches import TeacherSpans, TrainingBatches
from qa.data.labels import training_features
from qa.decoding.scoring import Candidates, Scoring, Span
from qa.settings import SearchSettings, TrainingSettings, WordSettings
from qa.training import teacher
from qa.training.averaging import MovingAverage
from qa.training.losses import inversion_rate, span_loss
from qa.training.optimizers import Schedule, build_optimizer
from qa.training.splits import hold_out, load_splits
from qa.training.tuning import Outcomes, tune
from qa.training.word_start import WordStart
from tests.layers.checks import sigmoid, softmax, vectors
from tests.materials import TRAIN


def test_the_schedules():
    paper = Schedule(TrainingSettings(), 0)
    assert [float(paper(step)) for step in (0, 3500, 10**6)] == pytest.approx([1e-3, 1e-3 * 0.84**0.5, 1e-6])
    linear = Schedule(TrainingSettings(schedule="linear"), 100)
    assert [float(linear(step)) for step in (0, 9, 55, 100)] == pytest.approx([1e-4, 1e-3, 5e-4, 0])


def test_muon_evens_out_a_hidden_matrix_and_leaves_the_rest_to_adam():
    layers = [keras.layers.Embedding(5, 4, name="words"), keras.layers.Dense(9), keras.layers.Dense(2)]
    network = keras.Sequential([keras.Input((), dtype="int32"), *layers])
    optimizer = build_optimizer(network, Schedule(TrainingSettings(optimizer="muon", learning_rate=0.1), 0))
    before = network.get_weights()
    gradients = [np.random.default_rng(0).normal(size=each.shape).astype("float32") for each in before]
    gradients[1] *= np.array([[10], [3], [1], [0.5]], "float32")
    optimizer.apply(list(map(keras.ops.convert_to_tensor, gradients)), network.trainable_weights)
    steps = [old - new for old, new in zip(before, network.get_weights(), strict=True)]
    left, _, right = np.linalg.svd(gradients.pop(1), full_matrices=False)
    # The gradient's own directions, each about as long as gives Adam's usual size, 0.2 of the rate for each weight.
    assert left.T @ steps.pop(1) @ right.T / (0.1 * 0.2 * 9**0.5) == pytest.approx(np.eye(4), abs=0.35)
    for step, gradient in zip(steps, gradients, strict=True):
        assert step == pytest.approx(0.1 * np.sign(gradient), abs=1e-3)


def test_the_loss_is_the_sum_of_two_cross_entropies_over_the_passage():
    start, end = vectors(2, 2, 5)
    batch = {"passage_mask": np.array([[0, 1, 1, 1, 0]] * 2, bool), "weight": np.full(2, 0.5, "float32")}
    batch |= {"start_target": np.eye(5, dtype="float32")[[1, 0]], "end_target": np.eye(5, dtype="float32")[[3, 0]]}
    batch["answer_mask"] = batch["passage_mask"]
    expected = -np.log(softmax(start[:, :4])[[0, 1], [1, 0]] * softmax(end[:, :4])[[0, 1], [3, 0]]).mean()
    assert float(span_loss({"start_logits": start, "end_logits": end}, batch)) == pytest.approx(expected, rel=1e-5)
    assert inversion_rate({"start_logits": batch["end_target"], "end_logits": batch["start_target"]}, batch) == 0.5


def loss_batch():
    """An answer at positions 2 to 3; and no answer, with a teacher who doubts that and would put it at position 1."""
    targets = np.float32([[[0, 0, 1, 0, 0], [0.8, 0.5, 0, 0, 0]], [[0, 0, 0, 1, 0], [0.8, 0.5, 0, 0, 0]]])
    masks = np.array([[[0, 1, 1, 1, 0]] * 2, [[0, 0, 1, 1, 0], [1, 0, 0, 0, 0]]], bool)
    names = ("start_target", "end_target", "passage_mask", "answer_mask", "weight")
    return dict(zip(names, (*targets, *masks, np.float32([0.25, 0.75])), strict=True))


def test_a_teachers_doubt_and_its_likeliest_place_are_learned_apart():
    start, end = vectors(2, 2, 5)
    expected = 0
    for logits, place in ((start, 2), (end, 3)):
        first, second = softmax(logits[:, :4])
        whether = 0.8 * np.log(second[0]) + 0.2 * np.log(1 - second[0])
        expected -= 0.25 * np.log(first[place]) + 0.75 * (whether + np.log(softmax(logits[1, 1:4])[0]))
    assert float(span_loss({"start_logits": start, "end_logits": end}, loss_batch())) == pytest.approx(
        expected, rel=1e-5
    )


def test_the_cuts_and_the_inside_head_add_their_losses():
    (start, end, inside, *cuts), batch = vectors(5, 2, 5), loss_batch()
    plain = {"start_logits": start, "end_logits": end}

    def added(**heads):
        return float(span_loss(plain | heads, batch) - span_loss(plain, batch))

    chosen = np.log(softmax(np.array(cuts)[..., :4])).sum(axis=0)
    expected = -0.25 * (0.25 * chosen[0, 2:4].mean() + 0.75 * chosen[1, 1])
    assert added(cut_logits=np.array(cuts)) == pytest.approx(expected, rel=1e-4)
    right = np.log(sigmoid(inside[:, 1:4] * [[-1, 1, 1], [-1, -1, -1]])).sum(axis=1)
    assert added(inside_logits=inside) == pytest.approx(-0.25 * right[0] / 2 - 0.75 * right[1], rel=1e-4)


def test_training_never_drops_the_answer(transformer_run, tmp_path):
    reader = qa.Reader.load(transformer_run, precision="float32")
    features = training_features(TRAIN, reader.tokenizer, reader.settings.search, TrainingSettings(), tmp_path)
    batch = TrainingBatches(features, TrainingSettings()).batch(
        np.flatnonzero(features.windows["answer_start"] >= 0)[:24]
    )
    in_answer = [
        reader.network(batch, training=each)["end_logits"].numpy()[batch["answer_mask"]] for each in (True, False)
    ]
    assert in_answer[0].min() > IMPOSSIBLE > in_answer[1].min()


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_weight_decay_shrinks_the_kernels_alone(optimizer):
    network = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, bias_initializer="ones")])
    settings, (kernel, bias) = (
        TrainingSettings(optimizer=optimizer, learning_rate=0.1, weight_decay=0.5),
        network.get_weights(),
    )
    build_optimizer(network, Schedule(settings, 0)).apply(
        list(map(keras.ops.zeros_like, (kernel, bias))), network.weights
    )
    assert network.get_weights() == [pytest.approx(0.95 * kernel), pytest.approx(bias)]


def test_the_moving_average_warms_up_and_is_undone():
    weight = keras.Variable(0.0)
    average = MovingAverage([weight], decay=0.5)
    weight.assign(1.0)
    average.update(1)
    average.update(100)
    with average.applied():
        assert float(weight.numpy()) == pytest.approx(0.5 * 9 / 11 + 0.5)
    assert weight.numpy() == 1


def test_calibration_recovers_a_known_curve():
    random = np.random.default_rng(0)
    odds = random.normal(0, 2, 4000)
    right = random.random(4000) < sigmoid(0.6 * odds + 1)
    examples = [Example("", "?", "x y", (Label("x" if each else "y", None),)) for each in right]
    found = [Candidates([Span(0, 1, math.log(sigmoid(each)))], 0.0) for each in odds]
    tuned = tune(Scoring(), [Outcomes.of(examples, found)])
    assert (tuned.slope, tuned.shift) == pytest.approx((0.6, 1), abs=0.1)


def test_holding_out_never_splits_a_document():
    train, dev = hold_out(TRAIN)
    assert dev and len(train) + len(dev) == len(TRAIN) > 4 * len(dev)
    assert not {example.document for example in train} & {example.document for example in dev}
    with pytest.raises(InputError, match="--dev_path"):
        hold_out([example for example in TRAIN if example.context == TRAIN[0].context])


def test_a_passage_held_out_of_one_file_is_not_trained_on_from_another(tmp_path):
    for name, numbers in (("a.csv", range(20)), ("b.csv", range(30, 0, -1))):
        (tmp_path / name).write_text("\n".join(["context,question,answer", *(f"It is {n},What?,{n}" for n in numbers)]))
    train, dev = load_splits(TrainingSettings(train_path=[tmp_path / "a.csv", tmp_path / "b.csv"]))
    trained, held = ({each.context for file in files for each in file} for files in (train, dev.values()))
    assert list(dev) == ["a", "b"] and not trained & held and len(trained | held) == 31


def test_one_small_document_is_not_the_whole_validation_set():
    examples = [Example("", "?", f"text {n}") for n, size in enumerate([100] * 5 + [2]) for _ in range(size)]
    assert len(hold_out(examples)[1]) == 102


def test_trained_words_come_first_and_keep_their_vectors(glove, tmp_path):
    training = TrainingSettings(glove_path=str(glove))
    frozen, common, everything = (
        WordStart(WordSettings(trainable_embeddings=kind), training, TRAIN, tmp_path, False)
        for kind in ("none", "common", "all")
    )
    assert frozen.settings.tuned_words == 3 < common.settings.tuned_words < everything.settings.tuned_words
    assert common.words[3] == "?" and common.settings.embedding_size == 8
    assert np.array_equal(common.vectors[3], frozen.vectors[frozen.words.index("?")])
    with pytest.raises(InputError, match="--embedding_size=100"):
        WordStart(WordSettings(), training, TRAIN, tmp_path, True)


def test_a_teachers_spans_reach_another_tokenizer_and_are_computed_once(
    transformer_reader, word_reader, tmp_path, monkeypatch
):
    examples, training = TRAIN[:6], TrainingSettings(teacher_weight=0.25)
    features = training_features(examples, word_reader.tokenizer, SearchSettings(), training, tmp_path)
    monkeypatch.setattr(teacher, "SHARD", 4)
    spans = teacher.teacher_spans(transformer_reader, [examples], features, tmp_path)
    for row, example in enumerate(examples):
        best = transformer_reader.answer(example.question, example.context)[0]
        first, last = spans.start[row, 0], spans.end[row, 0]
        assert features.tokens["starts"][first] <= best.start < features.tokens["ends"][first]
        assert features.tokens["starts"][last] < best.end <= features.tokens["ends"][last]

    plain, taught = (TrainingBatches(features, training, each).batch(np.arange(6)) for each in (None, spans))
    soft = (taught["start_target"] - 0.75 * plain["start_target"]) / 0.25
    np.testing.assert_allclose(soft.sum(1), 1, atol=1e-5)
    assert (
        soft[np.arange(6), spans.start[:, 0] - features.windows["first"] + 1] >= spans.probability[:, 0] - 1e-5
    ).all()

    monkeypatch.setattr(qa.Reader, "candidates", lambda *_, **__: pytest.fail("asked again"))
    assert np.array_equal(teacher.teacher_spans(transformer_reader, [examples], features, tmp_path).end, spans.end)


def test_a_teachers_no_answer_probability_is_passed_on_where_a_file_has_unanswerable_questions(
    transformer_run, word_reader, tmp_path
):
    files = [TRAIN[:2], [TRAIN[2], dataclasses.replace(TRAIN[3], answers=())]]
    examples, training = [*files[0], *files[1], TRAIN[4]], TrainingSettings(teacher_weight=0.25)
    features = training_features(examples, word_reader.tokenizer, SearchSettings(), training, tmp_path)
    reader = qa.Reader.load(transformer_run, no_answer_threshold=0.0)
    found = reader.candidates([(each.question, each.context) for each in files[1]], teacher.SPANS, overlapping=True)
    doubts = [softmax(np.array([each.null, *(span.log_probability for span in each.spans)]))[0] for each in found]
    spans = teacher.teacher_spans(reader, files, features, tmp_path)
    target = TrainingBatches(features, training, spans).batch(np.arange(5))["end_target"]
    assert target[:, 0] == pytest.approx([0, 0, 0.25 * doubts[0], 0.75 + 0.25 * doubts[1], 0], rel=1e-4)
    assert target[:, 1:].sum(axis=1) == pytest.approx([1, 1, 1, 0.25, 1]) and target[4].max() == 1


@pytest.mark.parametrize(("temperature", "expected"), [(1, [0.9, 0.1]), (2, [0.75, 0.25])])
def test_a_temperature_evens_out_a_teachers_spans_and_leaves_its_doubt(temperature, expected, word_reader, tmp_path):
    training = TrainingSettings(teacher_weight=1, teacher_temperature=temperature)
    features = training_features(TRAIN[:3], word_reader.tokenizer, SearchSettings(), training, tmp_path)
    tokens = features.windows["first"][:, None] + np.arange(2)
    kept = np.array([[1], [0.5], [0]], np.float32)  # spans that cover none of the student's tokens have been dropped
    spans = TeacherSpans(tokens, tokens, kept * np.float32([0.9, 0.1]), np.full(3, 0.2, np.float32))
    target = TrainingBatches(features, training, spans).batch(np.arange(3))["start_target"]
    np.testing.assert_allclose(target[:, 1:3], kept * expected, rtol=1e-6)
    np.testing.assert_allclose(target[:, 0], 0.2)


def test_a_run_with_a_teacher_learns_other_weights(word_settings, transformer_run, tmp_path):
    alone, taught = (
        qa.Reader.load(qa.train(tmp_path / str(len(extra)), max_steps=2, **word_settings, **extra))
        for extra in ({}, {"teacher": transformer_run})
    )
    assert not np.allclose(alone.network.decoder.scores.kernel, taught.network.decoder.scores.kernel)
