"""Write from_pymc.json: small, hard data sets and their posteriors, worked out without bayescourse.

python tests/engine_reference/from_pymc.py [CASE ...]    # about four minutes for all

Normal responses are integrated on a grid. The others are sampled by nutpie, from PyMC's own distributions.
"""

import itertools
import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats
from scipy import interpolate, optimize, special

FILE = Path(__file__).with_suffix(".json")
LEVELS = (0.1, 0.5, 0.9)
COEFFICIENT_SD = 2.5
CHAINS, DRAWS = 4, 15_000


@dataclass
class Case:
    """y on an intercept and x. ``groups`` maps each grouping to "1", "1 + x" or "1 + x, uncorrelated"."""

    formula: str
    family: str
    data: dict
    groups: dict
    sd_prior: tuple = ("HalfNormal", 1.0)
    scale_prior: tuple | None = None  # None leaves the family's default
    lkj: float = 1.0


def layout(rng, sizes):
    g = np.repeat(np.arange(len(sizes)), sizes)
    return g, rng.normal(0.5, 1, len(g)).round(2)


def normal_case(rng, sizes, sd):
    g, x = layout(rng, sizes)
    y = 0.5 + 0.7 * x + rng.normal(0, sd, len(sizes))[g] + rng.normal(0, 0.7, len(g))
    return Case("y ~ x + (1 | g)", "normal", {"y": y, "x": x, "g": g}, {"g": "1"}, scale_prior=("HalfNormal", 1.0))


def three_groups(rng):
    return normal_case(rng, [4, 7, 12], 1)


def zero_variance(rng):
    return normal_case(rng, [5] * 10, 0)


def singletons(rng):
    return normal_case(rng, [1] * 36 + [2, 2, 3], 0.8)


def competing_normal(rng):
    """The two groupings differ in four rows only."""
    case = normal_case(rng, [4] * 10, 1)
    h = case.data["g"].copy()
    h[[0, 9, 18, 27]] = [5, 7, 9, 1]
    case.formula, case.data["h"], case.groups["h"] = "y ~ x + (1 | g) + (1 | h)", h, "1"
    return case


def competing_poisson(rng):
    """Most outer groups hold one inner group, so the data mainly fix the sum of the two variances."""
    inner, x = layout(rng, [3] * 18)
    g, h = np.r_[0:14, 0:4][inner], inner // 14
    y = rng.poisson(np.exp(0.8 + 0.3 * x + rng.normal(0, 0.6, 14)[g] + rng.normal(0, 0.5, 18)[inner]))
    return Case("y ~ x + (1 | g/h)", "poisson", {"y": y, "x": x, "g": g, "h": h}, {"g": "1", "g:h": "1"})


def three_binary_groups(rng):
    g, x = layout(rng, [10, 15, 20])
    y = -0.3 + 0.8 * x + np.array([-1, 0.2, 1])[g] > rng.logistic(size=len(g))
    return Case("y ~ x + (1 | g)", "binomial", {"y": y * 1, "x": x, "g": g}, {"g": "1"})


def small_binary_clusters(rng):
    g, x = layout(rng, [2, 3] * 25)
    y = -0.5 + x + rng.normal(0, 3, 50)[g] > rng.logistic(size=len(g))
    return Case("y ~ x + (1 | g)", "binomial", {"y": y * 1, "x": x, "g": g}, {"g": "1"}, ("HalfNormal", 3.0))


def correlated_slopes(rng):
    g, x = layout(rng, [6] * 12)
    u = rng.multivariate_normal([0, 0], [[0.49, 0.17], [0.17, 0.16]], 12)[g]
    y = rng.poisson(np.exp(0.5 + u[:, 0] + (0.3 + u[:, 1]) * x))
    return Case("y ~ x + (1 + x | g)", "poisson", {"y": y, "x": x, "g": g}, {"g": "1 + x"}, lkj=2.0)


def uncorrelated_slopes(rng):
    g, x = layout(rng, [8] * 10)
    y = rng.normal(0, 1, 10)[g] + rng.normal(0.5, 1, 10)[g] * x > rng.logistic(size=len(g))
    return Case("y ~ x + (x || g)", "binomial", {"y": y * 1, "x": x, "g": g}, {"g": "1 + x, uncorrelated"})


def ordinal_groups(rng):
    g, x = layout(rng, [6] * 8)
    y = 1 + np.digitize(0.9 * x + rng.normal(0, 1, 8)[g] + rng.logistic(size=len(g)), [-1, 0.6, 1.2])
    return Case("y ~ x + (1 | g)", "ordinal", {"y": y, "x": x, "g": g}, {"g": "1"})


def censored_weibull(rng):
    g, x = layout(rng, [6] * 8)
    event = np.exp(0.5 + 0.5 * x + rng.normal(0, 0.6, 8)[g]) * rng.weibull(1.5, len(g))
    end = rng.uniform(1, 4, len(g))
    data = {"y": np.minimum(event, end), "x": x, "g": g, "waiting": event > end}
    return Case("y ~ x + (1 | g)", "weibull", data, {"g": "1"}, ("HalfCauchy", 0.5))


