"""Sizes past which input is refused. Each is well above real use."""

MAX_FILE_BYTES = 2 * 1024**3  # a data or text file, after decompression; SQuAD's training set is 30 MB
MAX_NESTING = 100  # levels of JSON
MAX_TEXT_CHARACTERS = 10_000_000  # one passage or question; "War and Peace" has 3 million
MAX_TOP_K = 1000
