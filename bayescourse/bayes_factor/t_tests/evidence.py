"""The mathematics of the Jeffreys-Zellner-Siow t test.

Under H1 the noncentrality λ = δ√n is Cauchy with scale ``spread`` = ``scale`` √n, which is the same as
λ ~ N(0, G) with G inverse gamma of shape ½ and scale c = spread²/2. Given G everything has a closed
form, so each Bayes factor is one integral of elementary functions.
"""

import numpy as np
from scipy.special import factorial

from bayescourse.aliases import Array
from bayescourse.integrate.quadrature import draw, log_integral

LOG_PI = np.log(np.pi)
_POWERS = np.arange(1, 26)
_EXP1_SERIES = np.array([np.euler_gamma, *((-1.0) ** _POWERS / (_POWERS * factorial(_POWERS)))])


def log_bf10(t: Array, df: Array, n: Array, side: int, scale: Array | float) -> Array:
    """Return the log Bayes factor for δ ≠ 0, δ > 0 or δ < 0, as ``side`` is 0, 1 or −1."""
    t2, c = t * t, scale * scale * n / 2
    both = log_integral(_given_g, t2, df, c, centre=np.log1p(t2 / (2 * c))) - LOG_PI / 2
    if side == 0:
        return both
    r2 = t2 / (df + t2)
    peak = -np.log(1 + 1 / c + df * r2) / 2
    against = log_integral(_against_the_data, r2, df, c, centre=peak + 0.8, width=0.75)
    against += np.log(2 / np.sqrt(c)) - 1.5 * LOG_PI
    # The two one-sided factors average to the two-sided one. Taking the smaller from the sum
    # loses no digits; taking the larger from it would lose them all.
    return np.where(side * t > 0, both + np.log(2 - np.exp(against - both)), against)


def _given_g(x: Array, t2: Array, df: Array, c: Array) -> Array:
    """The Bayes factor given G = c exp(x), times the prior density of x, times √π."""
    ratio = np.exp(x)
    g = c * ratio
    return ((df + 1) * np.log1p(t2 * g / (df + t2 + df * g)) - np.log1p(g) - x) / 2 - 1 / ratio


def _against_the_data(x: Array, r2: Array, df: Array, c: Array) -> Array:
    """The integrand for the side that t does not point to, in x = log v.

    Given G, a one-sided factor is the two-sided one times twice a tail area of Student's t. Writing
    that area as an integral over an angle θ, with v = cot θ √(G/(1 + G)), lets G be integrated out:

        BF = 2/√(π³c) ∫ (1 + r²v²)^(−(df + 1)/2) y exp(y) E₁(y) / (1 + v²) dv,   y = c(1 + 1/v²),

    where r² = t²/(df + t²). No term is tiny, however far into the tail the data lie.
    """
    v2 = np.exp(2 * x)
    return x - (df + 1) / 2 * np.log1p(r2 * v2) + np.log(_scaled_exp1(c + c / v2) / (1 + v2))


def _scaled_exp1(y: Array) -> Array:
    """Return y exp(y) E₁(y) to eight digits, by a continued fraction, or a power series below y = 4.

    SciPy has only E₁ itself, which underflows past y = 700 and is ten times slower.
    """
    fraction = y + 19
    for k in range(9, 0, -1):
        fraction = y + (2 * k - 1) - k * k / fraction
    result = y / fraction
    if (small := y[y < 4]).size:
        exp1 = -np.log(small) - np.polynomial.polynomial.polyval(small, _EXP1_SERIES)
        result[y < 4] = small * np.exp(small) * exp1
    return result


def draw_noncentrality(
    t: Array, df: Array, spread: Array, side: int, size: tuple[int, int], rng: np.random.Generator
) -> Array:
    """Return independent draws of λ from its posterior under H1."""

    def log_posterior(shift: Array) -> Array:
        return log_likelihood(shift, t, df) - np.log1p((shift / spread) ** 2)

    width = np.sqrt(1 + t * t / (2 * df)) if side * t >= 0 else 1.0
    return draw(log_posterior, centre=t, width=width, side=side, size=size, rng=rng)


def log_likelihood(shift: Array, t: Array, df: Array) -> Array:
    """The log noncentral t density, up to a constant, far past where the density itself underflows.

    It is exp(−λ²/2) ∫ R^df exp(−R²/2 + λrR) dR, with r = t/√(df + t²) and R inversely proportional to σ.
    """
    m = df + 1
    peak = np.sqrt(m) * np.exp(np.arcsinh(shift * t / np.sqrt(df + t * t) / (2 * np.sqrt(m))))

    def relative_to_peak(x: Array, peak: Array, m: Array) -> Array:
        return m * (x - np.expm1(x)) - (peak * np.expm1(x)) ** 2 / 2

    height = m * np.log(peak / np.sqrt(m)) - ((m / peak) ** 2 - m + shift**2 * df / (df + t * t)) / 2
    return height + log_integral(relative_to_peak, peak, m, width=1 / np.hypot(np.sqrt(m), peak))
