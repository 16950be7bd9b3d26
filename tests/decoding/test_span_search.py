import numpy as np
import pytest

from qa.decoding.span_search import IMPOSSIBLE, search_spans
from qa.settings import ReaderSettings
from tests.layers.checks import sigmoid, softmax


def search(start, end, lengths, top_k=1, inside=None, **settings):
    token = np.broadcast_to(np.arange(start.shape[1], dtype="int32"), start.shape)
    mask = (token > 0) & (token < np.array(lengths)[:, None])
    batch = {"token": token, "passage_mask": mask, "can_start": mask, "can_end": mask}
    outputs = {"start_logits": start, "end_logits": end} | ({} if inside is None else {"inside_logits": inside})
    return {
        name: np.asarray(array)
        for name, array in search_spans(outputs, batch, ReaderSettings(**settings), top_k).items()
    }


@pytest.mark.parametrize("seed", range(8))
def test_joint_search_matches_trying_every_span(seed):
    random = np.random.default_rng(seed)
    start, end, inside = random.normal(0, 2, (3, 6, 12)).astype("float32")
    lengths, cap, weight = random.integers(2, 13, 6), int(random.integers(1, 15)), seed % 2 * 0.7
    found = search(start, end, lengths, 10, inside if weight else None, max_answer_len=cap, inside_weight=weight)
    for row, length in enumerate(lengths):
        starts, ends = np.log(softmax(start[row, :length])), np.log(softmax(end[row, :length]))
        spans = {
            (first, last): starts[first] + ends[last] + weight * np.log(sigmoid(inside[row, first : last + 1])).mean()
            for first in range(1, length)
            for last in range(first, min(first + cap, length))
        }
        best, real = sorted(spans, key=spans.get, reverse=True)[:10], found["log_probability"][row] > IMPOSSIBLE
        assert list(zip(found["start"][row, real], found["end"][row, real], strict=True)) == best
        np.testing.assert_allclose(found["log_probability"][row, real], [spans[span] for span in best], atol=1e-4)
        assert found["null"][row] == pytest.approx(starts[0] + ends[0], abs=1e-4)


def test_an_inversion_is_no_span_under_argmax_and_is_repaired_from_the_likelier_side():
    start = np.array([[0, 1, 0, 9, 0], [0, 1, 0, 2, 0]], "float32")
    end = np.array([[0, 0, 2, 0, 1], [0, 0, 9, 0, 1]], "float32")
    assert (search(start, end, [5, 5], decoding="argmax")["log_probability"] < IMPOSSIBLE).all()
    repaired = search(start, end, [5, 5], decoding="repair")
    assert (repaired["start"].tolist(), repaired["end"].tolist()) == ([[3], [1]], [[4], [2]])
