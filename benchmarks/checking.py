"""Score the checker on claim files: `python benchmarks/checking.py CLAIMS.toml ...`.

A claim file is also given to SymPy, as the peer. A JSON file of answers, {id: {"truth": bool}}, is
read from beside it (the same name, or answers.json).
"""

import json
import signal
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import sympy
from stickbreak.theory import load_claims
from stickbreak.verify import check_each

BUDGET = 5


class Score(NamedTuple):
    right: int
    wrong: int
    undecided: int
    median: float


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


def score(answers, truths):
    right = sum(answer is truth for (answer, _), truth in zip(answers, truths, strict=True))
    undecided = sum(answer is None for answer, _ in answers)
    median = statistics.median(seconds for _, seconds in answers)
    return Score(right, len(answers) - right - undecided, undecided, median)


def claim_set(path):
    labels = next(
        p for p in (path.with_suffix(".json"), path.with_name("answers.json")) if p.exists()
    )
    claims, answers = load_claims(path), json.loads(labels.read_text())
    truths = [answers[claim.id]["truth"] for claim in claims]
    results = [
        result for _, result in sorted(check_each(claims, budget=BUDGET), key=lambda r: r[0])
    ]
    ours = [({"proved": True, "refuted": False}.get(r.verdict), r.seconds) for r in results]
    return score(ours, truths), score([with_alarm(claim) for claim in claims], truths)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print("{}\n  stickbreak: {}\n  SymPy: {}".format(argument, *claim_set(Path(argument))))
