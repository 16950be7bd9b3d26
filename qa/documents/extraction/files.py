"""Telling a file's format, and handing it to that format's reader. Each reader is imported when it is first needed."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data import text_files
from qa.documents.extraction import plain
from qa.documents.extraction.document import Document
from qa.documents.extraction.pieces import UnreadableError, assemble

HEAD = 4096  # bytes or characters, in which a format shows
ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # also the wrapping of an encrypted .docx
NAMED_FORMATS = {".pdf": "PDF", ".docx": "Word"}
HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdx"}
PROLOGUE = r"(?:\s|<\?xml[^>]*>|<!--(?>.*?-->))*+"
HTML_PAGE = re.compile(PROLOGUE + r"<(?:!doctype html|html|head|body)[\s>]", re.I | re.S)
HTML_PART = re.compile(
    PROLOGUE + r"<(?:p|div|h[1-6]|table|[ou]l|section|article|main|nav|header|meta|title|style|script|span|b)[\s>]",
    re.I | re.S,
)
CHARSET = re.compile(rb"<(?:meta[^<>]*charset|\?xml[^<>]*encoding)\s*=\s*[\"']?([\w-]+)", re.I)
OTHER_MARKUP = re.compile(PROLOGUE + r"(?:%!PS|<svg[\s>]|<\?mso-application|<office:document)", re.S)
CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")


def extract(path: StrPath, encoding: str | None = None) -> Document:
    """Read a PDF, Word, HTML, Markdown, RTF or text file.

    `encoding` is that of a text, Markdown or HTML file, and is worked out if left out. Raises `InputError` for a file
    that is damaged, encrypted, scanned, of another kind, or over a limit.
    """
    with text_files.reading(path), Path(path).open("rb") as file:
        _check_size(Path(path).stat().st_size, path)
        data = file.read() if Path(path).is_file() else file.read(limits.MAX_DOCUMENT_BYTES + 1)
    return extract_bytes(data, str(path), encoding)


def extract_bytes(data: bytes, name: str, encoding: str | None = None) -> Document:
    """As `extract`, for a file's bytes. The content decides the format, and `name` only where the content cannot."""
    _check_size(len(data), name)
    if data.startswith(text_files.GZIP_MAGIC):
        data = text_files.unpack_gzip(data, name)
        _check_size(len(data), name)
    try:
        return _read(data, name, encoding)
    except UnreadableError as error:
        raise InputError(f"{name} {error}") from error


def _check_size(size: int, name: StrPath) -> None:
    if size > limits.MAX_DOCUMENT_BYTES:
        raise InputError(f"{name} is over the limit of {limits.MAX_DOCUMENT_BYTES:,} bytes for a document.")


def _read(data: bytes, name: str, encoding: str | None) -> Document:
    suffix = text_files.extension(name)
    head = data[:HEAD].removeprefix(codecs.BOM_UTF8).lstrip()
    if data.startswith(ZIP):
        from qa.documents.extraction import word

        return assemble(word.read(data))
    if data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("is encrypted. Save a copy without the password.")
        raise UnreadableError("is in an Office format from before 2007. Save it as .docx or PDF.")
    is_pdf_after_junk = b"%PDF-" in head[:1024] and (suffix == ".pdf" or data[-HEAD:].rstrip().endswith(b"%%EOF"))
    if head.startswith(b"%PDF-") or is_pdf_after_junk:
        from qa.documents.extraction import pdf

        return assemble(pdf.read(data, name))
    if head.startswith(b"{\\rtf"):
        from qa.documents.extraction import rtf

        return assemble(rtf.read(data))
    if suffix in NAMED_FORMATS and not HTML_PAGE.match(head.decode("latin-1")):
        raise UnreadableError(f"is damaged: it does not begin as a {NAMED_FORMATS[suffix]} file does.")
    return _read_text(data, name, encoding, suffix)


def _read_text(data: bytes, name: str, encoding: str | None, suffix: str) -> Document:
    if suffix in HTML_SUFFIXES or HTML_PAGE.match(data[:HEAD].decode("latin-1")):
        encoding = encoding or _declared_encoding(data)
    text = text_files.decode(data, name, encoding=encoding) if data else ""
    head = text[:HEAD]
    if len(CONTROL.findall(head)) > max(2, len(head) / 50) or OTHER_MARKUP.match(head):
        raise UnreadableError("is not a PDF, Word, HTML, Markdown, RTF or text file.")
    is_page = HTML_PAGE.match(head)
    if suffix in MARKDOWN_SUFFIXES and not is_page:
        from qa.documents.extraction import markdown

        return assemble(markdown.read(text))
    if suffix in HTML_SUFFIXES or is_page or (HTML_PART.match(head) and "</" in text):
        from qa.documents.extraction import html

        return assemble(html.read(text))
    return plain.read(text)


def _declared_encoding(data: bytes) -> str | None:
    """The encoding that a page names. One that was saved again as UTF-8 often still names its old one."""
    declared = CHARSET.search(data[:HEAD])
    if not declared or (not data.isascii() and _fits(data, "utf-8")):
        return None
    name = declared[1].decode().lower()
    if name in ("iso-8859-1", "latin1"):
        name = "cp1252"  # as browsers read it
    return name if not name.startswith("utf") and _fits(data, name) else None


def _fits(data: bytes, encoding: str) -> bool:
    with suppress(LookupError, UnicodeError):
        data.decode(encoding)
        return True
    return False
