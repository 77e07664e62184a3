import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import succeed
from documents import messages, noise
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import logit2code as l2c
from logit2code.train.data import batches

PRIVATE = "call Wilhelmina on 07700900123"


def tickets(classes=2, count=300):
    texts, labels = messages(count, classes)
    rng = np.random.default_rng(0)
    ages, plans = rng.normal(40, 9, count).round(1), rng.choice(["basic", "gold"], count)
    rows = {"message": [f"{text} n{at}" for at, text in enumerate(texts)], "age": ages}
    return pd.DataFrame({**rows, "plan": plans, "y": labels})


def peer(frame, ngrams=1):
    columns = make_column_transformer(
        (TfidfVectorizer(min_df=3, ngram_range=(1, ngrams)), "message"),
        (StandardScaler(), ["age"]),
        (OneHotEncoder(), ["plan"]),
    )
    classifier = LogisticRegression(solver="newton-cg", tol=1e-11)
    return make_pipeline(columns, classifier).fit(frame, frame["y"])


@pytest.mark.parametrize(("classes", "ngrams"), [(2, 1), (2, 2), (4, 1)])
def test_the_fit_is_that_of_scikit_learn(classes, ngrams):
    frame = tickets(classes)
    model = l2c.fit(frame, "y", text=["message"], ngrams=ngrams)
    fresh = frame.assign(message=noise(len(frame)))
    wanted = peer(frame, ngrams).predict_proba(fresh)
    assert np.abs(model.predict_proba(fresh) - wanted).max() < 1e-7


def test_a_bare_list_is_named_text():
    texts, labels = messages(200)
    model = l2c.fit(texts, labels, l2="auto")
    assert model.documents == ("text",)
    assert np.mean(model.predict(texts) == labels) > 0.8
    assert l2c.cross_validate(texts, labels).auc > 0.85


def test_a_word_of_one_message_reaches_no_export_however_often_that_is_sent():
    texts, labels = messages(100)
    copies = [PRIVATE, f"{PRIVATE}.\n", PRIVATE.upper()] * 3
    model = l2c.fit([*texts, *copies], [*labels, *[1] * 9], weights=[5] * 109)
    for text in (model.to_json(), l2c.to_python(model).text):
        assert '"call"' in text
        assert "wilhelmina" not in text.lower() and "07700900123" not in text


def test_weights_are_repeated_rows():
    frame, counts = tickets(), np.arange(300) % 3
    weighted = l2c.fit(frame, "y", text="message", weights=counts)
    repeated = l2c.fit(frame.loc[frame.index.repeat(counts)], "y", text="message")
    assert np.abs(weighted.predict_proba(frame) - repeated.predict_proba(frame)).max() < 1e-7


def test_missing_documents_are_left_out_and_empty_ones_are_not():
    frame = tickets()
    frame.loc[:9, "message"], frame.loc[10:19, "message"] = None, ""
    model = l2c.fit(frame, "y", text=["message"], missing="learn")
    assert "Left out 10 rows with a missing document" in model.notes[0]
    found, wanted = model.predict_proba(frame), peer(frame[10:]).predict_proba(frame[10:])
    assert np.isnan(found[:10]).all() and np.abs(found[10:] - wanted).max() < 1e-7


def test_batches_fit_every_row_with_the_words_of_a_sample(monkeypatch):
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 200)
    frame = pl.from_pandas(tickets(count=600))
    model = l2c.fit_batches(lambda: frame.iter_slices(100), "y", text=["message"])
    whole = l2c.fit(frame, "y", text=["message"])
    assert model.statistics["rows"] == 600
    assert np.abs(model.predict_proba(frame) - whole.predict_proba(frame)).max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1": 1}, "without l1"),
        ({"l2": 0}, "l2 above 0"),
        ({"categorical": ["message"]}, "'message' is free text"),
        ({"min_documents": 1}, "from 2 up"),
        ({"text": ["age"]}, "'age' holds"),
        ({"text": [], "ngrams": 2}, "name its column"),
        ({"features": ["message"], "min_documents": 999}, "no word is in 999"),
        ({"terms": ["log(message)"]}, "message"),
    ],
)
def test_what_does_not_suit_text_is_refused(options, message):
    with pytest.raises(l2c.Error, match=message):
        l2c.fit(tickets(), "y", **{"text": ["message"], **options})


def test_the_commands(tmp_path):
    frame, data, out = tickets(), tmp_path / "tickets.csv", tmp_path / "out"
    frame.loc[0, "message"], frame.loc[1, "message"] = "free " * 50_000, " ?"
    pd.concat([frame, frame[:2].assign(message=[None, "NA"])]).to_csv(data, index=False)
    unnamed = succeed("fit", data, "--target", "y", "--out", tmp_path / "plain.json")
    assert "'message' (free text)" in unnamed and "--text" in unnamed
    built = succeed("build", data, "--target", "y", "--text", "Message", "--out", out)
    assert "There is no sql or excel or workbook or c export." in built
    assert {path.name for path in out.glob("score.*")} == {"score.py"}
    succeed("score", out / "model.json", data, "--out", tmp_path / "scored.csv")
    *found, blank, marked = pl.read_csv(tmp_path / "scored.csv")["probability"]
    assert np.abs(found - peer(frame).predict_proba(frame)[:, 1]).max() < 1e-7
    assert blank is marked is None


def test_an_audit_and_a_comparison_see_other_words():
    frame = tickets()
    model = l2c.fit(frame, "y", text=["message"])
    assert l2c.audit(model, frame).ok
    longer = l2c.audit(model, frame.assign(message=frame["message"] + " lorem ipsum" * 20))
    assert not longer.ok and longer.inputs[0].psi > 1
    other = l2c.fit(frame.assign(message=frame["message"] + " zebra"), "y", text=["message"])
    new = [change.term for change in l2c.compare(model, other).weights if change.old is None]
    assert new == ["message:zebra"]
