"""How often the server check finds a planted change, and how often it gives up the replies of an unchanged server.

    python -m benchmarks.changed_server [--runs N] [--whole N]

A planted model is right with chance 0.5 ** (length / horizon), drawn anew for every call, so it samples. "Ten times
worse" has a tenth of the horizon. Each run stores one sample of the model on a grid, and then checks a server that is
unchanged, worse, always wrong or better. The server says the same about itself throughout, so only its answers tell.

The first table runs the check's test alone, four calls at a time as the runner does. The second runs whole sweeps and
horizon searches against a loopback server. The targets: a model ten times worse is caught in 95% of runs, an unchanged
one keeps its replies in 90%, and no check takes more than 24 calls.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import statebench_core as sb
from statebench_core.running.reuse.sameness import SamenessTest
from statebench_core.store.servers import StoredReply
from tests.models.planted_servers import sampling
from tests.models.stand_in import Script, StandIn

# The horizon, the lengths, and the problems of each length.
GRIDS = {
    "a curve from 92% to 25% right, 100 replies": (64, (8, 16, 32, 64, 128), 20),
    "the same curve, 25 replies": (64, (8, 16, 32, 64, 128), 5),
    "around the horizon, 60 replies": (64, (32, 64, 128), 20),
    "one length, 70% right, 40 replies": (64, (32,), 40),
    "one length, 50% right, 40 replies": (64, (64,), 40),
    "92% to 71% right, 60 replies": (64, (8, 16, 32), 20),
    "98% to 92% right, 60 replies": (256, (8, 16, 32), 20),
    "99% to 98% right, 60 replies": (1_024, (8, 16, 32), 20),
}
CHANGES = {"unchanged": 1.0, "ten times worse": 0.1, "always wrong": 1e-6, "ten times better": 10.0}


def check_alone(grid: tuple, factor: float, seed: int) -> tuple[bool, int]:
    (horizon, lengths, problems), rng = grid, Random(seed)
    replies = [
        StoredReply(
            f"{index} {length}", f"{index} {length}", "", length, rng.random() < 0.5 ** (length / horizon), None
        )
        for length in lengths
        for index in range(problems)
    ]
    test, reused = SamenessTest(replies), {reply.call_key for reply in replies}
    while probes := test.take_probes(reused, 4):
        for probe in probes:
            test.add(probe, rng.random() < 0.5 ** (probe.reply.length / (horizon * factor)))
    return test.shows_a_change, test.calls


def whole(study: Callable[..., object], factor: float, seed: int) -> tuple[bool, int]:
    with TemporaryDirectory() as folder, StandIn(Script(sampling(64, f"then {seed}"))) as server:
        store = Path(folder, "store.sqlite")
        study(seed, base_url=server.url, store=store)
        server.default = Script(sampling(64 * factor, f"now {seed}"))
        study(seed, base_url=server.url, store=store)
        checks = sum(call.is_probe for call in server.calls)
        return bool(sb.results(store=store)["variant"].notna().any()), checks


def sweep(seed: int, **settings: object) -> object:
    return sb.run("server/tiny", sb.Grid(tiers="general", lengths=(16, 32, 64), problems=20, seed=seed), **settings)


def search(seed: int, **settings: object) -> object:
    return sb.horizon("server/tiny", tiers="general", max_length=256, seed=seed, **settings)


def report(name: str, changes: list[str], check: Callable[[float, int], tuple[bool, int]], runs: int) -> None:
    cells, calls = [], []
    for change in changes:
        results = [check(CHANGES[change], seed) for seed in range(runs)]
        calls += [count for _, count in results]
        cells.append(f"{change} {sum(is_caught for is_caught, _ in results) / runs:.1%}")
    print(f"{name}: {', '.join(cells)}; median {median(calls):.0f} calls, at most {max(calls)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=500, help="for each cell of the first table")
    parser.add_argument("--whole", type=int, default=20, help="for each cell of the second")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("The share of runs in which the stored replies were given up.")
    for name, grid in GRIDS.items() if arguments.runs else ():
        report(name, list(CHANGES), partial(check_alone, grid), arguments.runs)
    for study in (sweep, search) if arguments.whole else ():
        report(f"a whole {study.__name__}", ["unchanged", "ten times worse"], partial(whole, study), arguments.whole)


if __name__ == "__main__":
    main()
