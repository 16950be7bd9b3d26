"""Time one contender of readers.py. The peer's interpreter runs this too, so it imports SpanQA only if asked to."""

import json
import math
import statistics
import sys

from common import megabytes, report, seconds

PEER_ENGINES = ("torch", "onnx", "int8")


def measure(contender: str, pairs: list[list[str]], singles: list[list[str]]) -> None:
    if contender in PEER_ENGINES:
        from peer_distilbert import DistilBert

        answer_all = DistilBert(contender).answer_all
    else:
        import qa

        name, *changes = contender.split(",")
        reader = qa.Reader.load(
            name,
            no_answer_threshold=math.inf,
            **{key: json.loads(value) for key, value in (each.split("=") for each in changes)},
        )

        def answer_all(pairs: list[list[str]]) -> list[str]:
            return [best.text for (best,) in reader.answer_all(pairs)]

    answer_all(singles[:8])
    answers: list[str] = []
    rate = len(pairs) / seconds(lambda: answers.extend(answer_all(pairs)))
    latency = statistics.median(seconds(lambda pair=pair: answer_all([pair])) for pair in singles)
    report(answers=answers, per_second=rate, latency_ms=1000 * latency, peak_mb=megabytes())


if __name__ == "__main__":
    measure(sys.argv[1], *json.load(sys.stdin))
