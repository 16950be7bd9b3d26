"""Store a trained reader in the package, with int8 weights: python experiments/bundle.py RUN_FOLDER"""

import sys
from pathlib import Path

import qa
from qa.checkpoints.sources import BUNDLED, open_source

KEEP_TOKENS = 1.25  # a quarter more than in training: more accurate, and a little slower

if __name__ == "__main__":
    validation = open_source(sys.argv[1]).manifest.validation
    reader = qa.Reader.load(sys.argv[1], keep_tokens=KEEP_TOKENS)
    reader.save(Path(qa.__file__).with_name(BUNDLED), int8=True, validation=validation)
