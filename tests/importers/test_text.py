import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from documents import messages, noise
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
)
from sklearn.svm import LinearSVC

import logit2code as l2c

FRESH = [*messages(100, seed=1)[0], *noise(300), ""]
STEPS = {
    "counts": lambda: [CountVectorizer()],
    "binary": lambda: [CountVectorizer(binary=True, lowercase=False)],
    "tfidf": lambda: [TfidfVectorizer()],
    "trigrams": lambda: [TfidfVectorizer(ngram_range=(1, 3), stop_words="english", min_df=2)],
    "only bigrams": lambda: [TfidfVectorizer(ngram_range=(2, 2), max_features=50, norm="l1")],
    "sublinear": lambda: [TfidfVectorizer(sublinear_tf=True, norm=None, smooth_idf=False)],
    "no idf": lambda: [TfidfVectorizer(use_idf=False, binary=True, sublinear_tf=True)],
    "given words": lambda: [CountVectorizer(vocabulary=["Win", "win", "the"], stop_words=["the"])],
    "float32": lambda: [TfidfVectorizer(dtype=np.float32)],
    "two steps": lambda: [CountVectorizer(), TfidfTransformer(sublinear_tf=True)],
    "selected first": lambda: [CountVectorizer(), SelectKBest(chi2, k=9), TfidfTransformer()],
    "selected last": lambda: [TfidfVectorizer(), SelectKBest(chi2, k=9), MaxAbsScaler()],
    "normalizer": lambda: [CountVectorizer(), Normalizer("l1"), StandardScaler(with_mean=False)],
    "lsa": lambda: [TfidfVectorizer(), TruncatedSVD(4, random_state=0), Normalizer()],
    "union": lambda: [make_union(TfidfVectorizer(), CountVectorizer(ngram_range=(2, 2)))],
    "made dense": lambda: [TfidfVectorizer(), FunctionTransformer(lambda X: X.toarray())],
}


def fitted(*steps, classes=2):
    return make_pipeline(*steps, LogisticRegression(max_iter=500)).fit(*messages(200, classes))


@pytest.mark.parametrize("name", STEPS)
def test_a_vectorizer_scores_as_the_original(name):
    pipeline = fitted(*STEPS[name](), classes=3 if "s" in name else 2)
    model = l2c.from_sklearn(pipeline)
    assert [spec.name for spec in model.inputs] == ["text"]
    tolerance = 1e-6 if name == "float32" else 1e-12
    assert np.abs(model.predict_proba(FRESH) - pipeline.predict_proba(FRESH)).max() < tolerance


@pytest.mark.parametrize(
    "classifier",
    [SGDClassifier(loss="log_loss", random_state=0), CalibratedClassifierCV(LinearSVC(), cv=2)],
)
def test_other_classifiers(classifier):
    pipeline = make_pipeline(TfidfVectorizer(), classifier).fit(*messages(200))
    found = l2c.from_sklearn(pipeline, FRESH).predict_proba(FRESH)
    assert np.abs(found - pipeline.predict_proba(FRESH)).max() < 1e-12


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, OneVsRestClassifier])
def test_a_wrapper_around_the_whole_pipeline(wrapper):
    wrapped = wrapper(make_pipeline(TfidfVectorizer(), LogisticRegression())).fit(*messages(200))
    found = l2c.from_sklearn(wrapped).predict_proba(FRESH)
    assert np.abs(found - wrapped.predict_proba(FRESH)).max() < 1e-12


def tickets():
    body, labels = messages(200)
    rng = np.random.default_rng(0)
    columns = {"age": rng.normal(40, 9, 200), "plan": rng.choice(["basic", "gold"], 200)}
    return pd.DataFrame({"subject": messages(200, seed=5)[0], "body": body, **columns}), labels


def test_text_beside_numbers_and_categories():
    frame, labels = tickets()
    columns = make_column_transformer(
        (CountVectorizer(), "subject"),
        (TfidfVectorizer(ngram_range=(1, 2)), "body"),
        (StandardScaler(), ["age"]),
        (OneHotEncoder(), ["plan"]),
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, labels)
    model = l2c.from_sklearn(pipeline, frame)
    assert model.documents == ("subject", "body")
    assert len(model.logits[0].weights) == 5
    frame["body"] = noise(200)
    for table in (frame, pl.from_pandas(frame)):
        assert np.abs(model.predict_proba(table) - pipeline.predict_proba(frame)).max() < 1e-12
    parts = model.contributions(frame).sum(axis=1) - pipeline.decision_function(frame)
    assert np.ptp(parts) < 1e-12


