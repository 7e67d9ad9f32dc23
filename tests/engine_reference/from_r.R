# Write from_r.json: maximum likelihood fits by R's packages, under the names that bayescourse prints.
#
#   Rscript tests/engine_reference/from_r.R    # from the top of the repository; about a minute
#
# The data come from R's packages where they have them, so the tests also check the shipped copies.
suppressMessages({ library(lme4); library(glmmTMB); library(survival); library(mgcv) })

# Levels in alphabetical order, and labelled so that a coefficient is named as formulaic names it.
load_set <- function(name, package, factors = c()) {
  d <- get(data(list = name, package = package, envir = environment()))
  for (column in factors) d[[column]] <- factor(paste0("[T.", d[[column]], "]"))
  d
}
pairs <- function(estimate, se) {
  names(estimate) <- sub("(Intercept)", "Intercept", names(estimate), fixed = TRUE)
  Map(function(estimate, se) list(estimate = estimate, se = se), estimate, unname(se))
}
table_of <- function(estimate, covariance) pairs(estimate, sqrt(diag(as.matrix(covariance))))

# `groupings` renames lme4's "BROOD:LOCATION", which is "LOCATION:BROOD" here.
spreads <- function(blocks, groupings = c()) {
  found <- list()
  for (group in names(blocks)) {
    block <- blocks[[group]]
    terms <- sub("(Intercept)", "Intercept", rownames(block), fixed = TRUE)
    label <- if (group %in% names(groupings)) groupings[[group]] else group
    suffix <- if (length(blocks) > 1) paste0("|", label) else ""
    found[paste0("sd_", terms, suffix)] <- sqrt(diag(block))
    if (length(terms) == 2) found[[paste0("corr_", terms[1], "_", terms[2], suffix)]] <- cov2cor(block)[1, 2]
  }
  found
}
from_lme4 <- function(fit, ...) {
  list(coefficients = table_of(fixef(fit), vcov(fit)), groups = spreads(VarCorr(fit), ...))
}
careful <- glmerControl(optimizer = "bobyqa")
out <- list()

d <- load_set("cbpp", "lme4", "period")
out$cbpp <- from_lme4(glmer(cbind(incidence, size - incidence) ~ period + (1 | herd), d, binomial, nAGQ = 15))

d <- load_set("VerbAgg", "lme4", c("Gender", "btype", "situ"))
out$verbal_aggression <- from_lme4(
  glmer(r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), d, binomial, careful)
)

d <- transform(load_set("grouseticks", "lme4", "YEAR"), height = (HEIGHT - 450) / 100)
out$grouse_ticks <- from_lme4(
  glmer(TICKS ~ YEAR + height + (1 | LOCATION/BROOD) + (1 | INDEX), d, poisson, careful),
  c("BROOD:LOCATION" = "LOCATION:BROOD")
)

words <- load_set("fhch2010", "afex", c("task", "stimulus", "density", "frequency"))
fit <- lmer(log_rt ~ task * stimulus + density + frequency + (1 + stimulus | id) + (1 + task | item),
            subset(words, correct), control = lmerControl(optimizer = "bobyqa"))
out$word_recognition <- from_lme4(fit)
out$word_recognition$further <- pairs(c(sigma = sigma(fit)), sigma(fit) / sqrt(2 * nobs(fit)))

d <- load_set("wine", "ordinal", c("temp", "contact"))
from_ordinal <- function(fit) {
  estimate <- coef(fit)
  kept <- seq_along(estimate)
  names(estimate)[1:4] <- paste0("cut_", names(estimate)[1:4])
  list(coefficients = table_of(estimate, vcov(fit)[kept, kept]))
}
out$wine <- from_ordinal(ordinal::clm(rating ~ temp + contact, data = d))
fit <- ordinal::clmm(rating ~ temp + contact + (1 | judge), data = d, nAGQ = 15)
out$wine_judges <- c(from_ordinal(fit), list(groups = spreads(ordinal::VarCorr(fit))))

# `further` maps each of our names to glmmTMB's parameter and a function of it. The delta method gives the SE.
from_tmb <- function(fit, ...) {
  further <- list(...)
  estimate <- fit$sdr$par.fixed
  se <- setNames(sqrt(diag(fit$sdr$cov.fixed)), names(estimate))
  values <- sapply(further, function(each) each[[2]](estimate[[each[[1]]]]))
  errors <- sapply(further, function(each) abs(numDeriv::grad(each[[2]], estimate[[each[[1]]]])) * se[[each[[1]]]])
  list(coefficients = table_of(fixef(fit)$cond, vcov(fit)$cond), further = pairs(values, errors))
}
d <- load_set("bioChemists", "pscl", c("fem", "mar"))
articles <- art ~ fem + mar + kid5 + phd + ment
dispersion <- list("betad", function(x) exp(-x))
out$zero_inflated_poisson <- from_tmb(
  glmmTMB(articles, d, poisson, ziformula = ~1), zero_probability = list("betazi", plogis)
)
out$negative_binomial <- from_tmb(glmmTMB(articles, d, nbinom2), dispersion = dispersion)
# Here the estimated share of extra zeros is 0, on the boundary, where it has no standard error.
fit <- glmmTMB(articles, d, nbinom2, ziformula = ~1)
stopifnot(plogis(fixef(fit)$zi) < 1e-4)
out$zero_inflated_negative_binomial <- from_tmb(fit, dispersion = dispersion)

d <- read.csv("bayescourse/data/files/diabetes.csv")
out$gamma <- from_tmb(glmmTMB(Y ~ BMI + BP + S5, d, Gamma("log")), shape = list("betad", exp))

d <- subset(words, length == 4 & task == "[T.lexdec]")
fit <- glmmTMB(log_rt ~ stimulus + frequency, d, t_family)
out$student <- from_tmb(fit, sigma = list("betad", exp), df = list("psi", exp))
# Check that the parameters mean what is assumed above.
with(out$student$further, stopifnot(
  abs(sum(dt((d$log_rt - fitted(fit)) / sigma$estimate, df$estimate, log = TRUE) - log(sigma$estimate)) - logLik(fit)) < 1e-3
))

d <- load_set("Rossi", "carData", c("fin", "wexp"))
from_survreg <- function(distribution, name, power) {
  fit <- survreg(Surv(week, arrest) ~ fin + age + wexp + prio, d, dist = distribution)
  kept <- seq_along(coef(fit))
  list(coefficients = table_of(coef(fit), vcov(fit)[kept, kept]),
       further = pairs(setNames(fit$scale^power, name), fit$scale^power * sqrt(vcov(fit)[-kept, -kept])))
}
out$weibull <- from_survreg("weibull", "shape", -1)
out$lognormal <- from_survreg("lognormal", "sigma", 1)

# `unconditional` adds the uncertainty of the smoothing parameter, as a posterior does.
times <- seq(4, 56, by = 2)
curve <- function(k) {
  fit <- gam(accel ~ s(times, bs = "cr", k = k), data = MASS::mcycle, method = "REML")
  found <- predict(fit, data.frame(times), se.fit = TRUE, unconditional = TRUE)
  list(times = times, estimate = as.vector(found$fit), se = as.vector(found$se.fit), sigma = sqrt(fit$sig2))
}
out$motorcycle <- list("10" = curve(10), "20" = curve(20))

packages <- c("lme4", "ordinal", "glmmTMB", "survival", "mgcv")
out$versions <- c(list(R = format(getRversion())), sapply(packages, function(p) packageDescription(p)$Version))
jsonlite::write_json(out, "tests/engine_reference/from_r.json", auto_unbox = TRUE, digits = I(7), pretty = TRUE)
