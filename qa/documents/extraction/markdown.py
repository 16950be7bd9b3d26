"""Markdown, read as the HTML that it stands for."""

import re
from html import escape

from lxml.html.defs import tags as older_tags
from markdown_it import MarkdownIt

from qa.documents.extraction import html
from qa.documents.extraction.pieces import Piece

FRONT_MATTER = re.compile(r"---[ \t]*\n((?:(?:[\w-]+:|[ \t#]|- ).*\n)+)---[ \t]*(?:\n|$)")
TITLE = re.compile(r"^title:(.*)$", re.M)
TAG_NAME = re.compile(r"</?([A-Za-z][\w-]*)")
FOOTNOTE = re.compile(r"^\[\^([^\]\n]{1,50})\]:", re.M)
TAGS = older_tags | html.BLOCKS | {"picture", "source", "mark"}


def read(source: str) -> list[Piece]:
    source = source.replace("\r\n", "\n")
    pieces = []
    if front_matter := FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
        pieces = [Piece("heading", title.strip(" \"'")) for title in TITLE.findall(front_matter[1])]
    source = FOOTNOTE.sub(r"\n\\[^\1]:", source)  # or a note of one word would be taken for a link's address
    parser = MarkdownIt("js-default", {"html": True})  # CommonMark with tables
    tokens = parser.parse(source)
    for token in tokens:
        for part in token.children or [token]:
            tag = TAG_NAME.match(part.content.lstrip()) if part.type in ("html_inline", "html_block") else None
            is_raw_text = tag and part.type == "html_inline" and tag[1].lower() in html.NOT_TEXT | {"textarea"}
            if tag and (tag[1].lower() not in TAGS or is_raw_text):  # a placeholder, as in `ssh <user>@host`
                part.content = escape(part.content)
    return pieces + html.read(parser.renderer.render(tokens, parser.options, {}), is_web_page=False)
