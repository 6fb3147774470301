"""Times the checker: `python benchmarks/checking.py [CLAIMS.toml ...]`.

A claim file is also given to SymPy, as the peer. A JSON file of answers, {id: {"truth": bool}}, is
read from beside it (the same name, or answers.json).
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import sympy
from stickbreak.theory import Claim, load_claims
from stickbreak.verify import check_each, evaluate

BUDGET = 5
COMMAND = [str(Path(sys.executable).with_name("stickbreak"))]


def wall(command, repeats=1, **options):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def start_up():
    numpy = wall([sys.executable, "-c", "import numpy"], 10)
    print(f"--help: {wall([*COMMAND, '--help'], 10):.3f} s; importing NumPy: {numpy:.3f} s")
    one = wall([*COMMAND, "check", "digamma(x) < log(x)", "--where", "x > 0"], 5)
    print(f"one statement, start-up included: {one:.2f} s")


def catalogue():
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (wall([*COMMAND, "check"], env=environment) for _ in range(2))
    print(f"catalogue: {cold:.1f} s on the first run, {warm:.1f} s warm")


def exact_moment():
    claim = Claim("py_moment(alpha, theta, n, F) > 0", vectors={"n": "k", "F": "k"}, integers=["n"])
    masses = [Fraction(1, 100 + i) for i in range(100)]
    point = {"alpha": "1/3", "theta": "3/2", "n": [10] * 100, "F": masses}
    evaluate(claim, point | {"n": [1], "F": [1]})
    start = time.perf_counter()
    value = evaluate(claim, point, budget=60).sides[0][0].decimal
    print(f"moment of 100 sets, n+ = 1,000: {value} in {time.perf_counter() - start:.2f} s")


def by_sympy(claim):
    """True, False or None, from assumptions on the symbols, `simplify`, `ask` and `limit`."""
    symbols = {
        name: sympy.Symbol(name, real=True, integer=name in claim.whole_names or None)
        for name in claim.symbols
    }
    for name in symbols:
        if any(
            text.startswith((f"{name} > 0", f"0 < {name}", f"{name} >= 1")) for text in claim.where
        ):
            symbols[name] = sympy.Symbol(name, positive=True, integer=symbols[name].is_integer)
    left, right, *_ = claim.sides(**symbols)
    operator = claim.relations[0].operator
    if claim.approach:
        end = 0 if claim.approach.point else sympy.oo
        ratio = sympy.limit(left / right, symbols[claim.approach.variable], end)
        known = {"<<": ratio.is_zero, "<~": ratio.is_finite, "~": (ratio - 1).is_zero}
        return known.get(operator)
    answer = sympy.simplify(sympy.Rel(left, right, operator))
    return bool(answer) if answer in (sympy.true, sympy.false) else sympy.ask(answer)


def with_alarm(claim):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(BUDGET)
    start = time.perf_counter()
    try:
        return by_sympy(claim), time.perf_counter() - start
    except Exception:
        return None, time.perf_counter() - start
    finally:
        signal.alarm(0)


def score(name, answers, truths):
    right = sum(answer is truth for (answer, _), truth in zip(answers, truths, strict=True))
    undecided = sum(answer is None for answer, _ in answers)
    median = statistics.median(seconds for _, seconds in answers)
    wrong = len(answers) - right - undecided
    print(f"  {name}: {right} right, {wrong} wrong, {undecided} undecided; median {median:.3f} s")


def claim_set(path):
    labels = next(
        p for p in (path.with_suffix(".json"), path.with_name("answers.json")) if p.exists()
    )
    claims, answers = load_claims(path), json.loads(labels.read_text())
    truths = [answers[claim.id]["truth"] for claim in claims]
    results = [
        result for _, result in sorted(check_each(claims, budget=BUDGET), key=lambda r: r[0])
    ]
    print(path.name)
    score(
        "stickbreak",
        [({"proved": True, "refuted": False}.get(r.verdict), r.seconds) for r in results],
        truths,
    )
    score("SymPy", [with_alarm(claim) for claim in claims], truths)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        claim_set(Path(argument))
    if len(sys.argv) == 1:
        start_up()
        exact_moment()
        catalogue()
