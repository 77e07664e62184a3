"""Printouts, papers' tables and equations give the right logit, or are refused by name."""

import math
import re

import numpy as np
import pytest
from importing import loans
from printout_samples import (
    BROOM_RATIOS,
    GENMOD,
    GLMNET,
    PAPER,
    R_PRINT,
    SAS,
    SPSS,
    SPSS_INCOME,
    STATA,
    STATA_RATIOS,
    TIBBLE,
    R,
)
from printouts import importer, weights
from support import need

SEX = ("--levels", "sex=female,male")
RANK = ("--levels", "rank=1,2,3")
ROW = {"age": 50, "sex": "male", "rank": 3, "years": 2, "smoker": True, "Race: Black": 1}


@pytest.fixture
def imported(tmp_path, capsys):
    return importer(tmp_path, capsys)


def logit(model):
    assert not isinstance(model, str), model
    return model.decision_function({name: [cell] for name, cell in ROW.items()})[0]


def decimal_commas(text):
    return re.sub(r"\.(?=[0-9])", ",", text)


def r_formula(formula, old, new):
    return R.replace("age + sex", formula).replace(old, new)


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        (R, SEX, 0.5),
        (re.sub("(?m)^", "## ", R).replace("\n", "\r\n"), SEX, 0.5),
        (R.replace("= binomial", "= quasibinomial").replace("z", "t"), SEX, 0.5),
        (R.replace("+ sex", "+ sex + offset(log(years))"), SEX, 0.5 + math.log(2)),
        (R.replace("data = d", "data = d, offset = d$years"), SEX, 2.5),
        (r_formula("age + smoker", "sexmale", "smokerTRUE"), (), 0.5),
        (r_formula("age + I(age > 60)", "sexmale", "I(age > 60)TRUE"), (), 0),
        (r_formula("age + age:sex", "sexmale", "age:sexmale"), SEX, 25),
        (r_formula("0 + sex + age", "(Intercept)", "sexfemale"), SEX, 2.5),
        (R.replace("---", "copy NA NA NA NA"), SEX, 0.5),
        (R_PRINT, SEX, 0.5),
        ("(Intercept)  age\n  -2.0  0.05\n", (), 0.5),
        (TIBBLE, SEX, 0.5),
        (BROOM_RATIOS, (), 0),
        (GLMNET, (), 0.5),
        (STATA, RANK, -0.6),
        (STATA_RATIOS, SEX, 2.5),
        (SAS, (), -0.5),
        (SAS.replace("-1     -1", "0 0"), RANK, 0),
        (SAS.replace("y=1", "y=0"), ("--classes", "0,1"), 0.5),
        (GENMOD, (), 0),
        (SPSS, (), -1),
        (SPSS.replace("\t", ","), (), -1),
        (decimal_commas(SPSS).replace("\t", ";"), (), -1),
        (decimal_commas(SPSS).replace("\t", "  "), (), -1),
        (PAPER, SEX, -1.1),
        (PAPER.replace("\t", ";"), SEX, -1.1),
        ("Term Coefficient 95% CI\nConstant -2 -3 -1\nage 0.05 (0.01 to 0.09)", (), 0.5),
        ("Term,Level,B\nConstant,,-2\nrank,1,ref\n,2,0.1\n,3,0.2", RANK, -1.8),
        ("Term,OR\nIntercept,0.5\nyears,2", ("--estimates", "odds-ratios"), math.log(2)),
        ("Intercept,0.5\nyears,2", ("--estimates", "coefficients"), 4.5),
        ("Model coefficients\nAll patients\nCoefficient,Estimate\nconst,-2\nage,0.05", (), 0.5),
        ("logit = -2 + 0.05*age", (), 0.5),
        ("logit = age/years*0.1 - 2", (), 0.5),
        ("P(y=0) = 1/(1+exp(-(-2 + 0.05*age)))", ("--classes", "0,1"), -0.5),
        ("Term,B,SE\nIntercept,-2.00,0.21\nage,0.05,0.01", (), 0.5),
        ("B,Term\n-2,Intercept\n0.05,age", (), 0.5),
        (GENMOD.replace("\n", ",,\n"), (), 0),
        (re.sub("(?m)^(.+)$", r'"\1"', R), SEX, 0.5),
        (",0\nIntercept,-2\nage,0.05", (), 0.5),
        ("ln(p/(1-p)) = −2 + (0.05 × age) − 0.5 x years\n  + 1e-1 (age - 40)", (), 0.5),
        ("logit(p) = -2 + age*0.05 + -0.5*sex=male + years", SEX, 2),
        ("P = 1/(1+exp(-(-2 + 0.05*age)))", (), 0.5),
        ("P = 1 / (1 + e^-(-2 + 0.05age))", (), 0.5),
        ("P = 1/[1 + exp(2 - 0.05*age)]", (), 0.5),
        ("P = 1/(1+exp(-2 + 0.05*age))", (), -0.5),
        ("risk = exp(-2 + 0.05*age)/(1 + exp(-2 + 0.05*age))", (), 0.5),
        ("Ps = 1/(1+e^-b), where b = -2 + 0.05*age", (), 0.5),
        ("z = -2 + 0.05*age\np = 1/(1+exp(z))", (), -0.5),
    ],
    ids=lambda value: "",
)
def test_the_logit_is_right(imported, text, flags, expected):
    assert logit(imported(text, *flags)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (R.replace("binomial", 'binomial(link = "probit")'), SEX, "probit"),
        (R.replace("family = binomial, ", ""), SEX, "gaussian"),
        (R.replace("glm(", "lm("), SEX, "lm()"),
        ("Generalized linear mixed model fit by maximum likelihood\n" + R, SEX, "mixed"),
        (R[R.index("Coeff") :].replace("z", "t"), SEX, "t statistics"),
        (R.replace("= d", '= d, contrasts = list(sex = "contr.sum")'), SEX, "contr.sum"),
        (R.replace("sexmale", "sex1"), SEX, "'1' for 'sex'"),
        (r_formula("rank", "age ", "rank1").replace("sexmale", "rank2"), RANK, "Helmert"),
        (R.replace("sexmale", "sex.L"), (), "ordered factor"),
        (r_formula("age + factor(rank)", "sexmale", "factor(rank)2"), (), "--levels rank="),
        (R.replace("age", "scale(age)"), SEX, "scale()"),
        (R.replace("+ sex", "+ sex + s(years)"), SEX, "saved fit"),
        (R.replace("1497", "1496"), SEX, "degrees of freedom"),
        (R[: R.index("sexmale")], (), "The formula has sex"),
        (R, ("--levels", "sex=female,male,other"), "only one can be the reference"),
        (R.replace(" 0.040000", "-0.040000"), SEX, "contradicts"),
        (R + R, SEX, "second model"),
        (R + "\n> coef(other)\n(Intercept) age\n-1.5 0.03", SEX, "second model"),
        (TIBBLE.replace("3 ×", "4 ×"), SEX, "4 rows"),
        ("(Intercept)  age\n  0.135  1.041\n", (), "odds ratios"),
        (GLMNET.replace("3 x 1", "3 x 2"), (), "several penalties"),
        (STATA.replace("Logistic", "Probit"), RANK, "Probit"),
        (STATA.replace("Logistic", "Conditional (fixed-effects) logistic"), RANK, "Conditional"),
        (STATA.replace("chi2(3)", "chi2(4)"), RANK, "degrees of freedom"),
        (STATA, (), "--levels rank="),
        (STATA.replace("   age |", "ag~rs |"), RANK, "shortened"),
        (STATA_RATIOS.replace("Odds Ratio", "Haz. Ratio"), SEX, "Haz. Ratio"),
        (SAS.replace("binary logit", "binary probit"), (), "probit"),
        (SAS.replace("binary logit", "cumulative logit"), (), "cumulative"),
        (SAS.replace("Design", ""), (), "Class Level Information"),
        (SAS.replace("y=1", "y=0"), ("--classes", "no,yes"), "models the class '0'"),
        (SAS.replace("0.3000      0.1000        9.0000        0.0027", "0.30"), (), "Line 22"),
        (GENMOD.replace("Logit", "Log"), (), "Link Function Log"),
        (SPSS[SPSS.index("Block 0") :], RANK, "Categorical Variables Codings"),
        (SPSS + SPSS, (), "second model"),
        (SPSS_INCOME, (), "digits of 'income'"),
        (SPSS_INCOME.replace("income\t.000", "income\t.001"), (), "digits of 'income'"),
        ("Intercept,-2\nincome,0.000", (), "digits of 'income'"),
        ("Term,Points\nConstant,540\nage<40,-25", (), "'Points'"),
        ("Term,B,Shrunk\nConstant,-2,-1\nage,0.2,0.1", (), "'Shrunk'"),
        ("Term,B,SE,B,SE\nConstant,-2,1,-1,1\nage,0.2,1,0.1,1", (), "two columns"),
        ("Term,Adjusted OR\nIntercept,0.1\nage,1.04", (), "odds ratios"),
        ("Term,HR\nage,1.04", ("--intercept", "0"), "hazard"),
        ("Intercept,0.1\nage,1.04\nyears,1.37", (), "--estimates"),
        ("Term,B,95% CI\nIntercept,0.1,0.05-0.2\nyears,2.0,1.0-4.0", (), "--estimates"),
        ("Probit model\nTerm,B\nIntercept,-2\nage,0.04", (), "Probit"),
        ("Term,B\nIntercept,-2\nage,0.04\nAge is centred at 50", (), "Line 4"),
        ("years,0.3\nTerm,B\nIntercept,-2\nage,0.04", (), "Line 1"),
        ("Intercept,-2\nStroke/TIA,0.4", (), "label or arithmetic"),
        (PAPER, (), "--levels"),
        ("y = -2 + 0.05*age", (), "known to be logistic"),
        ("logit(1-p) = -2 + 0.05*age", (), "known to be logistic"),
        ("P = 1 - exp(-exp(-2 + 0.05*age))", (), "known to be logistic"),
        ("logit = -2 + 0.05*age\nlogit = -1 + 0.03*age", (), "not one equation"),
        ("logit = -2 + 0.05*age\nAge is in decades", (), "Line 2"),
        ("Intercept,-2\nage,NaN\nyears,1", (), "Line 2"),
        ("> fit <- lm(y ~ age)\n> coef(fit)\n(Intercept) age\n-2.0 0.05", (), "'lm'"),
        ("1-P = 1/(1+exp(-(-2 + 0.05*age)))", (), "known to be logistic"),
        ("Term B SE\nIntercept -2.1 0.1\nStage 2 0.5", (), "Line 3"),
        ("Intercept\t-3.5\nage\t1,234", (), "beside decimal points"),
        ("Constant,540\nage<40,-25", (), "points"),
        ("Final model 2024\nIntercept -2.5\nage 0.05", (), "Line 1"),
        (GENMOD[: GENMOD.index("sex  ")], (), "whole printout"),
        ("Term,B\nIntercept,-2.0\nage,0.5\nTotal,-1.5", (), "Line 4"),
        ("logit = -2 + 0.05*age +", (), "cut short"),
        ("logit = -2 + 0.5*high-risk", (), "name or a subtraction"),
    ],
    ids=lambda value: "",
)
def test_refusals_name_the_cause(imported, text, flags, message):
    refusal = imported(text, *flags)
    assert isinstance(refusal, str) and message in refusal


