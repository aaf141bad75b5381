"""The studies on planted models, whose truth is known. No language model is involved.

python -m benchmarks.planted slips|gate|memory|checkup|trust|wordings|shrink [RUNS]
"""

import math
import sys
import time
import warnings
from collections import Counter
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np

import statebench_core as sb
from statebench_core.analysis.statistics import clustered_rate
from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.scoring.logs.checking import read_log
from statebench_core.studies.gate.verdict import decide, problems_for
from tests.planted import fading, lossless, reader, slipping, swaps_a_and_b, wrong_when

KEPT_NOWHERE = {"version": "1", "store": ":memory:"}
PYTHON = {"tiers": "general", "formats": "python", "sealed": True}
DRAWS = 2_000


def metered(model, tokens):
    def counted(text):
        reply = model(text)
        tokens.append(estimate_tokens(text) + estimate_tokens(reply))
        return reply

    return counted


def slips(runs):
    rng = np.random.default_rng(0)
    spreads = {
        "alike": lambda: np.ones(20),
        "gamma, shape 1": lambda: rng.gamma(1, 1, 20),
        "all in a fifth of the problems": lambda: 5.0 * (rng.random(20) < 0.2),
    }
    for name, spread in spreads.items():
        for rate in (0.002, 0.02, 0.1):
            intervals = (
                clustered_rate(rng.binomial(38, np.minimum(1, rate * spread())), [38] * 20) for _ in range(DRAWS)
            )
            print(f"Rate {rate}, {name}: covered in {mean(low <= rate <= high for _, low, high in intervals):.1%}")
    # The truth, with no use of the estimate: how often long programs come out right.
    lengths, ratios, savings = (512, 1024, 2048), [], []
    trials = sb.run(slipping(0.001), sb.Grid(**PYTHON, lengths=lengths, problems=400), **KEPT_NOWHERE)
    accuracy = trials.groupby("length")["correct"].mean()
    horizon = math.log(2) * sum(lengths) / -np.log(accuracy).sum()
    for seed in range(runs):
        logged, searched, model = [], [], slipping(0.001, seed=seed)
        grid = sb.Grid(**PYTHON, lengths=512, problems=20, seed=seed)
        found = sb.slips(metered(model, logged), grid, short_log=True, **KEPT_NOWHERE)
        sb.horizon(metered(model, searched), **PYTHON, seed=seed, short_log=True, shots=1, **KEPT_NOWHERE)
        ratios.append(found.table["predicted_horizon"].iloc[-1] / horizon)
        savings.append(sum(logged) / sum(searched))
    close = mean(0.5 <= float(ratio) <= 2 for ratio in ratios)
    print(f"One slip in 1,000, horizon {horizon:,.0f}: within 2× in {close:.0%} of {runs} runs,", end=" ")
    print(f"for a median {median(savings):.2f} of the tokens of a search that asks in the same way.")
    seconds = {}
    for length in (4_000, 64_000):
        [prompt] = sb.Grid(**PYTHON, lengths=length, problems=1)
        log, started = solution(prompt, GENERATE, True), time.process_time()
        read_log(log, prompt.problem.trace, prompt.format)
        seconds[length] = time.process_time() - started
    print(f"A log 16 times as long takes {seconds[64_000] / seconds[4_000]:.1f} times as long to read.")


