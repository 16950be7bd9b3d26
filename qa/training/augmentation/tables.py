"""Made-up table rows, written as the document readers write them, with a question about one cell."""

import random
import tomllib
from pathlib import Path

from qa.data.examples import Example, Label

TABLES = tomllib.loads(Path(__file__).with_name("tables.toml").read_text("utf-8"))["table"]
UNANSWERABLE = 0.3


def table_example(dice: random.Random) -> Example:
    """A question is unanswerable where its row or its column is missing."""
    table = dice.choice(TABLES)
    asked_row, *rows = dice.sample(table["rows"], dice.randint(2, len(table["rows"])))
    asked_column, *columns = dice.sample(table["columns"], len(table["columns"]))
    missing = dice.choice(("row", "column")) if dice.random() < UNANSWERABLE else None
    if missing != "row":
        rows = rows[: dice.randint(0, len(rows))]
        rows.insert(dice.randint(0, len(rows)), asked_row)
    if missing != "column":
        columns.insert(dice.randint(0, len(columns)), asked_column)

    context, answers = dice.choice(("", f"{table['title']}\n\n")), []
    for row in rows:
        context += f"{table['key']}: {row}"
        for column in columns:
            context += f"; {column['name']}: "
            value = _value(dice.choice(column["values"]), dice)
            if row == asked_row and column is asked_column:
                answers.append(Label(value, len(context)))
            context += value
        context += "\n\n"
    return Example("table", dice.choice(asked_column["questions"]).format(asked_row), context.rstrip(), tuple(answers))


def _value(pattern: str, dice: random.Random) -> str:
    """Each "#" becomes a digit."""
    return "".join(str(dice.randint(1, 9)) if character == "#" else character for character in pattern)
