import pytest

from qa.core.errors import InputError
from qa.documents.extraction import extract_bytes
from tests.documents.extraction.materials import read


def table(*rows):
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def test_a_page_without_its_furniture():
    page = """<!DOCTYPE html><html><head><title>Site</title><style>p {color: red}</style></head>
    <body class="has-sidebar"><nav>Home</nav><div class="main-menu"><a href="/a">Jobs</a> <a href="/b">News</a></div>
    <div id="cookie-banner">We use cookies.</div><script>var days = 99;</script><!-- 98 days -->
    <h1>Leave<a class="headerlink" href="#x">¶</a></h1><p>Ask Zo&euml; for <a href="/x">the
    form</a>, un<b>sign</b>ed.</p><ol start="3"><li>Fill it in<li><p>Send it</p></ol>
    <div class="menu">Soup is served on Mondays.</div><p><strong>Sick leave</strong><br>Call by 9.<br><br>Rest.</p>
    <footer>All rights reserved</footer></body></html><p>Added later.</p>"""
    assert read(page, "a.html", "kind", "section") == [
        ("heading", "Leave", "Leave"),
        ("paragraph", "Leave", "Ask Zoë for the form, unsigned."),
        ("list", "Leave", "3. Fill it in\n4. Send it"),
        ("paragraph", "Leave", "Soup is served on Mondays."),
        ("heading", "Sick leave", "Sick leave"),
        ("paragraph", "Sick leave", "Call by 9."),
        ("paragraph", "Sick leave", "Rest."),
        ("paragraph", "Sick leave", "Added later."),
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["<th>City<th>Hotel", "<td>Oslo<td>dear"], ["City: Oslo; Hotel: dear"]),
        (["<td>City<td>Hotel<td>Meals", "<td>Oslo<td><td>70"], ["Hotel", "City: Oslo; Meals: 70"]),
        (["<td>City<td>Hotel", "<td>Oslo<td>175"], ["City: Oslo; Hotel: 175"]),
        (["<th>Owner<td>Finance", "<th>Version<td>3"], ["Owner: Finance", "Version: 3"]),
        (["<td>Phone<td>4410", "<td>Floor<td>First"], ["Phone: 4410", "Floor: First"]),
        (
            ["<th rowspan=2>Zone<th colspan=2>Price", "<th>Low<th>High", "<td rowspan=2>A<td>1<td>2", "<td>3<td>4"],
            ["Zone: A; Price Low: 1; Price High: 2", "Zone: A; Price Low: 3; Price High: 4"],
        ),
        (
            ["<td colspan=2>Limits", "<th>City<th>Rooms", "<td>Oslo<td>" + table("<td>Single<td>1", "<td>Twin<td>2")],
            ["Limits", "City: Oslo; Rooms: Single: 1, Twin: 2"],
        ),
        (["<td>Side<td><h2>Pay</h2><p>Monthly.</p>"], ["Side", "Pay", "Monthly."]),
        (["<th>A<th colspan=999999999>B", "<td rowspan=999999999>1<td>2"], ["A: 1; B: 2"]),
    ],
)
def test_tables(rows, expected):
    assert read(table(*rows), "a.html") == expected


@pytest.mark.parametrize("saved_as", ["koi8-r", "utf-8", "utf-16"])
def test_the_declared_encoding_counts_unless_the_bytes_deny_it(saved_as):
    assert read('<html><meta charset="koi8-r"><p>Москва</p>'.encode(saved_as), "a.html") == ["Москва"]


def test_deep_nesting_loses_no_text_in_silence():
    assert read("<font>" * 600 + "deep<p>after", "a.html") == ["deep", "after"]
    try:
        text = extract_bytes(b"<div>" * 5000 + b"deep", "a.html").text
    except InputError as error:
        assert "cannot be read to its end" in str(error)
    else:
        assert text == "deep"
