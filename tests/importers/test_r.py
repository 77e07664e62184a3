"""Models that R fits here, against what R itself predicts and reports."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from commands import refuse, succeed
from importing import assert_every_target, loans
from support import need_program, unavailable

import logit2code as l2c

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("r")]

X, TWO, THREE = loans()
X = X.assign(city=X.city.fillna("Łódź 😀"))


def glm(formula, more=""):
    return f"glm({formula}, binomial, d{more})"


FITS = {
    "factors": glm("word ~ age * plan + factor(rank) + member + city:debt + log(income)"),
    "contrasts": glm(
        "y ~ plan + band + city + kind",
        ", contrasts = list(plan = 'contr.sum', city = contr.helmert(4)[, 1:2])",
    ),
    "curves": glm("y ~ ns(age, 3) + bs(debt, df = 5) + poly(income, 3) + scale(tenure)"),
    "expressions": glm(
        "y == 1 ~ 0 + cut(age, c(0, 30, 50, Inf)) + I(debt^2) + I(age > 60 & plan == 'gold') + "
        "ifelse(is.na(tenure), 0, pmin(tenure, 20)) + poly(rank, 2, raw = TRUE) + I(2 * debt^2) + "
        "I(city %in% c('Oslo', 'Rome')) + offset(log(income) / 10)",
        ", offset = debt / 2",
    ),
    "missing as a level": glm("y ~ age + known"),
    "aliased": glm("y ~ age + debt + I(age + 0 * income)"),
    "lrm": "lrm(y ~ rcs(age, 4) * member + plan + pol(debt, 2) + log(income) + lsp(score, 30), d)",
    "rms in a glm": glm("y ~ relevel(kind, '2') + rcs(age, c(25, 45, 70))"),
    "lrm, offset": "lrm(y ~ age + offset(debt / 2), d)",
    "multinom": "multinom(grade ~ age + plan + poly(debt, 2), d, trace = FALSE, Hess = TRUE)",
    "cv.glmnet": "cv.glmnet(x, d$y, family = 'binomial', nfolds = 3)",
    "glmnet": "glmnet(x, d$grade, family = 'multinomial', lambda = 0.01)",
}
REFUSED = {
    "probit": ("glm(y ~ age, binomial('probit'), d)", "link probit"),
    "lm": ("lm(y ~ age, d)", "holds a lm"),
    "mean": (glm("y ~ I(age - mean(age))"), "uses mean"),
    "bins": (glm("y ~ cut(age, 3)"), "give the breaks"),
    "long": (glm(f"y ~ I({' + '.join(['age'] * 300)})"), "more than 100 operations"),
    "ordinal": ("lrm(grade ~ age, d)", "more than two"),
    "path": ("glmnet(x, d$y, family = 'binomial')", "--penalty"),
}
SCRIPT = """
for (p in c("splines", "rms", "glmnet", "nnet")) library(p, character.only = TRUE)
set.seed(1)
d <- read.csv("rows.csv", encoding = "UTF-8")
d$member <- as.logical(d$member)
d$band <- ordered(d$band); d$kind <- factor(d$kind); d$word <- factor(d$word)
d$known <- addNA(factor(d$known, c("basic", "gold")))
x <- model.matrix(~ age + debt + plan, d)[, -1]
keep <- function(name, fit, answer = TRUE) {
  saveRDS(fit, paste0(name, ".rds"))
  if (!answer) return()
  type <- switch(class(fit)[1], lrm = "fitted", multinom = "probs", "response")
  p <- predict(fit, if (grepl("glmnet", name)) x else d, type = type)
  if (name == "lrm, offset") {
    stopifnot(abs(coef(fit) - coef(glm(y ~ age + offset(debt / 2), binomial, d))) < 0.01)
    p <- plogis(coef(fit)[1] + coef(fit)[2] * d$age + d$debt / 2)
  }
  write.csv(matrix(p, nrow(d)), paste0(name, ".csv"), row.names = FALSE)
  if (!grepl("glmnet", name)) write.csv(sqrt(diag(vcov(fit))), paste0(name, ".errors.csv"))
}
"""
ROWS = X.assign(band=np.where(X.debt > 1, "c", np.where(X.age > 40, "b", "a")), kind=X["rank"])
ROWS["known"] = X.plan.where(X.plan.isin(["basic", "gold"]))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    outcomes = {"y": TWO, "grade": THREE, "word": np.where(TWO, "yes", "no")}
    ROWS.assign(**outcomes).to_csv(folder / "rows.csv", index=False)
    lines = [f"keep('{name}', {fit})" for name, fit in FITS.items()]
    lines += [f"keep('{name}', {fit}, FALSE)" for name, (fit, _) in REFUSED.items()]
    (folder / "fit.R").write_text(SCRIPT + "\n".join(lines))
    done = subprocess.run(
        [need_program("Rscript"), "fit.R"], cwd=folder, capture_output=True, text=True
    )
    if "there is no package" in done.stderr:
        unavailable(done.stderr)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize("name", FITS)
def test_agrees_with_r_in_every_target(saved, name):
    model = l2c.from_r(saved / f"{name}.rds", ROWS if "glmnet" in name else None)
    expected = pd.read_csv(saved / f"{name}.csv").to_numpy()
    ours = model.predict_proba(ROWS)[:, -expected.shape[1] :]
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-11)
    assert_every_target(model, ROWS.iloc[:40])
    classes = {"factors": ("no", "yes"), "expressions": (False, True), "lrm": (0, 1)}
    assert model.classes == classes.get(name, model.classes)
    assert model.target == {"factors": "word", "expressions": None, "lrm": "y"}.get(
        name, model.target
    )
    terms = {
        "factors": ("plan=rare", "planrare"),
        "lrm": ("debt", "debt"),
        "multinom": ("age", "mid:age"),
    }
    if name in terms:
        errors = pd.read_csv(saved / f"{name}.errors.csv", index_col=0).iloc[:, 0]
        found = {each.term: each.std_error for each in l2c.estimates(model)}
        if name != "factors":
            assert found[terms[name][0]] == pytest.approx(errors[terms[name][1]])
        else:
            assert found["rank=3"] == pytest.approx(errors["factor(rank)3"])
            assert found["log(income)"] == pytest.approx(errors["log(income)"])


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(saved, name):
    with pytest.raises(l2c.UnsupportedError, match=REFUSED[name][1]):
        l2c.from_r(saved / f"{name}.rds")


def test_the_command_needs_trust_and_takes_a_penalty(saved, tmp_path):
    arguments = ["import", saved / "path.rds", "--out", tmp_path / "model.json"]
    assert "--trust" in refuse(*arguments)
    shown = succeed(*arguments, "--trust", "--penalty", 0.02, "--data", saved / "rows.csv")
    assert "lambda = 0.02" in shown
    assert l2c.load(tmp_path / "model.json").by_name["plan"].is_text


def test_without_r_it_says_how_to_install_it(saved, monkeypatch):
    monkeypatch.setenv("PATH", str(saved))
    with pytest.raises(l2c.EngineMissingError, match="apt install r-base-core"):
        l2c.from_r(saved / "factors.rds")
