"""Learn PTE word vectors from a training set, and write them in the format that --glove_path takes.

python experiments/train_pte.py --train_path=data/train-v1.1.json --out_path=data/pte.100d.txt --size=100
"""

import sys

from absl import app, flags

from qa.core.errors import InputError
from qa.data import load_examples
from qa.data.vectors import write_vectors
from qa.training.pte import learn_vectors

TRAIN_PATH = flags.DEFINE_string("train_path", None, "The training examples, in any layout.", required=True)
OUT_PATH = flags.DEFINE_string("out_path", None, "Where to write the vectors.", required=True)
SIZE = flags.DEFINE_integer("size", 100, "The size of a vector.", lower_bound=1)
SEED = flags.DEFINE_integer("seed", 0, "Seeds the start and the sampling.", lower_bound=0)


def main(_: list[str]) -> None:
    try:
        words, vectors = learn_vectors(load_examples(TRAIN_PATH.value), SIZE.value, SEED.value)
        write_vectors(OUT_PATH.value, words, vectors)
    except (InputError, OSError) as error:
        sys.exit(str(error))
    print(f"Wrote {len(words)} vectors of size {SIZE.value} to {OUT_PATH.value}.")


if __name__ == "__main__":
    app.run(main)
