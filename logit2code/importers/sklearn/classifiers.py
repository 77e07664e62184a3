"""scikit-learn's classifiers, and the wrappers around them."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.equation import labels
from logit2code.importers.imported_model import Outcome, describe
from logit2code.importers.operations import at, choose, kind
from logit2code.importers.pipeline_columns import PipelineColumn
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.sklearn import steps
from logit2code.importers.sklearn.encoders import record_keys
from logit2code.importers.sklearn.glum import GLUM_MODELS, glum_names, glum_outcome
from logit2code.importers.sklearn.optbinning import binning_process
from logit2code.importers.sklearn.text import VECTORIZERS
from logit2code.model import build
from logit2code.model.centring import settle
from logit2code.model.links import Floats, Link, sigmoid
from logit2code.model.terms import Bins, Linear, fold

Columns = Sequence[PipelineColumn]

_LARGEST_LOGIT = -math.log(sys.float_info.epsilon)
_NEGLIGIBLE = 1e-10
_LOGISTIC = (
    "sklearn.LogisticRegression",
    "sklearn.LogisticRegressionCV",
    "sklearn.SGDClassifier",
    "sklearn.LinearDiscriminantAnalysis",
)
# These have a linear score but no probability, until they are calibrated.
_MARGINS = ("sklearn.LinearSVC", "sklearn.RidgeClassifier", "sklearn.RidgeClassifierCV")
_SEARCHES = tuple(
    f"sklearn.{name}SearchCV" for name in ("Grid", "Randomized", "HalvingGrid", "HalvingRandom")
)
_THRESHOLDS = ("sklearn.FixedThresholdClassifier", "sklearn.TunedThresholdClassifierCV")
_KNOWN = (
    *_LOGISTIC, *_SEARCHES, *_THRESHOLDS, *steps.PIPELINES, *GLUM_MODELS,
    "sklearn.CalibratedClassifierCV", "sklearn.FrozenEstimator", "sklearn.OneVsRestClassifier",
    "sklearn.BaggingClassifier", "sklearn.VotingClassifier", "optbinning.Scorecard",
)  # fmt: skip


def check_kinds(estimator: Any, path: str = "") -> None:
    """Refuse a step that is not supported, before anything is asked of the data."""
    with at(steps.place(estimator, path)):
        if kind(estimator) not in _KNOWN:
            raise _unknown(estimator)
    if kind(estimator) in steps.PIPELINES:
        *transformers, (last, final) = estimator.steps
        for label, step in transformers:
            _check_transformer(step, steps.within(path, label))
        check_kinds(final, steps.within(path, last))
    elif hasattr(estimator, "best_estimator_"):
        check_kinds(estimator.best_estimator_, steps.within(path, "estimator"))


def _check_transformer(step: Any, path: str) -> None:
    if isinstance(step, str) or steps.is_skipped(step) or kind(step) == "sklearn.FrozenEstimator":
        return
    with at(steps.place(step, path)):
        steps.check_supported(step)
    for members in ("steps", "transformer_list", "transformers_"):
        for label, inner, *_ in getattr(step, members, ()) if "learn." in kind(step) else ():
            _check_transformer(inner, steps.within(path, label))


def first_step(step: Any) -> Any:
    """The step or classifier that is given the data itself."""
    name = kind(step)
    if name in steps.PIPELINES or name == "sklearn.FeatureUnion":
        members = step.steps if name in steps.PIPELINES else step.transformer_list
        active = (s for _, s in members if not steps.is_skipped(s) and not isinstance(s, str))
        return first_step(next(active, None))
    if name in ("sklearn.FrozenEstimator", *_THRESHOLDS):
        return first_step(getattr(step, "estimator_", step.estimator))
    if hasattr(step, "calibrated_classifiers_") and not hasattr(step, "n_features_in_"):
        return first_step(step.calibrated_classifiers_[0].estimator)
    if name == "sklearn.OneVsRestClassifier" and not hasattr(step, "n_features_in_"):
        return first_step(getattr(step, "estimators_", [step.estimator])[0])
    if name == "sklearn.VotingClassifier" and hasattr(step, "estimators_"):
        return first_step(step.estimators_[0])
    return first_step(_best(step)) if name in _SEARCHES and hasattr(step, "cv_results_") else step


def input_names(step: Any) -> tuple[list[str] | None, int] | None:
    """The names of the columns that a step was fitted on, if they had any, and their number."""
    name, names = kind(step), None
    if name == "optbinning.Scorecard" and step.binning_process_ is not None:
        names = list(step.binning_process_.variable_names)
    elif name == "optbinning.BinningProcess" and step._is_fitted:
        names = list(step.variable_names)
    elif name in GLUM_MODELS and hasattr(step, "coef_"):
        names = glum_names(step)
    elif name == "sklearn.DictVectorizer" and hasattr(step, "feature_names_"):
        names = list(record_keys(step))
    elif name in VECTORIZERS and hasattr(step, "vocabulary_"):
        return None, 1
    elif hasattr(step, "feature_names_in_"):
        names = list(step.feature_names_in_)
    if names:
        return [str(column) for column in names], len(names)
    if hasattr(step, "n_features_in_"):
        return None, int(step.n_features_in_)
    # Coefficients that were set by hand.
    return (
        (None, np.shape(step.coef_)[-1]) if name in _LOGISTIC and hasattr(step, "coef_") else None
    )


def classify(
    trace: PipelineTrace, estimator: Any, columns: Columns, path: str, calibrated: bool = False
) -> Outcome:
    """What a classifier computes. If it is to be `calibrated`, any linear score will do."""

    def inner(wrapped: Any, given: Columns = columns, label: str = "estimator") -> Outcome:
        return classify(trace, wrapped, given, steps.within(path, label), calibrated)

    with at(steps.place(estimator, path)):
        name = kind(estimator)
        if name not in _KNOWN and not (calibrated and name in _MARGINS):
            raise _unknown(estimator)
        if name in steps.PIPELINES:
            *transformers, (last, final) = estimator.steps
            for label, step in transformers:
                columns = steps.transform(trace, step, columns, steps.within(path, label))
            return inner(final, columns, last)
        if name == "sklearn.FrozenEstimator":
            return inner(estimator.estimator)
        if name in _THRESHOLDS:
            return _thresholded(
                estimator, inner(getattr(estimator, "estimator_", estimator.estimator))
            )
        steps.check_fitted(estimator, columns)
        if name in _SEARCHES:
            return inner(_best(estimator))
        if name in GLUM_MODELS:
            return glum_outcome(trace, estimator, columns)
        if name == "optbinning.Scorecard":
            return inner(estimator.estimator_, _scorecard_columns(trace, estimator, columns))
        if name == "sklearn.OneVsRestClassifier":
            if estimator.multilabel_:
                raise UnsupportedError("it has several labels a row; import each of estimators_")
            return _one_vs_rest(estimator, [inner(each) for each in estimator.estimators_])
        if name == "sklearn.CalibratedClassifierCV":
            return _calibrated(trace, estimator, columns, path)
        if name == "sklearn.BaggingClassifier":
            bags = zip(estimator.estimators_, estimator.estimators_features_, strict=True)
            members = [inner(each, [columns[i] for i in places]) for each, places in bags]
            return _averaged(trace, estimator, members, None)
        if name == "sklearn.VotingClassifier":
            choose(estimator, "voting", {"soft": None})
            voters = [
                (n, each) for n, each in estimator.named_estimators_.items() if each != "drop"
            ]
            members = [inner(each, columns, label) for label, each in voters]
            return _averaged(trace, estimator, members, estimator._weights_not_none)
        if name == "sklearn.SGDClassifier" and not calibrated:
            choose(estimator, "loss", {"log_loss": None})
        return _linear_model(trace, estimator, columns)


def _unknown(estimator: Any) -> UnsupportedError:
    return steps.unknown(estimator, _KNOWN, "end the pipeline with a LogisticRegression")


def _best(search: Any) -> Any:
    if not hasattr(search, "best_estimator_"):
        raise UnsupportedError("the search kept no best estimator; fit it with refit=True")
    return search.best_estimator_


def _linear_model(trace: PipelineTrace, model: Any, columns: Columns) -> Outcome:
    weights = np.atleast_2d(
        model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    )
    trace.allow_dtype(weights.dtype)
    if not hasattr(model, "classes_") or not hasattr(model, "intercept_"):
        raise UnsupportedError("it has coef_ but no classes_ or no intercept_; set all three")
    if weights.shape[1] != len(columns):
        raise UnsupportedError(
            f"it has {weights.shape[1]} coefficients for {len(columns)} columns; fit it again"
        )
    linears = [trace.linear(column) for column in columns]
    intercepts = np.broadcast_to(model.intercept_, len(weights))
    logits = [fold(linears, row, b) for row, b in zip(weights.tolist(), intercepts, strict=True)]
    classes = labels(model.classes_, "classes")
    # Releases that still have `multi_class` let it, or the solver, choose the link.
    scheme = getattr(model, "multi_class", "auto")
    if len(logits) == 1:
        return Outcome(classes, (logits[0] * 2.0 if scheme == "multinomial" else logits[0],))
    separate = kind(model) == "sklearn.SGDClassifier" or scheme == "ovr"
    liblinear = scheme != "multinomial" and getattr(model, "solver", None) == "liblinear"
    return Outcome(classes, tuple(logits), "ovr" if separate or liblinear else "softmax")


def _one_vs_rest(model: Any, outcomes: Sequence[Outcome]) -> Outcome:
    classes, logits = labels(model.classes_, "classes"), tuple(o.logits[0] for o in outcomes)
    if len(outcomes) == 1:
        return Outcome(classes, logits, outcomes[0].link)
    if any(outcome.link != "sigmoid" for outcome in outcomes):
        raise UnsupportedError("it has calibrated ensembles for several classes; use plain models")
    return Outcome(classes, logits, "ovr")


def _averaged(trace: PipelineTrace, model: Any, members: list[Outcome], weights: Any) -> Outcome:
    """The weighted mean of the members' probabilities."""
    if len(model.classes_) != 2:
        raise UnsupportedError("it averages more than two classes; import one of estimators_")
    chances = [
        logit if member.link == "identity" else build.apply("sigmoid", _settled(trace, logit))
        for member in members
        for logit in member.logits
    ]
    shares = np.ones(len(members)) if weights is None else np.array(weights, float)
    mean = fold(chances, shares / shares.sum())
    return Outcome(labels(model.classes_, "classes"), (mean,), "identity")


