"""The scripts in which letters side by side need not be one word."""

import re

UNSPACED = re.compile(
    "["
    "\u0e00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar and Khmer
    "\u2e80-\ua4cf\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"  # Chinese and Japanese
    "\u1100-\u11ff\uac00-\ud7ff"  # Korean, which joins its particles to the word before
    "]"
)
