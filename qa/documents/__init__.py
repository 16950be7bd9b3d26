"""Answers from a folder: files to passages, the search index, and the ranking of what the reader finds."""

from qa.documents.collection import Documents, ask_passages
from qa.documents.passages import Passage

__all__ = ["Documents", "Passage", "ask_passages"]
