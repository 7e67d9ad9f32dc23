from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayescourse as bc
from bayescourse.priors import HalfCauchy, Independent, InverseGamma, Normal, Uniform, UnscaledLaplace
from tests.agreement import assert_agrees, assert_same_distribution

RNG = np.random.default_rng(3)
# Nothing depends on age.
PEOPLE = pd.DataFrame({"age": RNG.normal(50, 10, 300), "arm": list("abc") * 100, "site": np.arange(300) // 30})
PEOPLE = PEOPLE.assign(score=RNG.normal(8, 2, 300), ill=RNG.random(300) < 0.08, visits=RNG.poisson(9, 300))
MODELS = {
    "logistic": ("ill", bc.glm),
    "poisson": ("visits", partial(bc.glm, family="poisson")),
    "negative binomial": ("visits", partial(bc.glm, family="negative_binomial")),
    "linear": ("score", bc.linear_regression),
    "robust": ("score", bc.robust_regression),
    "multilevel": ("score", partial(bc.multilevel, group="site")),
}
NORMAL_ERRORS = ["linear", "robust", "multilevel"]


def fit(model, prior, terms="age", data=PEOPLE):
    response, function = MODELS[model]
    return function(f"{response} ~ {terms}", data, prior=prior, draws=4000, rng=1)


@pytest.mark.parametrize("terms", ["age", "0 + arm + age"])
@pytest.mark.parametrize("model", ["logistic", "poisson", "linear", "robust"])
def test_a_blanket_prior_that_invents_an_effect_is_refused(model, terms):
    with pytest.raises(ValueError, match=r"'age' is .* priors.Normal\(0, sd=0.1, on='slopes'\)"):
        fit(model, Normal(0, sd=0.1), terms)


@pytest.mark.parametrize("model", ["negative binomial", "linear", "robust"])
def test_so_is_one_inside_independent(model):
    with pytest.raises(ValueError, match="on='slopes'"):
        fit(model, Independent(Normal(0, sd=0.1), HalfCauchy(1)))


def test_group_effects_that_make_up_for_a_bound_intercept_are_reported():
    # They take most of the strain, so the slope moves by 0.97 posterior sds, just short of a refusal.
    with pytest.warns(bc.PriorWarning, match="on='slopes'"):
        found = fit("multilevel", Independent(Normal(0, sd=0.1), HalfCauchy(1)))
    assert np.median(found["sd_Intercept"]) > 5


@pytest.mark.parametrize("model", MODELS)
def test_a_named_intercept_that_invents_an_effect_is_reported(model):
    with pytest.warns(bc.PriorWarning, match="'Intercept' is shaping the result"):
        found = fit(model, Normal(0, sd={"Intercept": 0.1, "age": 0.5}))
    assert "is shaping the result" in repr(found)


def test_a_bound_intercept_that_inflates_sigma_is_reported():
    with pytest.warns(bc.PriorWarning, match="plausible in the data's units"):
        fit("linear", Normal(0, sd=0.5), "1", PEOPLE.assign(score=PEOPLE.score + 1000))


def test_an_earlier_fit_at_another_level_is_reported():
    prior = bc.priors.from_fit(fit("linear", None, data=PEOPLE[:150]))
    assert not fit("linear", prior, data=PEOPLE[150:]).notes
    with pytest.warns(bc.PriorWarning, match="is shaping the result"):
        fit("linear", prior, data=PEOPLE[150:].assign(score=lambda d: d.score + 10))


def test_the_unscaled_lasso_reports_its_intercept_too():
    with pytest.warns(bc.PriorWarning, match="wider intercept="):
        bc.lasso("score ~ age", PEOPLE, prior=UnscaledLaplace(Uniform(0, 1000), intercept=Normal(0, sd=0.5)), rng=1)


@pytest.mark.parametrize("model", MODELS)
def test_a_wide_prior_on_the_slopes_gives_the_default_answer(model):
    default, stated = fit(model, None), fit(model, Normal(0, sd=0.5, on="slopes"))
    for name in default.scalars():
        assert_same_distribution(stated[name], default[name])
    assert not fit(model, Normal(0, sd=30)).notes


@pytest.mark.parametrize("model", MODELS)
def test_a_prior_binds_only_what_it_names(model):
    default = fit(model, None, "age + arm")
    for on, bound in [("age", ["age"]), ("arm", ["arm[T.b]", "arm[T.c]"]), (["arm[T.c]", "age"], ["arm[T.c]", "age"])]:
        found = fit(model, Normal(0, sd=1e-5, on=on), "age + arm")
        for name in default.design.coefficient_names:
            if name in bound:
                assert_agrees(found[name], 0, 1e-5)
            else:
                assert found[name].std() > default[name].std() / 10


def test_a_dictionary_of_sds_names_its_coefficients():
    by_dictionary = fit("logistic", Normal(0, sd={"age": 0.01}), "age + arm").mode
    np.testing.assert_allclose(by_dictionary, fit("logistic", Normal(0, sd=0.01, on="age"), "age + arm").mode)


def test_a_prior_on_one_slope_against_a_grid():
    data = PEOPLE[:9]
    found = fit("linear", Normal(0.1, sd=0.03, on="age"), "age + arm", data)
    # Given the slope, the rest is a flat-prior regression on the three arms, with a likelihood of RSS^(-6/2).
    slope = np.linspace(-0.1, 0.3, 2001)
    rest = (data.score.to_numpy() - slope[:, None] * data.age.to_numpy()).reshape(-1, 3, 3)
    rss = 3 * rest.var(axis=1).sum(axis=1)
    weights = special.softmax(-3 * np.log(rss) - (slope - 0.1) ** 2 / (2 * 0.03**2))
    for name, means, variances in [("age", slope, 0), ("Intercept", rest[:, :, 0].mean(axis=1), rss / 4 / 3)]:
        mean = weights @ means
        assert_agrees(found[name], mean, np.sqrt(weights @ ((means - mean) ** 2 + variances)))


@pytest.mark.parametrize("model", NORMAL_ERRORS)
def test_a_flat_intercept_leaves_no_marginal_likelihood(model):
    found = fit(model, Independent(Normal(0, sd=1, on="slopes"), InverseGamma(2, 2)))
    with pytest.raises(ValueError, match="improper"):
        _ = found.log_marginal_likelihood


def test_a_prior_on_the_slopes_copes_with_more_columns_than_rows():
    data = pd.DataFrame(RNG.normal(size=(8, 12))).add_prefix("x").assign(y=[0, 1] * 4)
    assert bc.glm("y ~ .", data, prior=Normal(0, sd=0.5, on="slopes"), rng=1).converged


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (Normal(0, sd=1, on="Age"), "Did you mean 'age'"),
        (Normal(0, sd=1, on="slope"), "Did you mean 'slopes'"),
        (Normal(0, sd={"agee": 1}), "Did you mean 'age'"),
        (Normal(0, sd=[1, 1], on="slopes"), "one for each of 'age'"),
    ],
)
def test_refusals(prior, message):
    with pytest.raises(ValueError, match=message):
        fit("linear", prior)


