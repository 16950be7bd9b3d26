from tests.documents.extraction.materials import read

SOURCE = """---
title: "Remote work"
draft: false
---
Work **three** days
at [home](https://example.org), with `ssh` <user>@host.[^1]

Limits
------
- one
- two

| City | Hotel |
|---|---|
| Oslo | dear |

```
a < b
c
```
<!-- hidden -->

[^1]: Rarely.
"""


def test_markup_is_dropped_and_structure_kept():
    assert read(SOURCE, "a.md", "kind") == [
        ("heading", "Remote work"),
        ("paragraph", "Work three days at home, with ssh <user>@host.[^1]"),
        ("heading", "Limits"),
        ("list", "one\ntwo"),
        ("row", "City: Oslo; Hotel: dear"),
        ("paragraph", "a < b\nc"),
        ("paragraph", "[^1]: Rarely."),
    ]
    assert read(SOURCE.replace("\n", "\r\n"), "a.md") == read(SOURCE, "a.md")


def test_a_tag_named_in_a_sentence_swallows_nothing():
    assert read('<p align="center">Logo</p>\n\nAdd a <script> tag.\n\n*Then* save.', "a.md") == [
        "Logo",
        "Add a <script> tag.",
        "Then save.",
    ]
