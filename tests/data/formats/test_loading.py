import csv
import gzip
import io
import json
import logging
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import qa
from qa.core import limits
from qa.core.errors import InputError
from qa.data import Example, Label, load_examples
from qa.data.cache import digest_examples
from qa.data.formats import locate
from qa.evaluation.scoring import score_answer

CAFE = 'The café "Fjord" is in Oslo , and it opened in 1990 .'
RIVER = "The Rhine ; a river | ends in the North Sea ."
ROWS = [
    ("1", CAFE, "Where is the café ?", "Oslo", 23),
    ("2", CAFE, "When did it open ?", "1990", 47),
    ("3", RIVER, "Where does it end ?", "the North Sea", 30),
]
EXPECTED = [(context, question, (Label(text, start),)) for _, context, question, text, start in ROWS]
COLUMNS = ("id", "context", "question", "answer", "answer_start")


def dump(value):
    return json.dumps(value, ensure_ascii=False)


def json_lines(values):
    return "".join(dump(value) + "\n" for value in values)


def table(rows, header=COLUMNS, **options):
    file = io.StringIO()
    csv.writer(file, **options).writerows([header, *rows])
    return file.getvalue()


def paragraphs(entry=lambda i, q, a, s: {"id": i, "question": q, "answers": [{"text": a, "answer_start": s}]}):
    return [
        {"context": context, "qas": [entry(i, q, a, s) for i, c, q, a, s in ROWS if c == context]}
        for context in (CAFE, RIVER)
    ]


def haystack(i, q, a, s):
    return {"id": int(i), "question": q, "answers": [{"answer_id": 9, "text": a, "answer_start": s}], "x": None}


def mrqa(i, q, a, s):
    detected = [{"text": a, "char_spans": [[s, s + len(a) - 1]]}]
    return {"qid": i, "question": q, "answers": [a], "detected_answers": detected}


def columns(rows):
    return {key: [row[key] for row in rows] for key in rows[0]}


def hub_mrqa(i, c, q, a, s):
    detected = {"text": [a], "char_spans": [{"start": [s], "end": [s + len(a) - 1]}]}
    return {"subset": "x", "context": c, "qid": i, "question": q, "answers": [a], "detected_answers": detected}


def span(text, start):
    return {"start": start, "end": start + len(text), "text": text, "labels": ["Answer"]}


def label_studio(i, c, q, a, s):
    results = [{"value": span(a, s), "type": "labels"}, {"from_name": "comment", "value": {"text": ["Oslo"]}}]
    cancelled = {"was_cancelled": True, "result": [{"value": span("The", 0)}]}
    return {"id": int(i), "data": {"text": c, "question": q}, "annotations": [cancelled, {"result": results}]}


def quac(context):
    rows = [row for row in ROWS if row[1] == context]
    answers = {"texts": [[row[3]] for row in rows], "answer_starts": [[row[4]] for row in rows]}
    ids, questions = [row[0] for row in rows], [row[2] for row in rows]
    return {"dialogue_id": "d", "context": context, "turn_ids": ids, "questions": questions, "answers": answers}


def with_answers(answer, header=("id", "context", "question", "answers")):
    return table([(i, c, q, answer(a, s)) for i, c, q, a, s in ROWS], header)


def renamed(rows, old, new):
    return [{new if key == old else key: value for key, value in row.items()} for row in rows]