def student(rng):
    _, x = layout(rng, [25])
    y = 0.5 + 0.7 * x + 0.6 * rng.standard_t(2, 25)
    y[0] += 6
    return Case("y ~ x", "student", {"y": y, "x": x}, {}, scale_prior=("HalfNormal", 2.0))


def gamma(rng):
    _, x = layout(rng, [15])
    return Case("y ~ x", "gamma", {"y": np.exp(0.5 + 0.5 * x) * rng.gamma(1.5, 1 / 1.5, 15), "x": x}, {})


def zero_inflated_negative_binomial(rng):
    _, x = layout(rng, [70])
    y = rng.poisson(np.exp(1 + 0.5 * x) * rng.gamma(2, 0.5, 70)) * (rng.random(70) > 0.3)
    return Case("y ~ x", "zero_inflated_negative_binomial", {"y": y, "x": x}, {})


CASES = [
    *(three_groups, zero_variance, singletons, competing_normal, competing_poisson, three_binary_groups),
    *(small_binary_clusters, correlated_slopes, uncorrelated_slopes, ordinal_groups, censored_weibull),
    *(student, gamma, zero_inflated_negative_binomial),
]


def codes(data, grouping):
    return data.groupby(grouping.split(":")).ngroup().to_numpy()


def suffix(case, grouping):
    return f"|{grouping}" if len(case.groups) > 1 else ""


def by_quadrature(case, data):
    """Given the sds, y is normal with the coefficients and group effects integrated out. Grids are of midpoints."""
    assert case.sd_prior == case.scale_prior == ("HalfNormal", 1.0)
    X, y = np.column_stack([np.ones(len(data)), data["x"]]), data["y"].to_numpy()
    together = [np.equal.outer(*[codes(data, grouping)] * 2) for grouping in case.groups]
    points = 400 if len(together) == 1 else 110
    sds, sigma = (np.arange(points) + 0.5) * 5.5 / points, (np.arange(150) + 0.5) * 2.5 / 150
    log_density, means, variances = [], [], []
    for scales in itertools.product(sds, repeat=len(together)):
        covariance = COEFFICIENT_SD**2 * X @ X.T + sum(sd**2 * same for sd, same in zip(scales, together, strict=True))
        values, vectors = np.linalg.eigh(covariance)
        precision, z, W = 1 / (values + sigma[:, None] ** 2), y @ vectors, COEFFICIENT_SD**2 * vectors.T @ X
        log_density.append((np.log(precision).sum(1) - precision @ z**2 - sigma**2 - np.sum(np.square(scales))) / 2)
        means.append((precision * z) @ W)
        variances.append(COEFFICIENT_SD**2 - precision @ W**2)
    weights = special.softmax(np.array(log_density)).reshape(*[points] * len(together), -1)
    found, kept = {}, weights.ravel() > 1e-12
    w = weights.ravel()[kept]
    for j, name in enumerate(["Intercept", "x"]):
        m, v = (np.reshape(each, (-1, 2))[kept, j] for each in (means, variances))

        def below(point, level, m=m, v=v):
            return w @ special.ndtr((point - m) / v**0.5) - level

        quantiles = [optimize.brentq(below, -9, 9, (level,), xtol=1e-7) for level in LEVELS]
        found[name] = {"mean": w @ m, "sd": (w @ (v + (m - w @ m) ** 2)) ** 0.5, "quantiles": quantiles}
    axes = {f"sd_Intercept{suffix(case, grouping)}": sds for grouping in case.groups} | {"sigma": sigma}
    for axis, (name, grid) in enumerate(axes.items()):
        p = np.moveaxis(weights, axis, 0).reshape(len(grid), -1).sum(1)
        assert p[-1] < 1e-6, f"The grid cuts off {name}."
        density = interpolate.CubicSpline(grid, p)
        fine = np.linspace(0, grid[-1], 20_001)
        cdf = density.antiderivative()(fine)
        cdf, middles = (cdf - cdf[0]) / (cdf[-1] - cdf[0]), (fine[1:] + fine[:-1]) / 2
        mean = np.diff(cdf) @ middles
        sd = (np.diff(cdf) @ (middles - mean) ** 2) ** 0.5
        found[name] = {"mean": mean, "sd": sd, "quantiles": list(np.interp(LEVELS, cdf, fine))}
    return {"method": "quadrature", "parameters": found}


def scale(name, prior):
    return getattr(pm, prior[0])(name, prior[1])


def group_effects(case, data, report):
    total = 0
    for number, (grouping, terms) in enumerate(case.groups.items()):
        g, end = codes(data, grouping), suffix(case, grouping)
        z = pm.Normal(f"z{number}", shape=len(set(g)))
        sd = report[f"sd_Intercept{end}"] = scale(f"sd{number}", case.sd_prior)
        total += sd * z[g]
        if terms != "1":
            slope = pm.Normal(f"w{number}", shape=len(set(g)))
            if terms == "1 + x":
                # For two terms, LKJ(eta) is a Beta(eta, eta) distribution stretched over (-1, 1).
                rho = report[f"corr_Intercept_x{end}"] = 2 * pm.Beta(f"rho{number}", case.lkj, case.lkj) - 1
                slope = rho * z + pt.sqrt(1 - rho**2) * slope
            sd = report[f"sd_x{end}"] = scale(f"slope_sd{number}", case.sd_prior)
            total += sd * slope[g] * data["x"].to_numpy()
    return total


