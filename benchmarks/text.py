"""Text models: one message, many documents, training, SQL, and a very large vocabulary.

python benchmarks/text.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from common import best_times
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import logit2code as l2c
from logit2code.verification import make_runner

DOCUMENTS = 100_000
LATIN, CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшыэюя"


def messages(count: int, words: int, letters: str = LATIN, skew: float = 1.0) -> tuple:
    """About 15 words each, as a text message has, with a few words far commoner than the rest."""
    rng = np.random.default_rng(0)
    spelled = ["".join(rng.choice(list(letters), size)) for size in rng.integers(2, 10, words)]
    odds, effects = 1 / np.arange(3, words + 3) ** skew, rng.normal(size=words)
    drawn = np.split(
        rng.choice(words, 15 * count, p=odds / odds.sum()),
        np.sort(rng.choice(15 * count, count - 1, replace=False)),
    )
    texts = [" ".join(spelled[at] for at in row).capitalize() + "." for row in drawn]
    return texts, [int(effects[row].sum() + rng.logistic() > 0) for row in drawn]


def fitted(texts: list, labels: list, **options: object):
    return make_pipeline(TfidfVectorizer(**options), LogisticRegression()).fit(texts, labels)


def line(label: str, peer: str, runs: dict, count: int, repeats: int = 5) -> None:
    theirs, ours = best_times(runs, repeats).values()
    cells = f"{theirs / count * 1e6:,.1f} | {ours / count * 1e6:,.1f} | {theirs / ours:.1f}"
    print(f"| {label} | {peer} | {cells} |", flush=True)


def scoring(label: str, letters: str, ngrams: int) -> None:
    texts, labels = messages(DOCUMENTS, 20_000, letters)
    pipeline = fitted(texts[:20_000], labels[:20_000], max_features=5_000, ngram_range=(1, ngrams))
    model, scorer, some = l2c.from_sklearn(pipeline), {}, texts[-300:]
    exec(l2c.to_python(model).text, scorer)
    generated = scorer["probability"]
    assert np.allclose([*map(generated, some)], pipeline.predict_proba(some)[:, 1], 0, 1e-12)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    options = {LogisticRegression: {"zipmap": False}, TfidfVectorizer: {"locale": "C.UTF-8"}}
    graph = to_onnx(pipeline, initial_types=[("X", StringTensorType([None]))], options=options)
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    feeds = [{"X": np.array([text], object)} for text in some]
    peers = {
        "scikit-learn": lambda: [pipeline.predict_proba([text]) for text in some],
        "skl2onnx": lambda: [session.run(["probabilities"], feed) for feed in feeds],
    }
    for peer, run in peers.items():
        runs = {peer: run, "ours": lambda: [generated(text) for text in some]}
        line(f"Generated Python, one message, {label}", peer, runs, len(some), 15)
    runs = {each: lambda each=each: each.predict_proba(texts) for each in (pipeline, model)}
    line(f"`predict_proba`, {DOCUMENTS:,} documents, {label}", "scikit-learn", runs, DOCUMENTS, 3)


def training() -> None:
    texts, labels = messages(DOCUMENTS, 20_000)
    peer = make_pipeline(TfidfVectorizer(min_df=3), LogisticRegression(tol=1e-8, max_iter=2_000))
    runs = {"peer": lambda: peer.fit(texts, labels), "ours": lambda: l2c.fit(texts, labels)}
    line(f"Training, {DOCUMENTS:,} documents", "scikit-learn", runs, DOCUMENTS, 2)


def databases() -> None:
    """Wall time, with loading the rows and fetching the scores."""
    texts, labels = messages(DOCUMENTS, 20_000)
    model = l2c.from_sklearn(fitted(texts[:20_000], labels[:20_000], max_features=5_000))
    for dialect in ("duckdb", "postgres"):
        runner = make_runner(l2c.to_sql(model, dialect))
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            runner.run({"text": texts}, Path(folder))
        print(f"{runner.name}: {(time.perf_counter() - start) / DOCUMENTS * 1e6:.0f} µs a document")


def large_vocabulary() -> None:
    pipeline = fitted(*messages(60_000, 400_000, skew=0.3), max_features=200_000)
    start = time.perf_counter()
    model = l2c.from_sklearn(pipeline)
    print(f"{len(pipeline[0].vocabulary_):,} words: import {time.perf_counter() - start:.1f} s")
    exporters = [l2c.to_python, l2c.to_javascript, l2c.to_calculator]
    exporters += [lambda m: l2c.to_sql(m, "duckdb"), lambda m: l2c.to_sql(m, "postgres")]
    for export in exporters:
        start = time.perf_counter()
        report = l2c.verify(export(model))
        assert report.ok, report
        print(
            f"  export and verify, {report.engine}: {time.perf_counter() - start:.1f} s", flush=True
        )


def every_scoring() -> None:
    scoring("words", LATIN, 1)
    scoring("bigrams", LATIN, 2)
    scoring("Cyrillic words", CYRILLIC, 1)


if __name__ == "__main__":
    print(
        "| Ours | Peer | Peer, µs a document | Ours | Ratio, peer ÷ ours |\n|---|---|---|---|---|"
    )
    with threadpool_limits(1):
        for part in (every_scoring, training, databases, large_vocabulary):
            if not sys.argv[1:] or part.__name__ in sys.argv:
                part()
