"""Time and peak memory on the largest stated inputs, and the cost of importing. Writes docs/performance.md.

python benchmarks/limits.py
"""

import io
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import page
import pandas as pd
from glm_cases import CASES as GLMS

import bayescourse as bc

HEADER = ["Case", "CPU seconds", "Peak memory (MB)", "Limit"]
IMPORT_LIMIT, IMPORT_RUNS = 1.2, 5
# The unit of ru_maxrss.
BYTES = 1 if sys.platform == "darwin" else 1024


def _table(rows: int, predictors: int) -> pd.DataFrame:
    """Made in place, so that building it does not set the peak."""
    values = np.random.default_rng(1).standard_normal((predictors + 1, rows))
    values[-1] += values[0] - values[1] + values[2]
    return pd.DataFrame(values.T, columns=[*(f"x{j}" for j in range(predictors)), "y"], copy=False)


def regression() -> Callable[[], object]:
    data = _table(1_000_000, 50)
    return lambda: bc.linear_regression("y ~ .", data, rng=1).summary()


def subsets() -> Callable[[], object]:
    data = _table(200, 20)
    return lambda: repr(found := bc.all_subsets("y ~ .", data)) + repr(found.coefficients)


def lasso() -> Callable[[], object]:
    data = _table(100, 1000)
    return lambda: _converged(bc.lasso("y ~ .", data, rng=1))


def beta_binomial() -> Callable[[], object]:
    rng = np.random.default_rng(1)
    trials = rng.geometric(0.005, 100_000)
    hits = rng.binomial(trials, rng.beta(3, 40, len(trials)))
    return lambda: bc.beta_binomial(hits, trials, rng=1).groups()


def _converged(fit: bc.Posterior) -> None:
    if not fit.converged:
        raise SystemExit("A fit did not converge, so its time does not count.")


def verbal_aggression() -> Callable[[], object]:
    case = GLMS["verbal_aggression"]
    data = case.load()
    return lambda: _converged(bc.glm(case.formula, data, case.family, rng=1))


def lecturers() -> Callable[[], object]:
    """lme4's InstEval, which is not shipped. Its two ages are ordered factors in R, and categories here."""
    export = ["Rscript", "-e", "write.csv(lme4::InstEval, row.names = FALSE)"]
    text = subprocess.run(export, check=True, stdout=subprocess.PIPE).stdout
    data = pd.read_csv(io.BytesIO(text)).astype({"lectage": "category", "studage": "category"})
    formula = "y ~ service + lectage + studage + (1 | s) + (1 | d) + (1 | dept)"
    return lambda: _converged(bc.glm(formula, data, "normal", rng=1))


# Each case has its most CPU seconds and its most megabytes.
CASES = {
    "Regression, 1,000,000 × 50 (408 MB of data), with its summary": (regression, None, 3 * 408),
    "All 1,048,576 subsets of 20 predictors, displayed and averaged": (subsets, None, 1000),
    "Lasso, 100 rows and 1,000 predictors, converged": (lasso, None, None),
    "Beta-binomial, 100,000 groups, with the table of groups": (beta_binomial, None, None),
    "VerbAgg, 7,584 binary rows and 340 crossed effects, default call, converged": (verbal_aggression, 15, None),
    "InstEval, 73,421 rows and 4,114 crossed effects, default call, converged": (lecturers, 300, 2000),
}


def _measure(prepare: Callable[[], Callable[[], object]]) -> tuple[float, float]:
    call, start = prepare(), time.process_time()
    call()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES / 1e6


def _seconds_to_run(code: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rows() -> Iterator[list[str]]:
    for name, (prepare, most_seconds, most_memory) in CASES.items():
        # A new process for each, so that the peak is that case's own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, peak = pool.submit(_measure, prepare).result()
        limits = [(seconds, most_seconds, "s"), (peak, most_memory, "MB")]
        limit = "; ".join(f"{most:,} {unit}, {page.verdict(used <= most)}" for used, most, unit in limits if most)
        yield [name, page.figure(seconds), page.figure(peak, 3), limit]
    codes = ["import pandas, scipy.stats", "import bayescourse", "from bayescourse.cli import app; app(['--help'])"]
    base, ours, command = np.median([[_seconds_to_run(code) for code in codes] for _ in range(IMPORT_RUNS)], axis=0)
    verdict = page.verdict(ours <= IMPORT_LIMIT * base)
    limit = f"{ours / base:.2f} times the row above; at most {IMPORT_LIMIT}, {verdict}"
    yield [f"`{codes[0]}`", page.figure(base), "", ""]
    yield [f"`{codes[1]}`", page.figure(ours), "", limit]
    yield ["`bayescourse --help`", page.figure(command), "", ""]


if __name__ == "__main__":
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", BAYESCOURSE_PROGRESS="0")
    print(text := page.table(HEADER, rows()))
    page.write("limits", text)
