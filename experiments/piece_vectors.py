"""Widen word vectors with a transformer's word-piece table, and write them in the format that --glove_path takes.

python experiments/piece_vectors.py --glove_path=data/glove.6B.50d.txt --out_path=data/pieces.200d.txt

Each word gets the mean of its pieces' vectors, reduced by PCA, after its own. No layer of the transformer is run.
"""

import sys

import numpy as np
from absl import app, flags

from qa.checkpoints.hub import HubCheckpoint
from qa.core.errors import InputError
from qa.data.vectors import read_vectors, write_vectors

GLOVE_PATH = flags.DEFINE_string("glove_path", None, "The words, and the vectors to widen.", required=True)
OUT_PATH = flags.DEFINE_string("out_path", None, "Where to write the vectors.", required=True)
CHECKPOINT = flags.DEFINE_string("checkpoint", "hf://google-bert/bert-base-uncased", "Whose pieces to take.")
SIZE = flags.DEFINE_integer("size", 150, "How many dimensions to add.", lower_bound=1)


def widen(words: list[str], vectors: np.ndarray, checkpoint: HubCheckpoint, size: int) -> np.ndarray:
    """`vectors` with `size` more columns of the same spread."""
    table = checkpoint.weights.word_vectors()
    encodings = checkpoint.tokenizer().pieces.encode_batch_fast(words, add_special_tokens=False)
    pieces = [encoding.ids for encoding in encodings]
    whole_words = table[[ids[0] for ids in pieces if len(ids) == 1]]
    centre = whole_words.mean(axis=0)
    axes = np.linalg.eigh(np.cov(whole_words.T)).eigenvectors[:, ::-1][:, :size]
    table = (table - centre) @ axes.astype(np.float32)
    table *= vectors.std() / ((whole_words - centre) @ axes).std()
    return np.hstack([vectors, [table[ids].sum(axis=0) / max(len(ids), 1) for ids in pieces]])


def main(_: list[str]) -> None:
    try:
        words, vectors = read_vectors(GLOVE_PATH.value)
        vectors = widen(words, vectors, HubCheckpoint(CHECKPOINT.value), SIZE.value)
        write_vectors(OUT_PATH.value, words, vectors)
    except (InputError, OSError) as error:
        sys.exit(str(error))
    print(f"Wrote {len(words)} vectors of size {vectors.shape[1]} to {OUT_PATH.value}.")


if __name__ == "__main__":
    app.run(main)
