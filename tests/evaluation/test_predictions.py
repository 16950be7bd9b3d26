import csv

import pytest

from qa.core.errors import InputError
from qa.evaluation.predictions import read_predictions, write_predictions

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "'=1", "-1+1"]
PLAIN = ["", "-40", "'tis", 'a, "b"; c', "one\r\ntwo\rthree", " 東京 ", "Predicted"]
PREDICTIONS = {f"q{number}": text for number, text in enumerate(FORMULAS + PLAIN)} | {"=id": "x"}


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.CSV"])
def test_round_trip(tmp_path, name):
    write_predictions(tmp_path / name, PREDICTIONS)
    assert read_predictions(tmp_path / name) == PREDICTIONS


def test_formulas_stay_text_and_other_cells_stay_as_they_are(tmp_path):
    write_predictions(tmp_path / "a.csv", PREDICTIONS)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        header, *rows, last = csv.reader(file)
    assert (header, last) == (["Id", "Predicted"], ["'=id", "x"])
    assert [row[1] for row in rows] == [f"'{text}" for text in FORMULAS] + PLAIN


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_predictions(tmp_path / "a.csv", {"1": "old"})
    with pytest.raises(TypeError):
        write_predictions(tmp_path / "a.csv", {"1": "new", "2": None})
    assert read_predictions(tmp_path / "a.csv") == {"1": "old"}
    with pytest.raises(InputError, match="Cannot write"):
        write_predictions(tmp_path / "a.csv" / "b.json", {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1": "a", "1": "b"}', "'1' has two predictions"),
        ("Id,Predicted\n1,a\n1,b\n", "'1' has two predictions"),
        ('{"1": ["a"]}', "id '1' must be text"),
        ("[]", "one JSON object"),
        ("Id,Other\n1,a\n", "header Id,Predicted"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "predictions").write_text(text)
    with pytest.raises(InputError, match=f"predictions.*{message}"):
        read_predictions(tmp_path / "predictions")


def test_a_named_encoding_and_a_cut_off_file(tmp_path):
    (tmp_path / "a.csv").write_bytes("Id,Predicted\n1,Ð¡\n".encode("cp1252"))
    assert read_predictions(tmp_path / "a.csv", encoding="cp1252") == {"1": "Ð¡"}
    (tmp_path / "a.csv").write_text("Id,Predicted\n1,a\n2")
    with pytest.raises(InputError, match="row 3: .* cut off"):
        read_predictions(tmp_path / "a.csv")
