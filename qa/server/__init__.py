"""Answers over HTTP, and a page to ask from. Needs the `serve` extra."""
