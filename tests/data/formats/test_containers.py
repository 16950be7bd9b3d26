import gzip
from datetime import date, time

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from odf import opendocument, table, text

from qa.core import limits
from qa.core.errors import InputError
from qa.data import Example, Label, load_examples

CONTEXT = "It opened on 3 May 1931 at 9:30 am, when 25% of the seats cost 3.50 crowns."
HEADER = ["id", "context", "question", "answer"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    ("cell", "answer"),
    [(1931, "1931"), (date(1931, 5, 3), "3 May 1931"), (time(9, 30), "9:30 am"), (0.25, "25%"), (3.5, "3.50")],
)
def test_typed_cells_under_a_title(tmp_path, cell, answer):
    workbook(tmp_path / "a.xlsx", Labels=[["Our labels"], [], [None, *HEADER], [None, 7, CONTEXT, "Which?", cell]])
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.xlsx").read_bytes()))
    for name in ("a.xlsx", "a.gz"):
        assert load_examples(tmp_path / name) == [
            Example("7", "Which?", CONTEXT, (Label(answer, CONTEXT.index(answer)),))
        ]


def test_every_visible_sheet_with_questions_is_read(tmp_path, caplog):
    sheets = {name: [HEADER, [name, f"in {name}", "Where?", name]] for name in ("Oslo", "Rome", "Old")}
    book = workbook(tmp_path / "a.xlsx", Notes=[["Question"], ["Write one in each row."]], Empty=[], **sheets)
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert [example.id for example in load_examples(tmp_path / "a.xlsx")] == ["Oslo", "Rome"]
    assert "reading the sheets ['Oslo', 'Rome'], and skipping ['Notes']" in caplog.text


def test_a_merged_context_serves_each_of_its_rows(tmp_path):
    book = workbook(tmp_path / "a.xlsx", A=[HEADER, [1, CONTEXT, "When?", 1931], [2, None, "Who?", None]])
    book["A"].merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    examples = load_examples(tmp_path / "a.xlsx")
    assert [(example.context, example.labelled) for example in examples] == [(CONTEXT, True), (CONTEXT, False)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[], [], HEADER, [1, "a\nb", "Why?"], [1, "c", "How?"]], "row 5: the id '1' is used twice, first at .*row 4"),
        ([["question", "answer"], ["Why?", "So"]], "row 1: no column is named context"),
        ([["a", "b"]], "has no sheet with a header row"),
    ],
)
def test_mistakes_name_the_row_of_the_sheet(tmp_path, rows, message):
    workbook(tmp_path / "a.xlsx", A=rows)
    with pytest.raises(InputError, match=message):
        load_examples(tmp_path / "a.xlsx")


def test_open_document(tmp_path):
    sheet = table.Table(name="Labels")
    for values in (["Our labels"], HEADER, [7, CONTEXT, "When?", 1931]):
        sheet.addElement(row := table.TableRow())
        for value in values:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            row.addElement(cell := table.TableCell(**kind))
            cell.addElement(text.P(text=str(value)))
    document = opendocument.OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "a.ods")
    assert load_examples(tmp_path / "a.ods") == [Example("7", "When?", CONTEXT, (Label("1931", 19),))]


def test_parquet(tmp_path):
    answers = [{"text": ["1931"], "answer_start": [19]}, {"text": [], "answer_start": []}, None]
    rows = [
        {"id": number, "title": "T", "context": CONTEXT, "question": "When?", "answers": each}
        for number, each in enumerate(answers)
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert load_examples(tmp_path / "a.parquet") == [
        Example("0", "When?", CONTEXT, (Label("1931", 19),), document="T"),
        Example("1", "When?", CONTEXT, document="T"),
        Example("2", "When?", CONTEXT, labelled=False, document="T"),
    ]


def test_containers_may_not_unpack_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FREE_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_EXPANSION", 2)
    workbook(tmp_path / "a.xlsx", A=[HEADER, [1, "a" * 30_000, "Which?"]])
    pyarrow.parquet.write_table(pyarrow.table({"context": ["a" * 30_000], "question": ["?"]}), tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        with pytest.raises(InputError, match="unpacks to over"):
            load_examples(tmp_path / name)
