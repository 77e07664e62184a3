"""Text models in every target that reads them, against scikit-learn itself."""

import dataclasses
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from documents import messages, noise
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from support import ALL_EXPORTERS, assert_verified, need_program, run

import logit2code as l2c
from logit2code.model.check_documents import LONG_DOCUMENT, check_documents
from logit2code.targets.sql.dialects import DIALECTS

READERS = {
    "python": l2c.to_python,
    "javascript": l2c.to_javascript,
    "duckdb": lambda model, **options: l2c.to_sql(model, "duckdb", **options),
    "postgres": lambda model, **options: l2c.to_sql(model, "postgres", **options),
}
PIPELINES = {
    "tfidf": (2, [TfidfVectorizer()]),
    "trigrams": (3, [TfidfVectorizer(ngram_range=(1, 3), stop_words="english", sublinear_tf=True)]),
    "bigrams": (2, [TfidfVectorizer(ngram_range=(2, 2), use_idf=False, norm="l1")]),
    "counts": (3, [CountVectorizer(lowercase=False)]),
    "binary": (2, [CountVectorizer(binary=True)]),
    "lsa": (2, [TfidfVectorizer(binary=True), TruncatedSVD(3, random_state=0), Normalizer()]),
}
targets = pytest.mark.parametrize("target", READERS)


@cache
def imported(name):
    classes, steps = PIPELINES[name]
    pipeline = make_pipeline(*steps, LogisticRegression()).fit(*messages(200, classes))
    return pipeline, l2c.from_sklearn(pipeline)


@cache
def mixed():
    body, labels = messages(200)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"words": body, "it's str": messages(200, seed=3)[0]})
    frame = frame.assign(word=rng.normal(40, 9, 200), n=rng.choice(["basic", "gold"], 200))
    columns = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2), min_df=3), "words"),
        (CountVectorizer(), "words"),
        (CountVectorizer(vocabulary=["free", "'); --", '"\\', "</script>", "$$ {{"]), "it's str"),
        (StandardScaler(), ["word"]),
        (OneHotEncoder(), ["n"]),
    )
    return l2c.from_sklearn(make_pipeline(columns, LogisticRegression()).fit(frame, labels), frame)


@targets
@pytest.mark.parametrize("name", PIPELINES)
def test_an_export_scores_as_scikit_learn(target, name):
    pipeline, model = imported(name)
    documents = ["", *messages(50, seed=1)[0], *noise(1000)]
    answers = run(READERS[target](model), {"text": [*documents, None]})
    *found, unscored = answers["probability"]
    wanted = pipeline.predict_proba(documents)[:, -len(model.logits) :]
    assert np.abs(np.array(found) - wanted).max() < 1e-12
    assert {*unscored, *answers["prediction"][-1]} == {None}


@pytest.mark.slow
@targets
def test_text_beside_other_inputs(target):
    outputs = ["probability", "prediction", "logit", "contributions"]
    assert_verified(READERS[target](mixed(), outputs=outputs))


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
@pytest.mark.parametrize("form", ["view", "expression", "function", "dbt", "selftest", "audit"])
def test_every_form_of_sql(dialect, form):
    assert_verified(l2c.to_sql(mixed(), dialect, form=form))


@pytest.mark.slow
def test_the_calculator():
    assert_verified(l2c.to_calculator(mixed()))
    assert_verified(l2c.to_calculator(imported("trigrams")[1]))


@pytest.mark.slow
def test_a_python_with_another_version_of_unicode():
    engine, (pipeline, model), documents = need_program("python3.8"), imported("tfidf"), noise(3000)
    found = run(l2c.to_python(model), {"text": documents}, engine)["probability"]
    assert np.abs(np.array(found) - pipeline.predict_proba(documents)[:, 1:]).max() < 1e-12
    assert_verified(l2c.to_python(mixed()), engine=engine)


def test_the_test_rows_are_awkward():
    documents = list(check_documents(imported("tfidf")[1], "text"))
    assert max(map(len, documents)) > 0.99 * LONG_DOCUMENT
    assert set("éΣİ漢😀_7'\"") <= set("".join(documents))


@pytest.mark.parametrize(
    ("target", "right", "wrong"),
    [
        ("javascript", r"WORD_OF_TEXT = /.*/gu", r"WORD_OF_TEXT = /\\w{2,}/gu"),
        ("javascript", r"WORD_OF_TEXT = /.*/gu", r"WORD_OF_TEXT = /\\p{L}{2,}/gu"),
        ("javascript", r"\.replace\(FINAL_SIGMA.*", ""),
        ("javascript", r'"i\\u0307"', '"i"'),
        ("python", r"document\.lower\(\)", "document.casefold()"),
        ("python", r"document\.lower\(\)", "document[:500_000].lower()"),
        ("duckdb", r'"lunch"', '"launch"'),
    ],
)
def test_verify_catches_a_wrong_tokeniser(target, right, wrong):
    export = READERS[target](imported("tfidf")[1])
    [(name, text), *_] = export.files.items()
    changed, count = re.subn(right, wrong, text)
    assert count == 1
    report = l2c.verify(dataclasses.replace(export, files=export.files | {name: changed}))
    assert "rows disagree" in report.message


def test_every_other_target_refuses_by_name():
    model = imported("tfidf")[1]
    others = [make for name, make in ALL_EXPORTERS.items() if name not in (*READERS, "calculator")]
    for dialect in DIALECTS.keys() - READERS.keys():
        others.append(lambda model, dialect=dialect: l2c.to_sql(model, dialect))
    for make in [*others, l2c.scorecard]:
        with pytest.raises(l2c.UnsupportedError, match="'text' is free text"):
            make(model)
