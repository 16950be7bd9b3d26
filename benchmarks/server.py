"""The server against Python: start-up, latency, and throughput and memory with many clients at once.

    python benchmarks/server.py data/dev-v1.1.json

Each round puts the same questions to `answer_all` in this process and then to a server on 127.0.0.1. The clients run
on the same machine, so their time counts against the server. With --folder, the paragraphs are written to files,
and the questions go to `Documents.ask_all` and to the served folder.
"""

import argparse
import contextlib
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from common import ROOT, environment, report, seconds

import qa
from qa.data import load_examples
from qa.decoding.answers import Answers
from qa.documents import Documents

Json = dict[str, object]
TIMEOUT = 120


@contextlib.contextmanager
def running_server(*flags: str) -> Iterator[tuple[psutil.Process, int]]:
    """`--mode=serve` on a free port of 127.0.0.1, once it listens."""
    command = [sys.executable, str(ROOT / "main.py"), "--mode=serve", "--port=0", *flags]
    with subprocess.Popen(command, env=environment() | {"SPANQA_TOKEN": ""}, stdout=subprocess.PIPE) as process:
        try:
            if not (announcement := process.stdout.readline()):
                raise SystemExit("The server did not start.")
            yield psutil.Process(process.pid), int(announcement.rpartition(b":")[2])
        finally:
            process.terminate()


def timed_requests(port: int, bodies: list[Json]) -> list[tuple[Json, float]]:
    """One client: the best answer to each body in turn, and the milliseconds that it took."""
    results = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
        for body in bodies:
            began = time.perf_counter()
            connection.request("POST", "/answer", json.dumps(body).encode(), {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status != 200:
                raise SystemExit(f"Status {response.status}: {response.read().decode()}")
            results.append((json.load(response)["answers"][0], 1000 * (time.perf_counter() - began)))
    return results


def health_milliseconds(port: int) -> float:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
        return 1000 * seconds(lambda: (connection.request("GET", "/health"), connection.getresponse().read()))


def resident_megabytes(process: psutil.Process) -> int:
    return round(process.memory_info().rss / 1e6)


def is_same(served: Json, expected: Json) -> bool:
    return served | {"score": 0} == expected | {"score": 0} and abs(served["score"] - expected["score"]) < 1e-4


def one_round(port: int, bodies: list[Json], in_python: Callable[[], list[Answers]], clients: int) -> Json:
    began = time.perf_counter()
    expected = in_python()
    python_seconds = time.perf_counter() - began

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = [pool.submit(timed_requests, port, bodies[client::clients]) for client in range(clients)]
        health = [health_milliseconds(port) for _ in range(10)]
    server_seconds = time.perf_counter() - began

    served = [shares[number % clients].result()[number // clients] for number in range(len(bodies))]
    same = [is_same(answer, answers[0].to_dict()) for (answer, _), answers in zip(served, expected, strict=True)]
    latencies = [milliseconds for _, milliseconds in served]
    return {
        "python_per_second": len(bodies) / python_seconds,
        "server_per_second": len(bodies) / server_seconds,
        "percent_of_python": 100 * python_seconds / server_seconds,
        "percent_same": 100 * statistics.fmean(same),
        "median_ms": statistics.median(latencies),
        "p95_ms": statistics.quantiles(latencies, n=20)[-1],
        "health_median_ms": statistics.median(health),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions_path", type=Path)
    parser.add_argument("--reader", default="bundled")
    parser.add_argument("--questions", type=int, default=1000, help="how many in each round, spread over the file")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--folder", action="store_true", help="ask a folder of the paragraphs")
    flags = parser.parse_args()

    examples = load_examples(flags.questions_path)
    chosen = examples[:: max(len(examples) // flags.questions, 1)][: flags.questions]
    reader = qa.Reader.load(flags.reader)
    reader.answer(chosen[0].question, chosen[0].context)  # the server warms up too
    with tempfile.TemporaryDirectory() as folder:
        server_flags = [f"--ckpt_load_dir={flags.reader}"]
        if flags.folder:
            for number, context in enumerate(dict.fromkeys(example.context for example in chosen)):
                Path(folder, f"{number}.txt").write_text(context, "utf-8")
            server_flags.append(f"--context_path={folder}")
            bodies = [{"question": example.question} for example in chosen]
            in_python = partial(Documents(folder, reader).ask_all, [example.question for example in chosen])
        else:
            bodies = [{"question": example.question, "context": example.context} for example in chosen]
            in_python = partial(reader.answer_all, [(example.question, example.context) for example in chosen])

        began = time.perf_counter()
        with running_server(*server_flags) as (server, port):
            health_milliseconds(port)
            report(start_seconds=time.perf_counter() - began, memory_mb=resident_megabytes(server))
            alone = timed_requests(port, bodies[:: max(len(bodies) // 100, 1)])
            report(clients=1, median_ms=statistics.median(milliseconds for _, milliseconds in alone))
            for number in range(1, flags.rounds + 1):
                row = one_round(port, bodies, in_python, flags.clients)
                report(clients=flags.clients, round=number, **row, memory_mb=resident_megabytes(server))


if __name__ == "__main__":
    main()
