"""The peer of documents.py: DistilBERT in ONNX int8 reads each question's passages, and the highest logits win.

It reads [[question, [passage, ...]], ...] on standard input. One window runs on each core, which is its fastest form.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
import torch
import transformers
from common import report, seconds
from onnxruntime import quantization

CHECKPOINT = "distilbert/distilbert-base-cased-distilled-squad"
WINDOWS = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
LONGEST_ANSWER = 30
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


class Peer:
    def __init__(self) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINT)
        model = transformers.AutoModelForQuestionAnswering.from_pretrained(CHECKPOINT).eval()
        names = {"input_names": ["ids"], "output_names": ["starts", "ends"]}
        free = {name: [1] for name in ("ids", "starts", "ends")}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with tempfile.TemporaryDirectory() as folder:
            full, small = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
            torch.onnx.export(
                model, (torch.ones(1, 8, dtype=torch.long),), full, dynamic_axes=free, dynamo=False, **names
            )
            quantization.quantize_dynamic(full, small, per_channel=True, reduce_range=True)
            self.session = onnxruntime.InferenceSession(small, options)

    def best_span(self, window: tokenizers.Encoding) -> tuple[float, int, int]:
        passage = slice(window.sequence_ids.index(1), len(window) - 1)
        starts, ends = (logits[0, passage] for logits in self.session.run(None, {"ids": [window.ids]}))
        ends = np.pad(ends, (0, LONGEST_ANSWER - 1), constant_values=-np.inf)
        band = starts[:, None] + np.lib.stride_tricks.sliding_window_view(ends, LONGEST_ANSWER)
        start, extra = np.unravel_index(band.argmax(), band.shape)
        offsets = window.offsets[passage]
        return float(band[start, extra]), offsets[start][0], offsets[start + extra][1]

    def answer_all(self, asked: list[tuple[str, list[str]]]) -> list[str]:
        rows = [(number, question.strip(), text) for number, (question, texts) in enumerate(asked) for text in texts]
        numbers, questions, texts = map(list, zip(*rows, strict=True))
        encoded = self.tokenizer(questions, texts, **WINDOWS)
        best = [(-np.inf, "")] * len(asked)
        with ThreadPoolExecutor(CORES) as pool:
            spans = pool.map(self.best_span, encoded.encodings)
            for row, (logit, start, end) in zip(encoded["overflow_to_sample_mapping"], spans, strict=True):
                best[numbers[row]] = max(best[numbers[row]], (logit, texts[row][start:end]))
        return [text for _, text in best]


if __name__ == "__main__":
    asked, peer, answers = json.load(sys.stdin), Peer(), []
    peer.answer_all(asked[:1])
    report(seconds=seconds(lambda: answers.extend(peer.answer_all(asked))), answers=answers)