def observe(case, data, linear, report):
    y, first_scale = data["y"].to_numpy(), case.scale_prior or ("HalfCauchy", 1.0)
    match case.family:
        case "binomial":
            pm.Bernoulli("y", logit_p=linear, observed=y)
        case "poisson":
            pm.Poisson("y", pt.exp(linear), observed=y)
        case "student":
            report["sigma"], report["df"] = scale("s", first_scale), 1 + pm.Gamma("excess", alpha=2, beta=0.1)
            pm.StudentT("y", nu=report["df"], mu=linear, sigma=report["sigma"], observed=y)
        case "gamma":
            shape = report["shape"] = scale("s", first_scale) ** -2
            pm.Gamma("y", alpha=shape, beta=shape / pt.exp(linear), observed=y)
        case "weibull":
            shape = report["shape"] = 1 / scale("s", first_scale)
            waiting = data["waiting"].to_numpy()
            pm.Weibull("y", alpha=shape, beta=pt.exp(linear[~waiting]), observed=y[~waiting])
            pm.Potential("survival", -pt.sum((y[waiting] / pt.exp(linear[waiting])) ** shape))
        case "zero_inflated_negative_binomial":
            dispersion = report["dispersion"] = scale("s", first_scale) ** 2
            zero = report["zero_probability"] = pm.Uniform("zero", 0, 1)
            pm.ZeroInflatedNegativeBinomial("y", psi=1 - zero, mu=pt.exp(linear), alpha=1 / dispersion, observed=y)
        case "ordinal":
            steps = pt.concatenate([[0], pt.cumsum(pm.HalfCauchy("gaps", 1, shape=len(set(y)) - 2))])
            centred, intercept = steps - steps.mean(), report.pop("Intercept")
            report |= {f"cut_{k + 1}|{k + 2}": centred[k] - intercept for k in range(y.max() - 1)}
            pm.OrderedLogistic("y", eta=linear, cutpoints=centred, observed=y - 1, compute_p=False)


def by_sampling(case, data):
    with pm.Model() as model:
        report = {name: pm.Normal(name, 0, COEFFICIENT_SD) for name in ("Intercept", "x")}
        linear = report["Intercept"] + report["x"] * data["x"].to_numpy() + group_effects(case, data, report)
        observe(case, data, linear, report)
        pm.Deterministic("report", pt.stack(list(report.values())))
    program = nutpie.compile_pymc_model(model, var_names=["report"])
    options = {"chains": CHAINS, "draws": DRAWS, "tune": 1000, "cores": 1, "seed": 1, "progress_bar": False}
    trace = nutpie.sample(program, target_accept=0.97, **options)
    found = {}
    for name, draws in zip(report, np.moveaxis(trace.posterior["report"].to_numpy(), -1, 0), strict=True):
        quantiles = np.quantile(draws, LEVELS)
        # The smallest effective size of any of the five averages that the test compares.
        averaged = [draws, (draws - draws.mean()) ** 2, *(1.0 * (draws <= point) for point in quantiles)]
        ess = min(array_stats.ess(values, chain_axis=0, draw_axis=1, method="mean") for values in averaged)
        assert array_stats.rhat(draws, chain_axis=0, draw_axis=1) < 1.005
        found[name] = {"mean": draws.mean(), "sd": draws.std(), "quantiles": list(quantiles), "ess": round(float(ess))}
    return {
        "method": f"PyMC {pm.__version__}, nutpie {nutpie.__version__}, {CHAINS} chains of {DRAWS} draws",
        "divergences": int(trace.sample_stats["diverging"].sum()),
        "parameters": found,
    }


def main():
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
    stored = json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}
    for seed, make in enumerate(CASES):
        if make.__name__ not in (sys.argv[1:] or [make.__name__]):
            continue
        case = make(np.random.default_rng(seed))
        data = pd.DataFrame(case.data).round(3)
        found = (by_quadrature if case.family == "normal" else by_sampling)(case, data)
        stated = {name: getattr(case, name) for name in ("formula", "family", "scale_prior", "lkj")}
        stated |= {"coefficient_sd": COEFFICIENT_SD, "sd_prior": case.sd_prior if case.groups else None}
        stored[make.__name__] = stated | found | {"data": data.to_dict("list")}
        print(make.__name__, found.get("divergences", ""), pd.DataFrame(found["parameters"]).T, sep="\n", flush=True)
        rounded = json.loads(json.dumps(stored), parse_float=lambda text: float(f"{float(text):.6g}"))
        blocks = (
            f' "{name}": {{\n' + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in entry.items()) + "\n }"
            for name, entry in rounded.items()
        )
        FILE.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