def gate(runs):
    cases = {"unchanged": 2 / 3, "a drop of the margin": 2 / 3 - 0.1, "half the horizon": (2 / 3) ** 2}
    rng, count = np.random.default_rng(0), problems_for(0.1)
    for name, accuracy in cases.items():
        pairs = ((rng.random(count) < accuracy).astype(int) - (rng.random(count) < 2 / 3) for _ in range(DRAWS // 2))
        decisions = [decide(each.tolist(), 0.1) for each in pairs]
        shares = {
            verdict: f"{n / len(decisions):.1%}" for verdict, n in Counter(each.verdict for each in decisions).items()
        }
        print(f"The test alone, {name}: {shares}, median {median(each.pairs for each in decisions):.0f} problems")
    rows = {"unchanged": [], "half the horizon": []}
    with TemporaryDirectory() as folder:
        for seed in range(runs):
            path = Path(folder, f"{seed}.json")
            sb.gate(fading(60, seed=f"then {seed}"), record=path, seed=seed, **KEPT_NOWHERE)
            for name, horizon in zip(rows, (60, 30), strict=True):
                rows[name].append(sb.gate(fading(horizon, seed=seed), against=path, **KEPT_NOWHERE).table.iloc[0])
    for name, own in rows.items():
        verdicts, calls = Counter(row["verdict"] for row in own), median(row["calls"] for row in own)
        print(f"The whole gate, {name}: {dict(verdicts)}, median {calls:.0f} calls")


def memory(runs):
    costs = {}
    for turns in (25, 25, 250):
        with TemporaryDirectory() as folder:
            store, grid = Path(folder, "store.sqlite"), sb.Grid(**PYTHON, lengths=4 * turns, problems=runs)
            started = time.process_time()
            sb.run(reader, grid, memory=lossless, turns=turns, version="1", store=store)
            costs[turns] = np.array([time.process_time() - started, store.stat().st_size])
    print("Ten times the turns take {:.1f} times the time, and {:.1f} times the store.".format(*costs[250] / costs[25]))


def checkup(runs):
    for name, horizon in (("a factor of two apart", 80), ("equal", 40)):
        winners, problems = Counter(), []
        for seed in range(runs):
            two = fading(40, "first", f"first {seed}"), fading(horizon, "second", f"second {seed}")
            found = sb.checkup(*two, tiers="general", formats="python", max_length=512, seed=seed, **KEPT_NOWHERE)
            choice = found.table.iloc[0]
            winners[choice["model"] or "neither"] += 1
            problems.append(choice["problems"])
        print(f"Horizons {name}: {dict(winners)}, median {median(problems):.0f} fresh problems", flush=True)


def trust(runs):
    """A model that is wrong exactly one time in 20 at a length is the hardest to turn down."""
    error_rates = {
        "flawless up to 100, then always wrong": (lambda length: float(length > 100), 100),
        "flawless up to 100, then wrong 6% of the time": (lambda length: 0.06 * (length > 100), 100),
        "fading, with a horizon of 400": (lambda length: 1 - 0.5 ** (length / 400), 400 * math.log(0.95, 0.5)),
        "wrong 40% of the time": (lambda length: 0.4, 0),
    }
    for name, (error_rate, truth) in error_rates.items():
        lengths = []
        for seed in range(runs):
            model = wrong_when(lambda trace, _, rng, rate=error_rate: rng.random() < rate(trace.length), f"run{seed}")
            found = sb.checkup(model, tiers="general", formats="python", max_length=256, seed=seed, **KEPT_NOWHERE)
            lengths.append(found.table.set_index("question").loc["trust", "value"])
        above = sum(length > truth for length in lengths)
        print(f"{name}: truly {truth:.0f}; above it in {above} of {runs};", end=" ", flush=True)
        print(
            f"least {min(lengths):.0f}, median {median(lengths):.0f}",
            flush=True,
        )


def wordings(runs):
    for name, factor in (("a fourfold error rate", 4), ("equal wordings", 1)):

        def is_wrong(trace, format, rng, factor=factor):
            return rng.random() > (1 - 0.01 * (factor if format.name == "spreadsheet" else 1)) ** trace.length

        found = [sb.wordings(wrong_when(is_wrong, f"run{seed}"), seed=seed, **KEPT_NOWHERE) for seed in range(runs)]
        shown, calls = sum(each.widest.is_shown for each in found), median(each.evidence.run.calls for each in found)
        print(f"{name}: a gap is claimed in {shown} of {runs} runs, in a median of {calls:.0f} calls", flush=True)


def shrink(runs):
    prompts = (sb.render(sb.problem(length=512, index=index), "python") for index in range(runs))
    found = [sb.shrink(wrong_when(swaps_a_and_b), prompt, **KEPT_NOWHERE) for prompt in prompts]
    sizes = Counter(len(each.prompt.problem.trace) for each in found if each.prompt)
    calls = [each.evidence.run.calls for each in found if each.prompt]
    print(f"One swap in 512 lines: statements left {dict(sizes)},", end=" ")
    print(f"in a median of {median(calls):.0f} calls, at most {max(calls)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    studies = {study.__name__: study for study in (slips, gate, memory, checkup, trust, wordings, shrink)}
    studies[sys.argv[1]](int((sys.argv[2:] or [20])[0]))