def test_a_function_may_pick_the_column():
    frame, labels = tickets()
    pick = FunctionTransformer(lambda X: X["body"].fillna(""))
    pipeline = make_pipeline(pick, TfidfVectorizer(), LogisticRegression()).fit(frame, labels)
    model = l2c.from_sklearn(pipeline, frame)
    assert np.abs(model.predict_proba(frame) - pipeline.predict_proba(frame)).max() < 1e-12
    assert "here it gets no score" in " ".join(model.notes)


def test_a_missing_document_has_no_score_and_an_empty_one_has():
    pipeline = fitted(TfidfVectorizer())
    model = l2c.from_sklearn(pipeline)
    for column in (list, pd.Series, lambda values: np.array(values, object)):
        found = model.predict_proba(column([None, "", np.nan, 7]))[:, 1]
        assert np.isnan(found).tolist() == [True, False, True, True]
        assert found[1] == pytest.approx(pipeline.predict_proba([""])[0, 1], abs=1e-15)


def test_each_word_has_its_coefficient():
    pipeline = fitted(TfidfVectorizer())
    model = l2c.from_sklearn(pipeline)
    names = [f"text:{word}" for word in pipeline[0].get_feature_names_out()]
    found = {each.term: each.weight for each in model.coefficients()[1:]}
    assert found == dict(zip(names, pipeline[1].coef_[0], strict=True))
    heaviest = max(found, key=found.get).removeprefix("text:")
    assert f"for 1 {heaviest} +" in " ".join(str(model.summary()).split())


def test_the_model_is_saved_and_pickled_whole(tmp_path):
    model = l2c.from_sklearn(fitted(*STEPS["trigrams"](), classes=3), FRESH)
    model.save(tmp_path / "model.json")
    for again in (l2c.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert again.logits == model.logits
        assert np.array_equal(again.predict_proba(FRESH), model.predict_proba(FRESH))


def test_another_version_of_unicode_reads_the_recorded_alphabet(tmp_path):
    pipeline = fitted(TfidfVectorizer(ngram_range=(1, 2)))
    text = l2c.from_sklearn(pipeline).to_json()
    path = tmp_path / "model.json"
    path.write_text(text.replace('"unicode_version": "', '"unicode_version": "0'), "utf-8")
    documents = noise(3000, seed=2)
    found = l2c.load(path).predict_proba(documents)
    assert np.abs(found - pipeline.predict_proba(documents)).max() < 1e-12


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (TfidfVectorizer(analyzer="char"), "analyzer='char'"),
        (TfidfVectorizer(analyzer=str.split), "analyzer="),
        (CountVectorizer(tokenizer=str.split, token_pattern=None), "tokenizer="),
        (CountVectorizer(token_pattern=r"\w+"), "token_pattern="),
        (CountVectorizer(preprocessor=str.upper), "preprocessor="),
        (TfidfVectorizer(strip_accents="unicode"), "strip_accents="),
        (CountVectorizer(dtype=np.uint8), "dtype=uint8"),
        (HashingVectorizer(n_features=16), "HashingVectorizer.*hashing"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(step, named):
    with pytest.raises(l2c.UnsupportedError, match=named):
        l2c.from_sklearn(fitted(step))


def test_a_table_must_say_which_column_holds_the_documents():
    pipeline, (frame, _) = fitted(TfidfVectorizer()), tickets()
    assert l2c.from_sklearn(pipeline, frame[["body"]]).documents == ("body",)
    with pytest.raises(l2c.DataError, match="rename their column to 'text'"):
        l2c.from_sklearn(pipeline, frame)


def test_a_function_of_free_text_does_not_list_the_documents():
    frame = pd.DataFrame({"note": [f"this is what number {at} had to say" for at in range(100)]})
    length = FunctionTransformer(lambda X: X["note"].str.len().to_frame())
    pipeline = make_pipeline(length, LogisticRegression()).fit(frame, np.arange(100) % 2)
    with pytest.raises(l2c.UnsupportedError, match="every document of 'note'"):
        l2c.from_sklearn(pipeline, frame)
