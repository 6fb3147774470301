"""Time every feature beside its peer, and write the table of docs/benchmarks.md.

    python benchmarks/run.py [NAME ...] [--material FOLDER] [--rscript PATH]

With names, such as `Check` or `Copula`, only those rows are measured again. A peer that is not
installed is left out of its row.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from features import FEATURES

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = (
    "| Feature | Input | Python, first | Python, again | Command, cold | Command, warm | Memory"
    " | Against the peer |"
)
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def process(*words, **environment):
    """Wall seconds, peak megabytes and output of a Python process."""
    shutil.rmtree("fresh", ignore_errors=True)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, words)],
            stdout=output,
            stderr=errors,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            raise RuntimeError(f"{words} failed: {errors.read()}")
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, output.read()


def shown(seconds):
    return (
        f"{float(f'{seconds * 1000:.2g}'):g} ms"
        if seconds < 0.1
        else f"{float(f'{seconds:.2g}'):g} s"
    )


def time_job(position):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        FEATURES[position].job()
        times.append(time.perf_counter() - start)
    print(json.dumps(times))


def row(position, options):
    feature = FEATURES[position]
    cold, warm, memory, peer = "", "", "", ""
    with tempfile.TemporaryDirectory() as cache:
        # Compiling takes as long for either input, so only the small one starts without a cache.
        is_small = position == 0 or FEATURES[position - 1].name != feature.name
        command = ("-m", "stickbreak.cli", *feature.command)
        if feature.command and is_small:
            cold = shown(process(*command, NUMBA_CACHE_DIR=cache)[0])
    if is_small:
        process(__file__, "--job", position)
    _, memory, output = process(__file__, "--job", position)
    if feature.command:
        seconds, memory, _ = process(*command)
        warm = shown(min(seconds, process(*command)[0]) if seconds < 5 else seconds)
    if feature.race:
        races = Path(__file__).with_name("races.py")
        peer = process(races, feature.race, options.material, options.rscript, **ONE_THREAD)[2]
    cells = (
        *feature[:2],
        *map(shown, json.loads(output)),
        cold,
        warm,
        f"{memory:.0f} MB",
        peer.strip(),
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument(
        "--material", default="../shared", type=os.path.abspath, help="claims/ and reference/"
    )
    parser.add_argument(
        "--rscript", default=shutil.which("Rscript") or "", help="R with Rfast and mixtools"
    )
    parser.add_argument("--job", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job is not None:
        time_job(options.job)
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # A child's peak memory starts from its parent's, so this process imports no library.
        process(Path(__file__).with_name("features.py"))
        for position, feature in enumerate(FEATURES):
            if feature.name.startswith(tuple(options.names) or ""):
                print(line := row(position, options), flush=True)
                store(line)


def store(line):
    """Replace the row with the same feature and input, and keep the table in order."""
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(HEADER)
    table, _, after = rest.partition("\n\n")
    rows = {tuple(text[2:].split(" | ")[:2]): text for text in (*table.splitlines(), line)}
    ordered = [rows[feature[:2]] for feature in FEATURES if feature[:2] in rows]
    lines = [before + HEADER, "| --- " * (HEADER.count("|") - 1) + "|", *ordered, "", after]
    PAGE.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
