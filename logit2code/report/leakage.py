"""Finding an input that predicts the target so well that it may have leaked from it."""

import numpy as np

from logit2code.model import metrics
from logit2code.model.columns import Codes
from logit2code.model.frames import Table
from logit2code.model.inputs import Input
from logit2code.model.stability import binned, quantile_edges


def lone_auc(spec: Input, table: Table, labels: Codes, classes: int) -> float:
    """The AUC of this input alone, by its order or by the event rates of its groups.

    Each half of the rows is scored with the other half's rates, so that tiny groups gain nothing.
    """
    if spec.is_document:
        return 0.5  # its words are meant to tell the classes apart
    known = np.flatnonzero(labels < classes)
    labels, best = labels[known], 0.0
    if spec.is_category:
        codes = table.slots(spec)[known]
    else:
        values = table.numbers(spec.name)[known]
        codes = binned(values, quantile_edges(values, 20))
        if classes == 2 and np.isfinite(values).all():
            best = 0.5 + abs(metrics.auc(labels, values) - 0.5)
    halves = np.empty(len(labels), np.intp)
    halves[np.argsort(codes * classes + labels, kind="stable")] = np.arange(len(labels)) % 2
    counts = np.full((2, codes.max() + 1, classes), 1e-3)
    np.add.at(counts, (halves, codes, labels), 1.0)
    rates = (counts / counts.sum(axis=2, keepdims=True))[1 - halves, codes]
    return max(best, metrics.auc(labels, rates))
