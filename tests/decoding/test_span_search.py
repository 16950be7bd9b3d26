import numpy as np
import pytest
from keras import ops

from qa.core.arrays import IMPOSSIBLE
from qa.decoding.merging import merge_windows
from qa.decoding.span_search import Spans, search_spans
from qa.settings import ReaderSettings
from tests.layers.checks import sigmoid, softmax


def search(start, end, lengths, top_k=1, inside=None, xp=np, overlapping=True, paragraph=0, reach=0, **settings):
    token = np.broadcast_to(np.arange(start.shape[1], dtype="int32"), start.shape)
    mask = (token > 0) & (token < np.array(lengths)[:, None])
    batch = {
        "token": token,
        "passage_mask": mask,
        "can_start": mask,
        "can_end": mask,
        "paragraph": 0 * token + paragraph,
        "reach": 0 * token + reach,
    }
    outputs = {"start_logits": start, "end_logits": end} | ({} if inside is None else {"inside_logits": inside})
    batch, outputs = ({name: xp.array(array) for name, array in each.items()} for each in (batch, outputs))
    spans = search_spans(xp, outputs, batch, ReaderSettings().replace(**settings), top_k, overlapping)
    return {name: np.asarray(array) for name, array in spans._asdict().items()}


def greedy(spans, overlapping):
    """The best of {(first, last): score}, each taken if it shares nothing with those before it."""
    kept = []
    for first, last in sorted(spans, key=spans.get, reverse=True):
        if overlapping or all(last < other_first or other_last < first for other_first, other_last in kept):
            kept.append((first, last))
    return kept


@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.parametrize("xp", [np, ops])
@pytest.mark.parametrize("seed", range(8))
def test_joint_search_matches_trying_every_span(seed, xp, overlapping):
    random = np.random.default_rng(seed)
    start, end, inside = random.normal(0, 2, (3, 6, 12)).astype("float32")
    lengths, cap, weight = random.integers(2, 13, 6), int(random.integers(1, 15)), seed % 2 * 0.7
    paragraph = np.int32(np.arange(12) >= seed + 3)
    found = search(
        start,
        end,
        lengths,
        10,
        inside if weight else None,
        xp,
        overlapping,
        paragraph,
        max_answer_len=cap,
        inside_weight=weight,
    )
    for row, length in enumerate(lengths):
        starts, ends = np.log(softmax(start[row, :length])), np.log(softmax(end[row, :length]))
        spans = {
            (first, last): starts[first] + ends[last] + weight * np.log(sigmoid(inside[row, first : last + 1])).mean()
            for first in range(1, length)
            for last in range(first, min(first + cap, length))
            if paragraph[first] == paragraph[last]
        }
        best, real = greedy(spans, overlapping)[:10], found["log_probability"][row] > IMPOSSIBLE
        assert list(zip(found["start"][row, real], found["end"][row, real], strict=True)) == best
        np.testing.assert_allclose(found["log_probability"][row, real], [spans[span] for span in best], atol=1e-4)
        assert found["null"][row] == pytest.approx(starts[0] + ends[0], abs=1e-4)


def test_an_inversion_is_no_span_under_argmax_and_is_repaired_from_the_likelier_side():
    start = np.array([[0, 1, 0, 9, 0], [0, 1, 0, 2, 0]], "float32")
    end = np.array([[0, 0, 2, 0, 1], [0, 0, 9, 0, 1]], "float32")
    assert (search(start, end, [5, 5], decoding="argmax")["log_probability"] < IMPOSSIBLE).all()
    repaired = search(start, end, [5, 5], decoding="repair")
    assert (repaired["start"].tolist(), repaired["end"].tolist()) == ([[3], [1]], [[4], [2]])


@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.parametrize("xp", [np, ops])
def test_merging_takes_each_questions_best_spans_over_its_windows(xp, overlapping):
    random = np.random.default_rng(0)
    start, pair = random.integers(0, 12, (9, 5), np.int32), np.int32([0, 3, 0, 1, 3, 3, 0, 1, 0])
    end, score, null = (
        start + random.integers(1, 4, (9, 5), np.int32),
        *(-random.random(n, np.float32) for n in [(9, 5), 9]),
    )
    merged = merge_windows(xp, Spans(*map(xp.array, (start, end, score, null))), xp.array(pair), 4, 6, overlapping)
    for question, (starts, ends, scores, found_null) in enumerate(zip(*map(np.asarray, merged), strict=True)):
        own = sorted(zip(*(each[pair == question].ravel() for each in (score, start, end)), strict=True))
        spans = {(first, last - 1): value for value, first, last in own}  # a repeated span keeps its best score
        best, real = greedy(spans, overlapping)[:6], scores > IMPOSSIBLE
        assert list(zip(starts[real], ends[real] - 1, scores[real], strict=True)) == [
            (*each, spans[each]) for each in best
        ]
        assert found_null == null[pair == question].min(initial=0)


def test_one_address_may_be_longer_than_the_cap():
    start, end = np.float32([[0, 0, 9, 0, 0, 0, 0]]), np.float32([[0, 0, 0, 0, 0, 5, 9]])
    found = search(start, end, [7], max_answer_len=2, reach=np.int32([0, 0, 3, 2, 1, 0, 0]))
    assert (found["start"].item(), found["end"].item()) == (2, 5)
