"""From one PDF, Word, HTML, Markdown, RTF or text file to its text, pages and headings."""

from qa.documents.extraction.document import Block, Document
from qa.documents.extraction.files import extract, extract_bytes

VERSION = "1"  # raise it whenever the same file would give other text or blocks: stored indexes depend on it

__all__ = ["VERSION", "Block", "Document", "extract", "extract_bytes"]