SHORT = [{"id": i, "text": c, "question": q, "answer": [span(a, s)], "annotation_id": 9} for i, c, q, a, s in ROWS]
FLAT = [{"id": i, "context": c, "question": q, "answers": {"text": [a], "answer_start": [s]}} for i, c, q, a, s in ROWS]
LAYOUTS = {
    "squad.json": dump({"version": "1.1", "data": [{"title": "T", "paragraphs": paragraphs()}]}),
    "haystack.json": dump({"data": [{"paragraphs": [each]} for each in paragraphs(haystack)]}),
    "simpletransformers.json": dump(paragraphs()),
    "hub.jsonl": json_lines(FLAT),
    "hub-lines.json": json_lines(FLAT),
    "hub-list.json": dump(FLAT),
    "hub-data.json": dump({"data": FLAT}),
    "no-extension": dump(FLAT),
    "rows.json": dump([dict(zip(COLUMNS, row, strict=True)) for row in ROWS]),
    "mrqa.jsonl": json_lines([{"header": {"split": "dev"}}, *paragraphs(mrqa)]),
    "sheet.csv": table(ROWS),
    "sheet.tsv": table(ROWS, delimiter="\t"),
    "unicode-text.txt": table(ROWS, delimiter="\t"),
    "semicolons.CSV": "sep=;\n" + table(ROWS, delimiter=";"),
    "bars.csv": table(ROWS, delimiter="|"),
    "words.csv": table(ROWS, ("ID", "Context ", "QUESTION", "Answer Text", "Answer-Start")),
    "titled.csv": "Question,,Answer\n\n"
    + table([ROWS[0], (), ("",) * 5, COLUMNS, *ROWS[1:], ("Total", "", "", "", 9)]),
    "floats.csv": table([(*row[:4], f"{row[4]:.1f}") for row in ROWS]),
    "no-starts.csv": table([row[:4] for row in ROWS], COLUMNS[:4]),
    "reversed.csv": table([(*row[::-1], "note") for row in ROWS], (*COLUMNS[::-1], "extra")),
    "haystack.csv": table(
        [(9, 8, i, a, s, s + len(a), "SHORT", q, "doc.txt", c) for i, c, q, a, s in ROWS],
        [
            "answer_id",
            "document_id",
            "question_id",
            "text",
            "answer_start",
            "answer_end",
            "category",
            "question",
            "file_name",
            "context",
        ],
    ),
    "label-studio.json": dump([label_studio(*row) for row in ROWS]),
    "label-studio-lines.json": json_lines(label_studio(*row) for row in ROWS),
    "label-studio-short.json": dump(SHORT),
    "label-studio-label.json": dump(renamed(SHORT, "answer", "label")),
    "label-studio-no-text.json": dump(
        [each | {"answer": [{"start": s, "end": s + len(a)}]} for each, (*_, a, s) in zip(SHORT, ROWS, strict=True)]
    ),
    "label-studio.csv": with_answers(lambda a, s: dump([span(a, s)]), ("id", "text", "question", "answer")),
    "python-cells.csv": with_answers(lambda a, s: {"text": [a], "answer_start": [s]}),
    "numpy-cells.csv": with_answers(
        lambda a, s: f"{{'text': array([{a!r}],\n dtype=object), 'answer_start': array([{s}], dtype=int32)}}"
    ),
    "flattened.csv": table(
        [(i, c, q, [a], [s]) for i, c, q, a, s in ROWS], (*COLUMNS[:3], "answers.text", "answers.answer_start")
    ),
    "passage-as-document.csv": table(ROWS, ("id", "document", *COLUMNS[2:])),
    **{f"{key}.json": dump(renamed(FLAT, "id", key)) for key in ("qid", "example_id", "uid", "_id", "questionId")},
    "hub-mrqa.jsonl": json_lines(hub_mrqa(*row) for row in ROWS),
    "hub-quac.jsonl": json_lines([quac(CAFE), quac(RIVER)]),
    "hub-rows.json": dump({"features": [], "rows": [{"row_idx": 0, "row": each} for each in FLAT]}),
    "columns.json": dump(columns(FLAT)),
    "data-columns.json": dump({"data": columns(FLAT)}),
    "qas-columns.json": dump([each | {"qas": columns(each["qas"])} for each in paragraphs()]),
    "paragraph-columns.json": dump({"data": {"title": "T", "paragraphs": columns(paragraphs())}}),
    "questions-for-qas.json": dump(renamed(paragraphs(), "qas", "questions")),
    "one-object.json": dump(
        [
            {"paragraphs": {"context": c, "qas": {"id": i, "question": q, "answers": {"text": a, "answer_start": s}}}}
            for i, c, q, a, s in ROWS
        ]
    ),
    "by-id.json": dump({i: {"context": c, "question": q, "answer": a} for i, c, q, a, _ in ROWS}),
    "pandas-columns.json": dump({key: dict(enumerate(values)) for key, values in columns(FLAT).items()}),
    "pandas-split.json": dump({"columns": COLUMNS, "index": [0, 1, 2], "data": ROWS}),
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_examples(tmp_path / name, **options)

    return write_and_load


def content(examples):
    return [(example.context, example.question, example.answers) for example in examples]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_and_encoding_gives_the_same_examples(load, name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        data = LAYOUTS[name].encode(encoding)
        for examples in (load(name, data), load(f"{name}.gz", gzip.compress(data))):
            assert content(examples) == EXPECTED
            assert [example.id for example in examples] == ["1", "2", "3"]
            assert examples[0].context is examples[1].context


def test_course_files(tmp_path):
    (tmp_path / "train.context").write_text("".join(row[1] + "\n" for row in ROWS), encoding="utf-8")
    (tmp_path / "train.question").write_text("".join(row[2] + "\r\n" for row in ROWS) + "\n", encoding="utf-8")
    assert not load_examples(tmp_path / "train")[0].labelled
    (tmp_path / "train.span.gz").write_bytes(gzip.compress(b"5 5\n11 11\n8 10"))
    for name in ("train", "train.context", "train.question", "train.span.gz"):
        assert content(load_examples(tmp_path / name)) == EXPECTED
    for spans, message in (("5 5\n11 99\n8 10", "train.span, line 2"), ("5 5\n", "same number of lines")):
        (tmp_path / "train.span").write_text(spans)
        with pytest.raises(InputError, match=message):
            load_examples(tmp_path / "train")


def test_documents(load):
    def documents(name):
        return [example.document for example in load(name, LAYOUTS[name])]

    assert documents("squad.json") == ["T"] * 3
    assert documents("haystack.json") == ["untitled article 1"] * 2 + ["untitled article 2"]
    assert documents("sheet.csv") == [""] * 3


@pytest.mark.parametrize(
    ("fields", "answers", "labelled"),
    [
        ({}, (), False),
        ({"is_impossible": False}, (), False),
        ({"is_impossible": False, "answers": []}, (), False),
        ({"answers": []}, (), True),
        ({"answers": {"text": [], "answer_start": []}}, (), True),
        ({"answer": None}, (), False),
        ({"answer": " "}, (), False),
        ({"answers": [{"text": "", "answer_start": -1}]}, (), False),
        ({"answer": "", "is_impossible": "TRUE"}, (), True),
        ({"answer": "NO ANSWER"}, (), True),
        ({"answer": " no answer "}, (), True),
        ({"answers": [{"text": "CANNOTANSWER", "answer_start": 5}]}, (), True),
        ({"answers": ["CANNOTANSWER", "1990"]}, (), True),
        ({"answers": ["CANNOTANSWER", "1990", "1990"]}, (Label("1990", 0),) * 2, True),
        ({"is_impossible": True, "answers": [{"text": "1990", "answer_start": 0}]}, (), True),
        ({"is_impossible": "false", "answer": 1990.0}, (Label("1990", 0),), True),
        ({"answers": ["1990", "Oslo"]}, (Label("1990", 0), Label("Oslo", None)), True),
    ],
)
def test_unlabelled_unanswerable_and_answerable(load, fields, answers, labelled):
    examples = load("a.json", dump([{"id": 7, "context": "1990", "question": "When?", **fields}]))
    assert examples == [Example("7", "When?", "1990", answers, labelled)]


def test_mrqa_keeps_every_accepted_answer_with_the_detected_first(load):
    entry = mrqa("1", "Where?", "oslo", 9) | {"answers": ["Christiania", "oslo"]}
    (example,) = load("a.jsonl", dump({"context": "oslo.no, Oslo", "qas": [entry]}))
    assert example.answers == (Label("oslo", 9), Label("Christiania", None))


def test_findings_are_reported_by_file_and_id(load, caplog):
    caplog.set_level(logging.INFO)
    rows = [
        ("a", "in Oslo", "Where?", "Oslo", 0),
        ("b", "in Oslo", "Where?", "Bergen", 3),
        ("c", "in Oslo", "Who?", "NO ANSWER", ""),
        ("d", "in Oslo", "", "Oslo", 3),
        ("", "Oslo, Oslo", "Where?", "Oslo", "n/a"),
    ]
    examples = load("labels.csv", table(rows))
    assert [[label.start for label in example.answers] for example in examples] == [[3], [None], [], [3], [0]]
    assert [message.split("labels.csv: ")[1] for message in caplog.messages] == [
        "1 wrong answer offsets repaired (id 'a').",
        "1 answers with no start that occur more than once, put at the first place (row 6).",
        "1 answers not in their context, which are scored but not trained on (id 'b').",
        "1 rows with a blank question or context (id 'd').",
        "1 unanswerable questions (id 'c').",
    ]


@pytest.mark.parametrize("start", ["1200", "1200.0", "1.2E+03", "1,200", "1.200", "1 200", "1200,0", "１２００"])
def test_spellings_of_an_offset(load, start):
    assert load("a.csv", table([("1", "ab " * 500, "Which?", "ab", start)]))[0].answers == (Label("ab", 1200),)


def test_made_up_ids_are_unique_and_stable(load):
    rows = [("in Oslo", "Where?"), ("in Rome", "Where?"), ("in Oslo", "When?")]
    examples = load("a.csv", table(rows, ("context", "question")))
    assert len({example.id for example in examples}) == 3
    assert not examples[0].labelled
    assert load("a.json", dump({"context": "in Rome", "question": "Where?"}))[0].id == examples[1].id


def test_cells_keep_their_text(load):
    context = ' First "line"\r\nsecond\u2028line\n' + "word " * 50_000 + "Oslo"
    (example,) = load("a.csv", table([("1", context, "Where?", "Oslo", "")]))
    assert (example.context, example.answers[0].start) == (context, len(context) - 4)
    assert load("a.tsv", 'context\tquestion\n"Yes" is a word\tWhat?\n')[0].context == '"Yes" is a word'
    assert load("a.csv", 'context, question\n"a, b", "c, d?"\n')[0].question == "c, d?"


def test_long_cells_leave_the_limit_of_the_csv_module_alone(load):
    assert len(load("a.csv", table([("1", "a" * 200_000, "Which?", "", "")]))[0].context) == 200_000
    assert csv.field_size_limit() == 131_072


def test_lines_may_end_in_a_carriage_return(load):
    assert content(load("a.csv", table(ROWS, lineterminator="\r"))) == EXPECTED


def test_quotes_in_a_plain_tsv_never_join_rows(load):
    passages = ['"Hello, he said', "in Oslo", 'and so it ended"']
    text = "context\tquestion\tanswer\n" + "".join(f"{passage}\tWhat?\t\n" for passage in passages)
    assert [example.context for example in load("a.tsv", text)] == passages
    quoted = table([("What?", "one\ntwo", "two")], ("question", "context", "answer"), delimiter="\t")
    assert [example.context for example in load("a.tsv", quoted)] == ["one\ntwo"]


def test_rows_that_all_leave_out_their_last_cell_are_not_cut_off(load):
    assert len(load("a.csv", "context,question,answer\nin Oslo,Where?\nin Rome,Where?")) == 2


@pytest.mark.parametrize("ids", [("", "", ""), ("7", "7", "7"), ("", "7", ""), ("7", "", "7")])
def test_repeated_rows_are_one_question(load, ids):
    answers = ("Oslo", "", "in Oslo")
    (example,) = load("a.csv", table([(i, "in Oslo", "Where?", a, "") for i, a in zip(ids, answers, strict=True)]))
    assert example.answers == (Label("Oslo", 3), Label("in Oslo", 0))
    assert (example.id == "7") == ("7" in ids)


def test_repeated_rows_with_ids_of_their_own_stay_apart(load):
    examples = load("a.csv", table([(i, "in Oslo", "Where?", a, "") for i, a in ("1i", "2O", ("2", "Oslo"))]))
    assert [(example.id, len(example.answers)) for example in examples] == [("1", 1), ("2", 2)]


def test_a_disputed_question_keeps_its_answer(load, caplog):
    (example,) = load("a.csv", table([("1", "in Oslo", "Where?", a, "") for a in ("NO ANSWER", "Oslo")]))
    assert example.answers == (Label("Oslo", 3),)
    assert 'both an answer and "no answer"' in caplog.text


def test_further_answer_columns(load):
    header = ("context", "question", "Answer 1", "answer_2", "answer_start_2", "answer3")
    rows = [("Oslo, in Oslo", "Where?", "in Oslo", "Oslo", 9, ""), ("Rome", "Where?", "", "", "", "")]
    first, second = load("a.csv", table(rows, header))
    assert (first.answers, second.labelled) == ((Label("in Oslo", 6), Label("Oslo", 9)), False)


@pytest.mark.parametrize(
    ("context", "cell", "texts"),
    [
        ("Oslo (Rome)", "['Oslo' '(Rome)']", ["Oslo", "(Rome)"]),
        ("Use ['a'] or [1].", "['a']", ["['a']"]),
        ("There was no answer.", "no answer", ["no answer"]),
        ("one\ntwo", dump([{"start": 0, "end": 7, "text": "one\\ntwo"}]), ["one\ntwo"]),
    ],
)
def test_what_an_answer_cell_stands_for(load, context, cell, texts):
    (example,) = load("a.csv", table([("1", context, "Which?", cell, "")]))
    assert [(label.text, label.located_text(context)) for label in example.answers] == [(each, each) for each in texts]


def test_label_studio_tasks_without_a_span(load):
    annotations = [[], [{"result": []}], [{"result": [{"value": {"choices": ["No answer"]}}]}]]
    tasks = [{"data": {"text": "Oslo", "question": f"{n}?"}, "annotations": each} for n, each in enumerate(annotations)]
    examples = load("a.json", dump(tasks))
    assert [(example.answers, example.labelled) for example in examples] == [((), False), ((), False), ((), True)]


def test_a_detected_span_is_trained_on_and_the_gold_text_scored(load):
    entry = mrqa("1", "What?", "long term plan", 21)
    (example,) = load("a.jsonl", dump({"context": "The club praised its long-term plan", "qas": [entry]}))
    assert example.answers == (Label("long term plan", 21, 35),)
    (example,) = load("a.csv", table([("1", "at O’Hare", "Where?", "O'Hare", 3)]))
    assert (example.answers[0].start, score_answer("O'Hare", example)) == (3, (1, 1))


def test_the_digest_follows_the_located_span(load):
    examples = load("a.csv", table([("1", "at O’Hare", "Where?", "o'hare", 3)]))
    assert digest_examples(examples) == digest_examples([Example("1", "Where?", "at O’Hare", (Label("O’Hare", 3),))])


def test_ids_are_never_replaced_in_silence(load, caplog):
    load("a.json", dump(renamed(FLAT, "id", "ticket_id")))
    assert "ids are made up. If 'ticket_id'" in caplog.text
    rows = [("7", "in Oslo", "Where?", "", ""), ("7", "in Rome", "Where?", "", ""), ("7-2", "in Rome", "Why?", "", "")]
    assert [example.id for example in load("a.csv", table(rows))] == ["7", "7-3", "7-2"]
    assert "asked again on another passage" in caplog.text


@pytest.mark.parametrize("column", ["document", "File"])
def test_a_sheet_may_name_documents(load, tmp_path, caplog, column):
    rows = [("hr\\leave rules.pdf", "Where?", "Oslo"), ("b.docx", "Where?", "Rome"), ("b.docx", "Who?", "")]
    examples = load("a.csv", table(rows, (column, "question", "answer")))
    assert [Path(each.file) for each in examples] == [tmp_path / "hr/leave rules.pdf", *[tmp_path / "b.docx"] * 2]
    assert content(examples)[0] == ("", "Where?", (Label("Oslo", None),))
    assert not caplog.messages
    located = locate([replace(example, context="in Oslo") for example in examples], "a.csv")
    assert [example.answers for example in located] == [(Label("Oslo", 3),), (Label("Rome", None),), ()]
    assert "a.csv: 1 answers not in their context" in caplog.text and "('Where?')" in caplog.text


def test_a_document_beside_a_context_is_not_a_file(load):
    rows = [("guide.pdf", "in Oslo", "Where?"), ("guide.pdf", "", "When?"), ("The guide", "", "Why?")]
    examples = load("a.csv", table(rows, ("document", "context", "question")))
    assert [(each.context, Path(each.file).name) for each in examples] == [("in Oslo", ""), ("", "guide.pdf"), ("", "")]


def test_an_encoding_can_be_named(load):
    data = "context,question\nÐ¡,Which?\n".encode("cp1252")
    assert load("a.csv", data, encoding="cp1252")[0].context == "Ð¡"


def test_half_of_a_surrogate_pair_is_replaced(load):
    (example,) = load("a.json", r'{"context": "\ud83d Oslo", "question": "Where?", "answer": "Oslo"}')
    assert (example.context, example.answers) == ("\ufffd Oslo", (Label("Oslo", 2),))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Start, or stop?\r\n\r\n[1] Why? \n"),
        ("a.txt", "Questions:\nStart, or stop?\n[1] Why?"),
        ("a.csv", 'question\n"Start, or stop?"\n[1] Why?\n'),
        ("a.jsonl", '{"question": "Start, or stop?"}\n{"question": "[1] Why?"}'),
    ],
)
def test_questions_alone(load, name, text, caplog):
    assert content(load(name, text, context_optional=True)) == [("", "Start, or stop?", ()), ("", "[1] Why?", ())]
    assert not caplog.messages
    with pytest.raises(InputError, match="context"):
        load(name, text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", " \n", "a.json is empty"),
        ("a.json", '{"data": []}', "holds no questions"),
        ("a.csv", "context,question\n", "holds no questions"),
        ("a.jsonl", json_lines(FLAT) + '{"id": ', "line 4, column 8: not valid JSON"),
        ("a.jsonl", json_lines([FLAT[0], FLAT[1] | {"id": 1}]), "line 2: the id '1' is used twice, first at .*line 1"),
        ("a.json", '{"q1": "Oslo"}', 'no "question", "qas" or "paragraphs"'),
        ("a.json", "[1]", r"item \[0\]: expected an object"),
        ("a.json", '{"data": [{"paragraphs": [{"qas": []}]}]}', r'data\[0\].paragraphs\[0\]: there is no "context"'),
        ("a.json", dump(FLAT[0] | {"context": ["a"]}), "the context must be text"),
        ("a.json", dump(FLAT[0] | {"answers": [{"answer_start": 1}]}), 'no "text"'),
        ("a.json", dump(FLAT[0] | {"is_impossible": "maybe"}), "true or false"),
        ("a.json", "[" * 101 + "]" * 101, "deeper than the limit"),
        ("a.json", "[" * 5000, "deeper than the limit"),
        ("a.csv", "notes,question\na,b\n", "no column is named context"),
        ("a.csv", "context,question,answer,Answer\na,b,c,d\n", "two columns are named"),
        ("a.csv", 'context,question\n"a\nb",c\nOslo, Norway,Where?\n', "row 3: .* has 3 cells"),
        ("a.csv", "context,question\nOslo\n", "row 2: .* has 1 cells"),
        ("a.csv", 'context,question\na,b\n"c,d\ne,f\n', "row 3: a quoted cell is not closed"),
        ("a.csv", "context,question,answers\nOslo,Where?,[{'text': 'Os\n", "holds a list or an object"),
        ("a.csv", 'context,question,answer\n"a\nb",c,a\nin Oslo,Wher', "row 3: .* cut off"),
        ("a.csv", "sep=;\ncontext;question\nOslo\n", "row 2: "),
        ("a.json", dump({"context": ["a", "b"], "question": ["c"]}), "the lists differ in length"),
        ("a.json", dump(FLAT[0] | {"answers": [{"start": 1, "end": 999}]}), "not a span of its context"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not an Excel or OpenDocument workbook"),
        ("a.parquet", b"PAR1 and no more", "damaged or cut-off Parquet"),
    ],
)
def test_mistakes_are_named(load, name, text, message):
    with pytest.raises(InputError, match=message):
        load(name, text)


def test_text_length_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_CHARACTERS", 50)
    with pytest.raises(InputError, match="row 2: the context has 53 characters"):
        load("a.csv", table(ROWS))


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            load_examples(path)


def test_bundled_sample_needs_no_repair(caplog):
    caplog.set_level(logging.INFO)
    folder = Path(qa.__file__).parent / "sample"
    assert [len(load_examples(folder / name)) for name in ("train.json", "dev.json")] == [120, 30]
    assert not caplog.messages


def test_loading_and_scoring_import_no_framework():
    code = (
        "import sys, qa.data.vectors, qa.data.downloads, qa.evaluation.scoring, qa.evaluation.predictions;"
        "assert not {'keras', 'tensorflow', 'nltk', 'pyarrow', 'python_calamine', 'chardet'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(qa.__file__).parents[1])