DUMMIES = PEOPLE.join(pd.get_dummies(PEOPLE.arm))


@pytest.mark.parametrize("prior", [None, Normal(0, sd=0.1, on="slopes")])
@pytest.mark.parametrize("model", ["logistic", "poisson", "linear"])
def test_dummies_made_by_hand_are_intercepts(model, prior):
    by_hand, coded = (fit(model, prior, terms, DUMMIES) for terms in ("0 + a + b + c + age", "0 + arm + age"))
    np.testing.assert_allclose(by_hand.coefficients, coded.coefficients, atol=1e-9)


def test_a_blanket_prior_on_such_dummies_is_refused():
    with pytest.raises(ValueError, match="prior on 'a', 'b', 'c' is shaping"):
        fit("linear", Normal(0, sd=0.1), "0 + a + ill + age + b + c", DUMMIES)


# One arm is higher at every age.
SHIFTED = PEOPLE.assign(score=PEOPLE.score + 4 * (PEOPLE.arm == "b"))
SHIFTED["visits"] = np.random.default_rng(4).poisson(np.where(PEOPLE.arm == "b", 18, 9))


@pytest.mark.parametrize("terms", ["age * arm", "arm / age"])
@pytest.mark.parametrize("model", ["poisson", *NORMAL_ERRORS])
def test_a_prior_on_the_slopes_that_invents_an_interaction_is_reported(model, terms):
    with pytest.warns(bc.PriorWarning, match=r"prior on 'arm\[T.b\]'.* at age = 0.* center\(age\)"):
        found = fit(model, Normal(0, sd=0.1, on="slopes"), terms, SHIFTED)
    assert "center(age)" in repr(found)


@pytest.mark.parametrize(
    ("terms", "sd"), [("center(age) * arm", 0.1), ("age * arm", 10), ("0 + arm * age", 0.1), ("I(age > 40) * arm", 0.1)]
)
def test_one_that_is_wide_or_for_typical_rows_is_not(terms, sd):
    assert not fit("linear", Normal(0, sd=sd, on="slopes"), terms, SHIFTED).notes
