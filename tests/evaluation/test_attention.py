import pytest

import qa


def test_attention_is_drawn_around_the_answer_with_the_users_words(word_reader, tmp_path):
    question, context = "Who paid $\\bad{$?", "Rain fell. " * 30 + "France paid."
    found = qa.draw_attention(word_reader, question, context, tmp_path / "map.png", words=8)
    assert found.weights.shape == (len(found.question), 8) and found.weights.sum(axis=0) == pytest.approx(1, abs=1e-4)
    assert word_reader.answer(question, context)[0].text.split()[0].strip(".") in found.passage
    assert [label.get_text() for label in found.figure().axes[0].get_yticklabels()] == found.question
    assert (tmp_path / "map.png").read_bytes()[:4] == found._repr_png_()[:4] == b"\x89PNG"


def test_what_cannot_be_drawn_is_refused(word_reader, transformer_reader):
    with pytest.raises(qa.InputError, match="word reader"):
        qa.draw_attention(transformer_reader, "Who?", "France.")
    with pytest.raises(qa.InputError, match=r"\.png"):
        qa.draw_attention(word_reader, "Who?", "France.", "notes.txt")
