"""Sizes past which input is refused. Each is well above real use."""

MAX_FILE_BYTES = 2 * 1024**3  # a data or text file, after decompression; SQuAD's training set is 30 MB
MAX_EXPANSION = 300  # how many times its own size a gzip file may unpack to; prose gives 3 to 10
EXPANSION_FREE_BYTES = 100 * 1024**2  # up to here, a gzip file may expand by any factor
MAX_NESTING = 100  # levels of JSON
MAX_TEXT_CHARACTERS = 10_000_000  # one passage or question; "War and Peace" has 3 million
MAX_VECTOR_LINE_CHARACTERS = 1_000_000  # one word and its vector; 300 numbers take 3,000
MAX_TOP_K = 1000
MAX_DOCUMENT_BYTES = 500 * 1024**2  # one PDF, Word, HTML or text file of a folder
MAX_DOCUMENT_PAGES = 10_000
MAX_REQUEST_BYTES = 2 * 1024**2  # the body of one request to the server