LAYOUTS = ["logit = -2 + 0.5*{}", "Term;B\nIntercept;-2\n{};0.5"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("ln(CA-125)", "CA-125"),
        ("log10(TIMP-2 + 1)", "TIMP-2"),
        ("sqrt(CA 19-9)", "CA 19-9"),
        ("ln(max(1, age)*TIMP-2)", "TIMP-2"),
        ("age*TIMP-2", "TIMP-2"),
        ("(TIMP-2>3)", "TIMP-2"),
        ("(IL-6)^2", "IL-6"),
        ("(TIMP-2)^2", "TIMP-2"),
        ("max(1, sFlt-1)", "sFlt-1"),
        ("ln(5-HIAA)", "5-HIAA"),
        ("(17-OHP)^2", "17-OHP"),
        ("ln(hs-CRP)", "hs-CRP"),
        ("age*D-dimer", "D-dimer"),
    ],
)
def test_a_hyphen_that_may_be_in_a_name_is_asked_about(imported, layout, term, name):
    assert f"{name!r} could be a name or a subtraction" in imported(layout.format(term))
    assert name in imported(layout.format(term.replace(name, f"`{name}`"))).by_name


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("(age-40)", 10),
        ("((age-40)/5)^2", 4),
        ("ln(max(1, age-40))", math.log(10)),
        ("ln(age - 40)", math.log(10)),
        ("ln(age-0.5)", math.log(49.5)),
        ("age*ln(age-40)", 50 * math.log(10)),
    ],
)
def test_centring_is_a_subtraction(imported, layout, term, value):
    assert logit(imported(layout.format(term))) == pytest.approx(-2 + 0.5 * value)


