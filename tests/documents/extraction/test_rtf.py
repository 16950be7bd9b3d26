from tests.documents.extraction.materials import read


def test_text_headings_tables_and_notes():
    source = rb"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}{\stylesheet{\s1\outlinelevel0 heading 1;}}
{\footer Page foot\par}\pard\outlinelevel0 travel\par
\pard Ask Zo\'eb {\deleted never }at {\field{\*\fldinst{HYPERLINK "http://example.org"}}{\fldrslt{the desk}}}
{\*\footnote Floor 2.} \u-10179?\u-8704? a|b.\par
\trowd\intbl City\cell Hotel\cell Meals\cell\row
\trowd\intbl Oslo\par\intbl West\cell 175\cell 70\cell\row
\pard Done.\par}"""
    assert read(source, "a.rtf", "kind") == [
        ("heading", "travel"),
        ("paragraph", "Ask Zoë at the desk 😀 a|b."),
        ("row", "City: Oslo West; Hotel: 175; Meals: 70"),
        ("paragraph", "Done."),
        ("paragraph", "Floor 2."),
    ]


def test_bytes_are_read_in_the_files_code_page():
    assert read("{\\rtf1\\ansi\\ansicpg1251 Москва.}".encode("cp1251"), "a.rtf") == ["Москва."]