def _thresholded(wrapper: Any, outcome: Outcome) -> Outcome:
    """The wrapper picks its `pos_label` where that class's score is at or above the threshold."""
    if len(outcome.classes) != 2:
        raise UnsupportedError("a threshold needs two classes; import the estimator inside it")
    if kind(wrapper) == "sklearn.FixedThresholdClassifier":
        threshold, positive = wrapper.threshold, wrapper.pos_label
    else:
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    meanings = {"auto": False, "predict_proba": False, "decision_function": True}
    on_logit = choose(wrapper, "response_method", meanings)
    if isinstance(threshold, str):
        threshold = 0.5
    elif on_logit:
        threshold = sigmoid(np.array(float(threshold)))
    last = positive is None or bool(positive == outcome.classes[1])
    threshold = float(threshold) if last else 1.0 - float(threshold)
    if not (0 < threshold < 1 or (outcome.link == "identity" and threshold in (0, 1))):
        raise UnsupportedError("its threshold gives every row the same class; tune it again")
    return replace(outcome, threshold=threshold, positive_on_tie=last)


def _calibrated(trace: PipelineTrace, model: Any, columns: Columns, path: str) -> Outcome:
    """The mean of each member's calibrated probability."""
    if len(model.classes_) != 2:
        raise UnsupportedError(
            "it calibrates more than two classes; import the estimator inside it"
        )
    method = choose(
        model, "method", {name: name for name in ("sigmoid", "isotonic", "temperature")}
    )
    link: Link = "identity" if method == "isotonic" else "sigmoid"
    members = []
    for member in model.calibrated_classifiers_:
        base = classify(trace, member.estimator, columns, steps.within(path, "estimator"), True)
        if not hasattr(member.estimator, "decision_function"):
            raise UnsupportedError("its estimator has no decision_function; calibrate only once")
        [score], [calibrator] = base.logits, member.calibrators
        by_probability = _calibrates_probabilities(member.estimator)
        if by_probability and getattr(member.estimator, "loss", None) == "modified_huber":
            raise UnsupportedError("it calibrates a modified Huber probability; use another loss")
        if method == "isotonic":
            members.append(_isotonic(trace, _settled(trace, score), calibrator, by_probability))
            continue
        if method == "sigmoid":
            slope, offset = -float(calibrator.a_), -float(calibrator.b_)
        else:
            slope, offset = float(calibrator.beta_) * (1.0 if by_probability else 2.0), 0.0
        if by_probability:
            score = _recovered(trace, score, math.exp(abs(offset) - abs(slope) * _LARGEST_LOGIT))
        members.append(score * slope + offset)
    classes = labels(model.classes_, "classes")
    if len(members) == 1:
        return Outcome(classes, (members[0],), link)
    if link == "sigmoid":
        members = [build.apply("sigmoid", _settled(trace, logit)) for logit in members]
    return Outcome(classes, (fold(members, [1 / len(members)] * len(members)),), "identity")


