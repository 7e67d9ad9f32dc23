"""CPU seconds from a new process to 1,000 effective draws, with imports, data, compiling and tuning all counted.

Run as a script, this file is that new process: python benchmarks/cold_start.py CASE SIDE DRAWS
"""

import dataclasses
import json
import math
import os
import subprocess
import sys
import warnings

WANTED = 1000
# Draws are asked for with this much to spare, and half as many again after each run that falls short.
MARGIN, GROWTH, MOST_TRIES = 1.15, 1.5, 5


def seconds_to_enough(case: str, side: str, ess_per_draw: float) -> tuple[float, int]:
    """The seconds and the draws of the first process that reaches the goal. Those that fall short are not counted."""
    for attempt in range(MOST_TRIES):
        draws = 100 * math.ceil(MARGIN * GROWTH**attempt * WANTED / ess_per_draw / 100)
        done = subprocess.run([sys.executable, __file__, case, side, str(draws)], check=True, stdout=subprocess.PIPE)
        seconds, ess = json.loads(done.stdout.splitlines()[-1])
        if ess >= WANTED:
            return seconds, draws
    raise SystemExit(f"{side} has only {ess:.0f} effective draws of {case} after {draws:,} draws.")


def main(name: str, side: str, draws: int) -> None:
    from glm_cases import CASES

    case = CASES[name]
    if side == "nutpie":
        from nutpie_glms import compiled

        values = compiled(name, case.load(), case.nutpie.form)(dataclasses.replace(case.nutpie, draws=draws), 1)
    else:
        from bayescourse import ConvergenceWarning

        warnings.simplefilter("ignore", ConvergenceWarning)  # the run is judged below
        values = case.fit(case.load(), draws=draws, rng=1).scalars()
    seconds = sum(os.times()[:4])  # this process and any compiler that it ran

    from measure import smallest_ess

    print(json.dumps([seconds, smallest_ess(values)]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