def test_the_rest_of_the_text_can_settle_a_hyphen(imported):
    assert logit(imported("logit=0.05*age-2")) == 0.5
    assert list(imported("Intercept,-2\nIL-6,0.1\nln(IL-6),0.5").by_name) == ["IL-6"]
    assert list(imported("Intercept,-2\nIL-6 (pg/mL),0.1").by_name) == ["IL-6 (pg/mL)"]


def test_the_positive_class_is_the_one_that_the_text_models(imported):
    model = imported(SAS.replace("y=1", "y=0"))
    assert model.classes == (1, 0) and logit(model) == pytest.approx(-0.5)
    assert imported(SPSS).classes == ("stay", "leave")


def test_a_line_can_be_left_out(imported):
    text = "Probit model\nTerm,B\nIntercept,-2\nage,0.05"
    assert logit(imported(text, "--skip-lines", "1")) == 0.5


def test_a_workbook_s_title_is_read_and_its_numbers_keep_their_decimals(imported, tmp_path):
    def saved(text):
        with need("xlsxwriter").Workbook(tmp_path / "t.xlsx", {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for row, line in enumerate(text.splitlines(), 2):
                sheet.write_row(row, 1, line.split("\t"))
        return imported(None, name="t.xlsx")

    assert weights(saved(SPSS)) == weights(imported(SPSS))
    assert "digits of 'income'" in saved(SPSS_INCOME)
    assert "Probit" in saved("Probit model\nTerm\tB\tSE\nIntercept\t-2\t1\nage\t0.04\t0.1")


@pytest.fixture(scope="module")
def data():
    X, y, _ = loans()
    return X.assign(y=y, word=np.where(y, "yes", "no"))


@pytest.mark.parametrize(
    "show", [lambda r: r.summary(), lambda r: r.summary2(), lambda r: r.summary().as_csv()]
)
@pytest.mark.parametrize("formula", ["y ~ debt * C(rank)", "y ~ 0 + C(rank) + I(debt ** 2)"])
def test_statsmodels_summaries(imported, data, formula, show):
    result = need("statsmodels.formula.api").logit(formula, data).fit(disp=0)
    model = imported(str(show(result)), "--levels", "rank=1,2,3,4")
    assert np.abs(model.predict_proba(data)[:, 1] - result.predict()).max() < 1e-3


def test_statsmodels_params_classes_and_other_models(imported, data):
    smf, families = need("statsmodels.formula.api"), need("statsmodels.api").families
    result = smf.glm("word ~ debt", data, family=families.Binomial()).fit()
    model = imported(str(result.summary()))
    assert model.classes == ("yes", "no")
    for found in (model, imported(str(result.params))):
        assert np.abs(found.predict_proba(data)[:, 1] - result.predict()).max() < 1e-3
    cloglog = families.Binomial(families.links.CLogLog())
    for fit, message in [
        (smf.ols("y ~ debt", data).fit(), "OLS"),
        (smf.probit("y ~ debt", data).fit(disp=0), "Probit"),
        (smf.mnlogit("rank ~ debt", data).fit(disp=0), "MNLogit"),
        (smf.glm("y ~ debt", data, family=cloglog).fit(), "CLogLog"),
        (smf.logit("y ~ C(rank, Sum)", data).fit(disp=0), "contrast"),
        (smf.logit("y ~ center(debt)", data).fit(disp=0), "center()"),
    ]:
        assert message in imported(str(fit.summary()))


def test_lost_digits_are_recovered_from_z(imported):
    text = "coef std err z\nIntercept 6.6290 0.428 15.493\nincome -0.0001 7.22e-06 -18.866"
    assert weights(imported(text))["income"] == pytest.approx(-7.22e-06 * 18.866, rel=1e-4)


@pytest.mark.parametrize(
    ("slope", "probability", "message"),
    [
        ("0.0500", "0.6225", None),
        ("0.0500", "62%", None),
        ("0.0500", "0.6240", "rounding explains only"),
        ("0.05", "0.6240", None),
        ("0.0500", "0.3775", "rounding explains only"),
        ("0.0500", "1", "only 0 and 1"),
        ("0.0500", "", "no probability"),
    ],
)
def test_worked_examples_agree_to_the_digits_given(imported, tmp_path, slope, probability, message):
    (rows := tmp_path / "rows.csv").write_text(f"age,probability\n50,{probability}\n")
    result = imported(f"logit = -2.0000 + {slope}*age", "--check", rows)
    assert message in result if message else logit(result) == 0.5


LRM_TABLE = """
          Coef    S.E.   Wald Z Pr(>|Z|)
Intercept -2.0000 0.2000 -10.00 <0.0001
age        0.0500 0.0050  10.00 <0.0001
"""


def lrm(formula):
    return f"Logistic Regression Model\n\nlrm(formula = {formula}, data = d)\n{LRM_TABLE}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lrm("fm"), "formula = fm .* plain x"),
        (lrm('as.formula(paste("y ~", v))'), "as.formula.* plain x"),
        (LRM_TABLE, "not show the formula.* plain x"),
        (re.sub(" +", ",", LRM_TABLE).replace("Wald,Z", "Wald Z"), "plain x"),
        ("> coef(f)\nIntercept  age\n  -2.0000  0.0500\n", "plain x"),
        (R.replace("y ~ age + sex", "fm").replace("sexmale", "years"), "formula = fm .* offset"),
    ],
    ids=lambda value: "",
)
def test_a_hidden_formula_needs_worked_examples(imported, tmp_path, text, cause):
    assert re.search(f"{cause}.*saved fit.*--check", " ".join(imported(text).split()))
    rows = tmp_path / "rows.csv"
    rows.write_text("age,years,probability\n50,1,0.6225\n")
    assert not isinstance(imported(text, "--check", rows), str)
    rows.write_text("age,years,probability\n50,1,0.1480\n")
    assert "saved fit" in imported(text, "--check", rows)
    rows.write_text("age,years,probability\n")
    assert "no rows" in imported(text, "--check", rows)


def test_a_written_formula_or_another_bare_table_needs_no_worked_examples(imported):
    assert logit(imported(lrm("y ~ age"))) == 0.5
    assert logit(imported(lrm("y ~ age + offset(years)").replace("lrm", "rms::lrm"))) == 2.5
    table = R[R.index("Coeff") :].replace("(Intercept)", "Intercept")
    assert logit(imported(table, *SEX)) == 0.5


@pytest.mark.parametrize("term", ["log(age)", "pol(age, 2)", "I(age/10)", "catg(age)"])
def test_a_function_in_lrm_needs_the_saved_fit(imported, term):
    refusal = imported(lrm(f"y ~ {term}"))
    assert term in refusal and "saved fit" in refusal and "paste" not in refusal


def test_a_worked_example_with_no_score_is_a_mismatch(imported, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("age,sex,probability\n50,male,0.6225\n50,x,0.5\n")
    assert re.search("Line 3 .* no score", imported(R, *SEX, "--check", rows))
