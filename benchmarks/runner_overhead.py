"""The runner's CPU time against that of a bare loop over the same SDK.

    python benchmarks/runner_overhead.py [--problems N] [--rounds N]

Both send the same short prompts to `openai/`, 32 at a time, and read the streamed replies from a loopback server
that answers after 50 ms. The server has its own process, so its time counts for neither. The bare loop is handed
finished prompts and keeps its replies in a list. The runner also generates the problems, plans and prices the run,
keeps a budget, scores each reply and saves it to a store on disk. Imports and a short warm-up are left out of both.
The target is a ratio of at most 1.4.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path

from statebench_core.formats.grid import Grid
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.store import Store
from tests.models.asking import start_run

MODEL = "gpt-6-sol"
CONCURRENCY = 32
LATENCY = 0.05


def serve(parent: Connection) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.models.stand_in import Script, StandIn

    with StandIn(Script(latency=LATENCY)) as server:
        parent.send(server.environment())
        parent.recv()


def bare_loop(texts: list[str]) -> float:
    import openai

    def ask(text: str) -> str:
        with client.responses.create(
            model=MODEL, input=text, max_output_tokens=32_000, stream=True, store=False
        ) as stream:
            return "".join(event.delta for event in stream if event.type == "response.output_text.delta")

    started = time.process_time()
    with openai.OpenAI(max_retries=0) as client, ThreadPoolExecutor(CONCURRENCY) as pool:
        replies = list(pool.map(ask, texts))
    if not all(replies):
        raise SystemExit("The bare loop got an empty reply.")
    return time.process_time() - started


def runner(grid: Grid) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        with closing(Store(Path(folder) / "store.sqlite")) as store:
            job = start_run(f"openai/{MODEL}", grid, store, RunSettings(budget=1_000, concurrency=CONCURRENCY))
            while not job.wait(0.05).finished:
                job.approve()
        seconds = time.process_time() - started
    if job.outcomes != {"correct": len(grid)}:
        raise SystemExit(f"The run went wrong: {dict(job.outcomes)} {job.failure}")
    return seconds


def compare(problems: int) -> tuple[float, float]:
    grid = Grid(tiers="general", lengths=16, problems=problems)
    return bare_loop([prompt.text() for prompt in grid]), runner(grid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    os.environ.update(ours.recv())
    compare(CONCURRENCY)
    ratios = []
    for _ in range(arguments.rounds):
        bare, whole = compare(arguments.problems)
        ratios.append(whole / bare)
        print(f"bare loop {bare:.2f} s, runner {whole:.2f} s of CPU: {ratios[-1]:.2f}×", flush=True)
    print(f"median {statistics.median(ratios):.2f}× (target: at most 1.4×)")
    ours.send("done")


if __name__ == "__main__":
    main()
