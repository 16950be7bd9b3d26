"""DistilBERT-SQuAD as its users run it: in PyTorch, or in ONNX Runtime in float32 or with int8 weights.

Windows are 384 tokens and overlap by 128, answers have up to 30 tokens, and batches hold windows of like length.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

CHECKPOINT = "distilbert/distilbert-base-cased-distilled-squad"
WINDOWS = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
LONGEST_ANSWER, BATCH_SIZE = 30, 8
INPUTS = ["input_ids", "attention_mask"]


class DistilBert:
    def __init__(self, engine: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINT)
        self.model = transformers.AutoModelForQuestionAnswering.from_pretrained(CHECKPOINT).eval()
        self.session = None if engine == "torch" else self._convert(quantize=engine == "int8")

    def _convert(self, quantize: bool) -> object:
        import onnxruntime
        from onnxruntime import quantization

        example = self.tokenizer(["Short.", "A little longer than that."], padding=True, return_tensors="pt")
        outputs = ["start_logits", "end_logits"]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            free = {name: [0, 1] for name in INPUTS + outputs}
            arguments = tuple(example[name] for name in INPUTS)
            torch.onnx.export(
                self.model, arguments, path, input_names=INPUTS, output_names=outputs, dynamic_axes=free, dynamo=False
            )
            if quantize:
                quantization.quantize_dynamic(path, path := path.with_stem("int8"), per_channel=True, reduce_range=True)
            return onnxruntime.InferenceSession(path)

    def _logits(self, batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        if self.session:
            return self.session.run(None, batch)
        with torch.inference_mode():
            return [
                each.numpy() for each in self.model(**{name: torch.tensor(batch[name]) for name in INPUTS}).values()
            ]

    def answer_all(self, pairs: list[list[str]]) -> list[str]:
        encoded = self.tokenizer(
            [question.strip() for question, _ in pairs], [context for _, context in pairs], **WINDOWS
        )
        windows = sorted(
            zip(encoded["overflow_to_sample_mapping"], encoded.encodings, strict=True), key=lambda each: len(each[1])
        )
        answers, scores = [""] * len(pairs), [-np.inf] * len(pairs)
        for first in range(0, len(windows), BATCH_SIZE):
            group = windows[first : first + BATCH_SIZE]
            batch = self.tokenizer.pad({"input_ids": [window.ids for _, window in group]}, return_tensors="np")
            for (pair, window), starts, ends in zip(group, *self._logits(dict(batch)), strict=True):
                passage = slice(window.sequence_ids.index(1), len(window) - 1)
                ends = np.pad(ends[passage], (0, LONGEST_ANSWER - 1), constant_values=-np.inf)
                band = starts[passage, None] + np.lib.stride_tricks.sliding_window_view(ends, LONGEST_ANSWER)
                start, extra = np.unravel_index(band.argmax(), band.shape)
                if band[start, extra] > scores[pair]:
                    offsets = window.offsets[passage]
                    scores[pair] = band[start, extra]
                    answers[pair] = pairs[pair][1][offsets[start][0] : offsets[start + extra][1]]
        return answers
