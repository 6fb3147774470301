"""What the benchmarks of the histogram models share. Each job returns a dict of named figures."""

import argparse
import inspect
import subprocess
import tempfile
import time
import warnings

from threadpoolctl import threadpool_limits


def timed(job, *arguments, repeats=1):
    """The least CPU time of a call, and its result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = job(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def run_r(rscript, program, X):
    """The numbers that an R program prints, given a file with the rows of `X` as doubles."""
    with tempfile.NamedTemporaryFile() as data:
        X.tofile(data.name)
        return list(
            map(float, subprocess.check_output([rscript, "-e", program, data.name]).split())
        )


def main(description, jobs, warm_up=None, **defaults):
    """Print the figures of the jobs named on the command line. Each gets the options it takes."""
    jobs = {job.__name__: job for job in jobs}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", default=default, type=type(default or ""))
    options = vars(parser.parse_args())
    warnings.filterwarnings("ignore", "the fit had not converged")
    if warm_up:
        warm_up()
    for name in options["jobs"]:
        taken = {key: options[key] for key in inspect.signature(jobs[name]).parameters}
        with threadpool_limits(1):
            figures = jobs[name](**taken)
        print(f"== {name}", *(f"{key}: {value:.6g}" for key, value in figures.items()), sep="\n")
