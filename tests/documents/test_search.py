import pytest

from qa.documents import Documents
from tests.documents.fakes import NumberReader, filler, write

FILES = {
    "filler.txt": filler(),
    "leave.txt": "Employees accumulate vacation monthly.",
    "faq.txt": "What is it, and how do we do what we do? Who knows why.",
    "headed.txt": "Welcome.\n\nParking\n\nIt is behind the building.",
    "norway/pensions.txt": "It is paid yearly.",
    "cafe.txt": "Le cafe\u0301 de Zoë est ﬁni.",
    "ru.txt": "Столица России — Москва.",
    "el.txt": "Η ΟΔΟΣ είναι κλειστή.",
    "zh.txt": "北京是中国的首都。",
    "ja.txt": "私はラーメンが好きです。",
    "ko.txt": "서울은 한국의 수도입니다.",
    "th.txt": "กรุงเทพเป็นเมืองหลวง",
    "hi.txt": "दिल्ली भारत की राजधानी है।",
    "ar.txt": "القاهرة عاصمة مصر.",
    "apart.txt": "Red paint dries. Fast cars.",
    "together.txt": "Paint dries. Some cars are red and fast.",
    "sale.txt": "Any tax on a sale applies.",
    "tax.txt": "Any other sale tax still applies here.",
}


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    return Documents(write(tmp_path_factory.mktemp("search"), FILES), NumberReader())


@pytest.mark.parametrize(
    ("question", "file"),
    [
        ("who is accumulating", "leave.txt"),
        ("what is vacaton", "leave.txt"),
        ("vacatoin", "leave.txt"),
        ("emplloyees", "leave.txt"),
        ("what do we do, and why, monthly", "leave.txt"),
        ("what is it", "faq.txt"),
        ("where is the parking", "headed.txt"),
        ("norway", "norway/pensions.txt"),
        ("ZOE", "cafe.txt"),
        ("fini", "cafe.txt"),
        ("где москва", "ru.txt"),
        ("οδος", "el.txt"),
        ("中国的首都在哪里", "zh.txt"),
        ("ラーメン", "ja.txt"),
        ("한국 수도", "ko.txt"),
        ("เมืองหลวง", "th.txt"),
        ("राजधानी", "hi.txt"),
        ("مصر", "ar.txt"),
        ("red or fast", "together.txt"),
        ("sale tax", "tax.txt"),
        ('keys:* -vacation AND ("^ [x TO \\ \ud800 \x00', "leave.txt"),
    ],
)
def test_the_right_passage_comes_first(documents, question, file):
    assert documents.search(question).hits[0].passage.file.endswith(f"/{file}")


@pytest.mark.parametrize("question", ["???", "xylophone"])
def test_a_question_that_matches_nothing_has_no_answer(documents, question):
    answers = documents.ask(question)
    assert [answer.text for answer in answers] == [""] and answers.closest is None


def test_a_passage_without_rivals_has_a_clear_lead(documents):
    assert documents.search("vacation").lead > 2 and documents.search("oak").lead < 0.5
