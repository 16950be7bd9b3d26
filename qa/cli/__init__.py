"""The command line: flags, and one function for each mode. Nothing outside this package reads flags."""

from qa.cli.app import main

__all__ = ["main"]