def _calibrates_probabilities(estimator: Any) -> bool:
    """From 1.10, scikit-learn calibrates `predict_proba` where there is one."""
    major, minor = re.findall(r"\d+", sys.modules["sklearn"].__version__)[:2]
    return (int(major), int(minor)) >= (1, 10) and hasattr(estimator, "predict_proba")


def _recovered(trace: PipelineTrace, logit: Linear, effect: float) -> Linear:
    """The logit as it comes back from a probability that was clipped at an epsilon.

    `effect` is the most that this can change the result. Leaving it out keeps the model linear.
    """
    trace.allow_noise(effect)
    if effect < _NEGLIGIBLE:
        return logit
    return build.clip(_settled(trace, logit), -_LARGEST_LOGIT, _LARGEST_LOGIT)


def _settled(trace: PipelineTrace, logit: Linear) -> Linear:
    return settle(logit, [describe(trace, name) for name in logit.names])


def _isotonic(trace: PipelineTrace, score: Linear, calibrator: Any, by_probability: bool) -> Linear:
    trace.allow_dtype(calibrator.X_thresholds_.dtype)
    xs, ys = calibrator.X_thresholds_.astype(float), calibrator.y_thresholds_.astype(float)
    if not by_probability:
        return _through(score, xs, ys)
    # Thresholds crowd towards 1, where a probability has few digits left. So the upper half is a
    # curve in 1 - p, which has them all, though the original itself loses them.
    trace.allow_noise(4 * sys.float_info.epsilon * np.max(np.diff(ys) / np.diff(xs), initial=0))
    middle, low, high = float(np.interp(0.5, xs, ys)), xs < 0.5, xs > 0.5
    lower = _through(build.apply("sigmoid", score), np.r_[xs[low], 0.5], np.r_[ys[low], middle])
    rises = np.r_[ys[high][::-1] - middle, 0.0]
    return lower + _through(build.apply("sigmoid", -score), np.r_[1 - xs[high][::-1], 0.5], rises)


def _through(argument: Linear, xs: Floats, ys: Floats) -> Linear:
    """Straight lines between the points, and level beyond them."""
    bins = Bins(argument, tuple(xs.tolist()))
    lines = [
        [ys[index] + slope * (bins.origin(index + 1) - xs[index]), slope]
        for index, slope in enumerate(np.diff(ys) / np.diff(xs))
    ]
    return build.piecewise(argument, bins.edges, [[ys[0]], *lines, [ys[-1]]])


def _scorecard_columns(trace: PipelineTrace, card: Any, columns: Columns) -> Columns:
    metrics = {"metric_special": card._metric_special, "metric_missing": card._metric_missing}
    return binning_process(trace, card.binning_process_, columns, **metrics)
