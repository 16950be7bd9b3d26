import pytest

from qa.core.errors import InputError
from qa.settings import Cut, ReaderSettings, TrainingSettings, TransformerSettings, WordSettings


@pytest.mark.parametrize(
    "change",
    [
        {"char_cnn": "false"},
        {"char_cnn": 1},
        {"hidden_size": 2.5},
        {"hidden_size": True},
        {"dropout": "0.1"},
        {"cell": 3},
    ],
)
def test_a_value_of_another_type_is_refused(change):
    with pytest.raises(InputError, match=f"--{next(iter(change))} must be"):
        WordSettings(**change)


def test_one_path_or_several(tmp_path):
    assert TrainingSettings(train_path=tmp_path).train_path == (str(tmp_path),)
    assert TrainingSettings(train_path=["a", tmp_path], dev_path="").train_path == ("a", str(tmp_path))


def test_flat_flags_reach_their_part_and_the_other_kinds_are_refused():
    settings = ReaderSettings("minilm", TransformerSettings(token_dropping=True))
    changed = settings.adjusted({"keep_tokens": 2, "max_answer_len": 5, "char_cnn": False})
    assert (changed.network.keep_tokens, changed.search.max_answer_len) == (2, 5) and "cell" not in changed.flags()
    with pytest.raises(InputError, match="--cell applies to word readers only"):
        settings.adjusted({"cell": "gru"})


def test_what_one_cut_cannot_keep_is_left_to_the_next():
    settings = TransformerSettings(
        token_dropping=True, keep_tokens=4, cuts=(Cut(1, 0.5, 1), Cut(2, 0.25, 2), Cut(4, 0.5, 0))
    )
    assert settings.scaled_cuts() == [Cut(1, 1.0, 4), Cut(2, 0.5, 8), Cut(4, 0.5, 0)]
    assert [stage.name for stage in settings.stages()[:4]] == ["attention0", "cut0", "feed_forward0", "attention1"]
