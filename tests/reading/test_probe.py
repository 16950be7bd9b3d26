import logging
import math

import numpy as np
import pytest
import tokenizers

import qa
from qa.checkpoints.hub import HubCheckpoint
from qa.data.features import as_asked
from qa.reading.probe import read_probes, scoring_of
from tests.checkpoints.builders import copy_of, update

PROBES = {probe.language: probe for probe in read_probes()}


class Scripted:
    """An engine that knows one language. It declines its first few unanswerable questions, and guesses at the rest."""

    precision, batch_tokens, pad_to = "float32", 10_000, 0

    def __init__(self, checkpoint, language, declines):
        probe, self.pieces, self.rows = PROBES[language], checkpoint.tokenizer().pieces, 0
        answers = dict(zip(probe.answerable, probe.answers, strict=True))
        self.script = dict(self.place(pair, answer) for pair, answer in answers.items())
        self.script |= dict(self.place(pair, "") for pair in probe.unanswerable[:declines])

    def place(self, pair, answer):
        row, start = self.pieces.encode(as_asked(pair[0]), pair[1]), pair[1].index(answer)
        edges = [row.char_to_token(edge, 1) for edge in (start, start + len(answer) - 1)] if answer else [0, 0]
        return tuple(row.ids), edges

    def __call__(self, batch):
        logits = np.zeros((2, *batch["mask"].shape), np.float32)
        for row, (ids, mask) in enumerate(zip(batch["token_ids"], batch["mask"], strict=True)):
            guess = batch["passage_mask"][row].argmax()
            logits[[0, 1], row, self.script.get(tuple(ids[mask]), [guess, guess])] = 20
            self.rows += 1
        logits[:, :, 0] -= 1
        return {"start_logits": logits[0], "end_logits": logits[1]}


def checkpoint_for(language, checkpoints, tmp_path):
    """Its vocabulary is of one language."""
    folder, probe = copy_of(checkpoints["bert"], tmp_path), PROBES[language]
    pieces = tokenizers.BertWordPieceTokenizer(lowercase=False)
    texts = [text for pair in probe.answerable + probe.unanswerable for text in pair]
    pieces.train_from_iterator(texts, 500, show_progress=False)
    pieces.save_model(str(folder))
    update(folder / "tokenizer_config.json", do_lower_case=False)
    return HubCheckpoint(str(folder))


@pytest.fixture
def english(checkpoints, tmp_path):
    return checkpoint_for("English", checkpoints, tmp_path)


@pytest.mark.parametrize("declines, threshold", [(0, None), (1, None), (2, 0), (4, 0)])
def test_a_checkpoint_abstains_if_it_declines_half_of_the_unanswerable(declines, threshold, english, caplog):
    with caplog.at_level(logging.INFO, "qa"):
        assert scoring_of(english, Scripted(english, "English", declines)).threshold == threshold
    assert f"{english.source} {'will always answer' if threshold is None else 'may abstain'}" in caplog.text
    assert f"declined {declines} of 4" in caplog.text


@pytest.mark.parametrize("language", PROBES)
def test_a_checkpoint_is_asked_in_its_own_language(language, checkpoints, tmp_path):
    checkpoint = checkpoint_for(language, checkpoints, tmp_path)
    engine = Scripted(checkpoint, language, 4)
    assert scoring_of(checkpoint, engine).threshold == 0 and engine.rows == 6


def test_one_that_declines_everything_has_not_shown_that_it_can_abstain(english, caplog):
    engine = Scripted(english, "English", 4)
    engine.script = dict.fromkeys(engine.script, [0, 0])
    assert scoring_of(english, engine).threshold is None
    assert "failed the test questions" in caplog.text


def test_loading_probes_unless_the_threshold_is_given(english, monkeypatch, cli):
    engine = Scripted(english, "English", 4)
    monkeypatch.setattr("qa.reading.reader.start_engine", lambda *_: engine)
    assert qa.Reader.load(english.source, no_answer_threshold=math.inf).scoring.threshold == math.inf
    assert engine.rows == 0
    cli(mode="predict", ckpt_load_dir=english.source, question="Who?", context="Maria.", no_answer_threshold=2)
    assert engine.rows == 1
    scoring = qa.Reader.load(english.source, min_score=0.25).scoring
    assert (scoring.threshold, scoring.min_score) == (0, 0.25)


def test_a_saved_reader_keeps_its_scoring_and_is_not_probed(english, tmp_path, monkeypatch):
    qa.Reader.load(english, no_answer_threshold=1.5).save(tmp_path / "saved")
    monkeypatch.setattr("qa.reading.probe.find_candidates", None)
    assert qa.Reader.load(tmp_path / "saved").scoring.threshold == 1.5


def test_without_an_engine_the_checkpoints_own_weights_are_run(english, caplog):
    assert scoring_of(english).threshold is None  # they are random
    assert "failed the test questions" in caplog.text
