"""Time bayescourse beside its peers, check that the answers agree, and write the table in docs/performance.md.

make bench
make bench-peers ONLY="lasso logistic"    # prints these rows, and leaves the page alone
python benchmarks/peers.py --without-avx512 [--only lasso logistic]
"""

import argparse
import os
import platform
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import page
import psutil
from cold_start import WANTED, seconds_to_enough
from glm_cases import CASES
from processor import leave_out_avx512, vector_instructions
from r_peers import r_versions, require_r, seconds_to_load
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS, Contest

HEADER = ["Workload", "Per CPU second", "bayescourse", "Peers", "Ratio to the best", "Target", "Largest gap", "Runs"]
PACKAGES = ("numpy", "scipy", "pandas", "formulaic", "arviz-stats", "pymc", "nutpie", "numba", "pingouin")
COLD_HEADER = ["Workload", "bayescourse (s)", "nutpie (s)", "rstanarm (s, estimated)", "Times sooner", "Draws"]
MEAN_TARGET, COLD_TARGET = 4, 5
# The rows that are repeated without AVX-512, unless others are chosen.
REPEATED = ("lasso", "logistic", "ttest", "cbpp", "verbal_aggression", "wide_logistic")


def cells(contest: Contest) -> list[str]:
    peers = sorted(contest.peers, key=lambda peer: -peer.rate)
    gaps = [gap if agrees else f"**{gap}: disagrees**" for agrees, gap in (peer.agreement for peer in peers)]
    met = contest.ratio >= contest.target and all(peer.agreement[0] for peer in peers)
    return [
        contest.workload,
        contest.unit,
        page.figure(contest.ours.rate),
        "; ".join(f"{peer.name} {page.figure(peer.rate)}" for peer in peers),
        f"{page.figure(contest.ratio, 3)}×",
        f"{contest.target:g}×, {page.verdict(met)}",
        "; ".join(gaps),
        "; ".join(str(side.runs) for side in (contest.ours, *peers)),
    ]


def mean_of(ratios: list[float], target: float) -> str:
    mean = geometric_mean(ratios)
    return f"{page.figure(mean, 3)}× (target {target}×, {page.verdict(mean >= target)})."


def mean_of_glms(contests: list[Contest]) -> str:
    return f"Geometric mean of the six larger regressions: {mean_of([each.ratio for each in contests], MEAN_TARGET)}"


def cold_table(contests: list[Contest]) -> str:
    """Follows the timed runs, which tell how many draws are needed and leave the compilers' disk caches warm."""
    loading, rows, ratios = seconds_to_load("rstanarm"), [], []
    for contest in contests:
        peers = {peer.name: peer for peer in contest.peers}
        (ours, our_draws), (nutpie, their_draws) = (
            seconds_to_enough(contest.case, side.name, side.ess_per_draw) for side in (contest.ours, peers["nutpie"])
        )
        stan = [loading + WANTED / peers["rstanarm"].rate] if "rstanarm" in peers else []
        ratios.append(min([nutpie, *stan]) / ours)
        seconds = [page.figure(ours), page.figure(nutpie), page.figure(stan[0]) if stan else ""]
        rows.append([contest.workload, *seconds, f"{page.figure(ratios[-1], 3)}×", f"{our_draws:,}; {their_draws:,}"])
    text = page.table(COLD_HEADER, rows)
    return f"{text}\n\nGeometric mean: {mean_of(ratios, COLD_TARGET)}" if len(ratios) == len(CASES) else text


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    processor = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.processor())
    return (
        f"- Hardware: {processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()} on {platform.machine()}. Load average over the run: {psutil.getloadavg()[1]:.1f}.\n"
        f"- Vector instructions: {vector_instructions()}\n"
        f"- Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}.\n"
        f"- {r_versions()}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, help="Print these rows, and leave the page alone.")
    parser.add_argument("--without-avx512", action="store_true", help=f"By default for {', '.join(REPEATED)}.")
    options = parser.parse_args()
    if options.without_avx512:
        leave_out_avx512()
    require_r()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", BAYESCOURSE_PROGRESS="0")
    threadpool_limits(1)
    print(vector_instructions(), page.table(HEADER, []), sep="\n\n", flush=True)
    contests = []
    for name in options.only or (REPEATED if options.without_avx512 else WORKLOADS):
        for contest in WORKLOADS[name]():
            contests.append(contest)
            print(page.row(cells(contest)), flush=True)
    glms = [contest for contest in contests if contest.case]
    if len(glms) == len(CASES):
        print("", mean_of_glms(glms), sep="\n", flush=True)
    if options.without_avx512:
        if not options.only:
            page.write("without-avx512", f"{vector_instructions()}\n\n{page.table(HEADER, map(cells, contests))}")
    else:
        if not options.only:
            page.write("peers", f"{page.table(HEADER, map(cells, contests))}\n\n{mean_of_glms(glms)}")
            page.write("machine", machine())
        if glms:
            print("", text := cold_table(glms), sep="\n")
            if not options.only:
                page.write("cold-start", text)
    if not all(peer.agreement[0] for contest in contests for peer in contest.peers):
        raise SystemExit("A peer's answer differs from ours, so the timings in that row do not count.")


if __name__ == "__main__":
    main()
