"""DistilBERT-SQuAD as its users run it: in PyTorch, or in ONNX Runtime in float32 or with int8 weights.

Windows are 384 tokens and overlap by 128, and answers have up to 30 tokens. Each engine runs in its fastest form:
PyTorch takes batches of windows of like length, and ONNX Runtime one unpadded window on each core.

As a script, it reads [[question, [passage, ...]], ...] on standard input, and answers each question in int8.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is imported

import numpy as np
import onnxruntime
import torch
import transformers
from common import report, seconds
from onnxruntime import quantization
from tokenizers import Encoding

CHECKPOINT = "distilbert/distilbert-base-cased-distilled-squad"
WINDOWS = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
LONGEST_ANSWER, BATCH_SIZE = 30, 8
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

Found = tuple[float, int, int]  # the sum of a span's logits, and its characters


class DistilBert:
    def __init__(self, engine: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINT)
        self.model = transformers.AutoModelForQuestionAnswering.from_pretrained(CHECKPOINT).eval()
        self.session = None if engine == "torch" else self._convert(quantize=engine == "int8")

    def _convert(self, quantize: bool) -> onnxruntime.InferenceSession:
        names = {"input_names": ["ids"], "output_names": ["starts", "ends"]}
        free = {name: [1] for name in ("ids", "starts", "ends")}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with tempfile.TemporaryDirectory() as folder:
            path, example = Path(folder, "model.onnx"), (torch.ones(1, 8, dtype=torch.long),)
            torch.onnx.export(self.model, example, path, dynamic_axes=free, dynamo=False, **names)
            if quantize:
                quantization.quantize_dynamic(path, path := path.with_stem("int8"), per_channel=True, reduce_range=True)
            return onnxruntime.InferenceSession(path, options)

    def _in_onnx(self, windows: list[Encoding]) -> list[Found]:
        def read(window: Encoding) -> Found:
            return best_span(window, *(logits[0] for logits in self.session.run(None, {"ids": [window.ids]})))

        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(read, windows))

    def _in_pytorch(self, windows: list[Encoding]) -> list[Found]:
        order, found = sorted(range(len(windows)), key=lambda row: len(windows[row])), {}
        for first in range(0, len(order), BATCH_SIZE):
            rows = order[first : first + BATCH_SIZE]
            batch = self.tokenizer.pad({"input_ids": [windows[row].ids for row in rows]}, return_tensors="pt")
            with torch.inference_mode():
                starts, ends = (logits.numpy() for logits in self.model(**batch).values())
            found |= {row: best_span(windows[row], starts[n], ends[n]) for n, row in enumerate(rows)}
        return [found[row] for row in range(len(windows))]

    def answer_from(self, asked: list[tuple[str, list[str]]]) -> list[str]:
        """For each question, the span with the highest logits in any of its passages."""
        rows = [(number, question.strip(), text) for number, (question, texts) in enumerate(asked) for text in texts]
        numbers, questions, texts = map(list, zip(*rows, strict=True))
        encoded = self.tokenizer(questions, texts, **WINDOWS)
        spans = (self._in_onnx if self.session else self._in_pytorch)(encoded.encodings)
        best = [(-np.inf, "")] * len(asked)
        for row, (logit, start, end) in zip(encoded["overflow_to_sample_mapping"], spans, strict=True):
            best[numbers[row]] = max(best[numbers[row]], (logit, texts[row][start:end]))
        return [text for _, text in best]

    def answer_all(self, pairs: list[list[str]]) -> list[str]:
        return self.answer_from([(question, [context]) for question, context in pairs])


def best_span(window: Encoding, starts: np.ndarray, ends: np.ndarray) -> Found:
    passage = slice(window.sequence_ids.index(1), len(window) - 1)
    ends = np.pad(ends[passage], (0, LONGEST_ANSWER - 1), constant_values=-np.inf)
    band = starts[passage, None] + np.lib.stride_tricks.sliding_window_view(ends, LONGEST_ANSWER)
    start, extra = np.unravel_index(band.argmax(), band.shape)
    offsets = window.offsets[passage]
    return float(band[start, extra]), offsets[start][0], offsets[start + extra][1]


if __name__ == "__main__":
    asked, peer, answers = json.load(sys.stdin), DistilBert("int8"), []
    peer.answer_from(asked[:1])
    report(seconds=seconds(lambda: answers.extend(peer.answer_from(asked))), answers=answers)
