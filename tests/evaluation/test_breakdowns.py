import pytest

from qa.data import Example, Label
from qa.evaluation.breakdowns import BREAKDOWNS


@pytest.mark.parametrize(
    ("question", "answer", "groups"),
    [
        ("In which year?", "1655", ["which", "date", "1"]),
        ("How many moons?", "about 29", ["how many", "number", "2"]),
        ("To whom did it go?", "the Bank of England", ["who", "name", "4–5"]),
        ("Name the somewhat cold stuff.", "water ice", ["other", "short phrase", "2"]),
        ("Why?", "because it turns once in 27 days", ["why", "long phrase", "6–10"]),
        ("When?", None, ["when", "no answer", "0"]),
    ],
)
def test_the_groups_follow_their_rules(question, answer, groups):
    example = Example("1", question, "text", (Label(answer, None),) if answer else ())
    assert [BREAKDOWNS[name](example) for name in ("question word", "answer type", "answer length")] == groups
