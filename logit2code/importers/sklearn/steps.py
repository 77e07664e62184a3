"""The registry of transformers, and those that only route columns."""

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.operations import affine, at, kind
from logit2code.importers.pipeline_columns import Flat, Labelled, PipelineColumn
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.sklearn import encoders, numeric, optbinning, own_code, tabulated, text

Columns = Sequence[PipelineColumn]
Translator = Callable[[PipelineTrace, Any, Columns], Columns]

PIPELINES = ("sklearn.Pipeline", "imblearn.Pipeline")
_SELECTORS = (
    "GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe SelectKBest "
    "SelectPercentile SequentialFeatureSelector VarianceThreshold"
)
_SVD = "n_components n_oversamples power_iteration_normalizer random_state tol"
_COUNTS = (
    "binary decode_error dtype encoding lowercase max_df max_features min_df ngram_range "
    "stop_words vocabulary"
)
_TFIDF = "norm smooth_idf sublinear_tf use_idf"
_RARE = "categories dtype handle_unknown max_categories min_frequency"

# Each step's translator, and the options that it honours or that matter only in fitting. Any
# other option must be at its default. With None, every option is allowed.
STEPS: dict[str, tuple[Translator, str | None]] = {
    "sklearn.Binarizer": (encoders.binarizer, "threshold"),
    "sklearn.CountVectorizer": (text.vectorizer, _COUNTS),
    "sklearn.DictVectorizer": (encoders.vectorizer, "dtype separator sort sparse"),
    "sklearn.FunctionTransformer": (
        own_code.function,
        "accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func kw_args "
        "validate",
    ),
    "sklearn.IncrementalPCA": (numeric.pca, "batch_size n_components whiten"),
    "sklearn.KBinsDiscretizer": (
        encoders.discretizer,
        "dtype encode n_bins quantile_method random_state strategy subsample",
    ),
    "sklearn.LabelEncoder": (encoders.label, None),
    "sklearn.MaxAbsScaler": (numeric.max_abs, "clip"),
    "sklearn.MinMaxScaler": (numeric.min_max, "clip feature_range"),
    "sklearn.MissingIndicator": (
        encoders.indicator,
        "error_on_new features missing_values sparse",
    ),
    "sklearn.Normalizer": (text.normalizer, "norm"),
    "sklearn.OneHotEncoder": (
        encoders.one_hot,
        f"{_RARE} drop feature_name_combiner sparse_output",
    ),
    "sklearn.OrdinalEncoder": (encoders.ordinal, f"{_RARE} encoded_missing_value unknown_value"),
    "sklearn.PCA": (numeric.pca, f"{_SVD} iterated_power svd_solver whiten"),
    "sklearn.PolynomialFeatures": (
        numeric.polynomial,
        "degree include_bias interaction_only order",
    ),
    "sklearn.PowerTransformer": (numeric.power, "method standardize"),
    "sklearn.QuantileTransformer": (
        numeric.quantiles,
        "n_quantiles output_distribution random_state subsample",
    ),
    "sklearn.RobustScaler": (
        numeric.robust,
        "quantile_range unit_variance with_centering with_scaling",
    ),
    "sklearn.SimpleImputer": (
        encoders.imputer,
        "add_indicator fill_value keep_empty_features missing_values strategy",
    ),
    "sklearn.SplineTransformer": (
        numeric.spline,
        "degree extrapolation handle_missing include_bias knots n_knots order sparse_output",
    ),
    "sklearn.StandardScaler": (numeric.standard, "with_mean with_std"),
    "sklearn.TargetEncoder": (
        encoders.target,
        "categories cv random_state shuffle smooth target_type",
    ),
    "sklearn.TfidfTransformer": (text.tfidf, _TFIDF),
    "sklearn.TfidfVectorizer": (text.vectorizer, f"{_COUNTS} {_TFIDF}"),
    "sklearn.TruncatedSVD": (numeric.svd, f"{_SVD} algorithm n_iter"),
    "optbinning.BinningProcess": (optbinning.binning_process, None),
    **{f"sklearn.{name}": (numeric.selector, None) for name in _SELECTORS.split()},
}


def transform(trace: PipelineTrace, step: Any, columns: Columns, path: str) -> Columns:
    """The columns that a fitted transformer puts out. `path` is its place, as in `set_params`."""
    if is_skipped(step):
        return columns
    with at(place(step, path)):
        name = kind(step)
        if name == "sklearn.FrozenEstimator":
            return transform(trace, step.estimator, columns, path)
        if name in PIPELINES:
            for label, inner in step.steps:
                columns = transform(trace, inner, columns, within(path, label))
            return columns
        if name == "sklearn.FeatureUnion":
            branches = [(label, inner, columns) for label, inner in step.transformer_list]
            return _side_by_side(trace, step, branches, path)
        if name == "sklearn.ColumnTransformer":
            columns = as_fitted(step, columns)
            check_fitted(step, columns)
            branches = [
                (label, inner, _chosen(columns, step._transformer_to_input_indices[label], key))
                for label, inner, key in step.transformers_
            ]
            return _side_by_side(trace, step, branches, path)
        check_supported(step)
        if tabulated.is_encoder(step):
            check_fitted(step, columns)
            return tabulated.encoder(trace, step, as_fitted(step, columns))
        if name not in STEPS:
            results = own_code.transformer(
                trace,
                step,
                columns,
                lambda held, label, given: transform(trace, held, given, within(path, label)),
            )
            return _as_output(step, results)
        translate, options = STEPS[name]
        check_fitted(step, columns)
        if options is not None:
            _check_options(step, {"copy", *options.split()})
        trace.allow_dtype(getattr(step, "dtype", None))
        results = translate(trace, step, columns)
        keeps_labels = translate in (own_code.function, encoders.label)
        return _as_output(step, results if keeps_labels else list(results))


def check_supported(step: Any) -> None:
    """scikit-learn's own steps and their subclasses must be listed. Any other's code is traced."""
    known = [*STEPS, *PIPELINES, "sklearn.ColumnTransformer", "sklearn.FeatureUnion"]
    lineage = [f"{c.__module__.partition('.')[0]}.{c.__name__}" for c in type(step).__mro__]
    related = lineage[0].startswith("sklearn.") or set(lineage) & set(known)
    if lineage[0] in ("sklearn.HashingVectorizer", "sklearn.FeatureHasher"):
        raise UnsupportedError("hashing is not supported; use a vectorizer with a vocabulary")
    if lineage[0] not in known and (related or not hasattr(step, "transform")):
        raise unknown(step, known, "compute it before the pipeline")


def as_fitted(step: Any, columns: Columns) -> Columns:
    """A data frame's columns in the order that the step was fitted on."""
    names = list(getattr(step, "feature_names_in_", ()))
    if not isinstance(columns, Labelled) or not names or not set(names) <= set(columns.names):
        return columns
    by_name = dict(zip(columns.names, columns, strict=True))
    return Labelled([by_name[name] for name in names], names)


def _chosen(columns: Columns, places: list[int], key: Any) -> Columns:
    chosen = [columns[index] for index in places]
    names = [columns.names[index] for index in places] if isinstance(columns, Labelled) else []
    if isinstance(key, str | int):
        return Flat(chosen, names)
    return Labelled(chosen, names) if names else chosen


def _gives_frames(step: Any) -> bool:
    usual = sys.modules["sklearn"].get_config()["transform_output"]
    return bool(getattr(step, "_sklearn_output_config", {}).get("transform", usual) != "default")


def _as_output(step: Any, results: Columns) -> Columns:
    """The results under their names, if `set_output` makes the step give a data frame."""
    if isinstance(results, Labelled) or not _gives_frames(step):
        return results
    try:
        return Labelled(results, step.get_feature_names_out())
    except AttributeError:
        return results


def _side_by_side(
    trace: PipelineTrace, step: Any, branches: list[tuple[str, Any, Columns]], path: str
) -> Columns:
    joined: list[PipelineColumn] = []
    names: list[str] = []
    for label, inner, columns in branches:
        if columns and not (isinstance(inner, str) and inner == "drop"):
            results = transform(trace, inner, columns, within(path, label))
            weight = (step.transformer_weights or {}).get(label)
            joined += [c if weight is None else affine(trace, c, float(weight)) for c in results]
            prefix = f"{label}__" if getattr(step, "verbose_feature_names_out", True) else ""
            names += [f"{prefix}{name}" for name in getattr(results, "names", ())]
    output = _as_output(step, joined)
    # A function without `feature_names_out` leaves the step unable to tell its own names.
    if not isinstance(output, Labelled) and _gives_frames(step) and len(names) == len(joined):
        return Labelled(joined, names)
    return output


def is_skipped(step: Any) -> bool:
    """Whether a step does nothing when scoring. A pipeline runs resamplers only to fit."""
    resampler = kind(step) not in PIPELINES and hasattr(step, "fit_resample")
    return step is None or (isinstance(step, str) and step == "passthrough") or resampler


def place(step: Any, path: str) -> str:
    return f"the step {path!r} ({kind(step)})" if path else kind(step)


def within(path: str, label: str) -> str:
    return f"{path}__{label}" if path else label


def unknown(step: Any, known: Sequence[str], instead: str) -> UnsupportedError:
    for base in type(step).__mro__[1:]:
        if f"{base.__module__.partition('.')[0]}.{base.__name__}" in known:
            return UnsupportedError(
                f"it is a subclass of {base.__name__} and may behave otherwise; use "
                f"{base.__name__} itself"
            )
    return UnsupportedError(f"it is not supported; {instead}, or use one in docs/importing.md")


def check_fitted(step: Any, columns: Sequence[PipelineColumn]) -> None:
    if kind(step) in ("sklearn.FunctionTransformer", "sklearn.Binarizer", "sklearn.Normalizer"):
        return
    if not any(name.endswith("_") for name in vars(step)) and not getattr(step, "_is_fitted", 0):
        raise UnsupportedError("it is not fitted; call fit first")
    if kind(step).startswith("sklearn.") and np.any(
        getattr(step, "n_features_in_", len(columns)) != len(columns)
    ):
        raise UnsupportedError(
            f"it was fitted on {step.n_features_in_} columns and is given {len(columns)}; fit "
            "the pipeline again"
        )


def _check_options(step: Any, known: set[str]) -> None:
    for name, parameter in inspect.signature(type(step)).parameters.items():
        value = getattr(step, name, parameter.default)
        if name not in known and repr(value) != repr(parameter.default):
            raise UnsupportedError(
                f"the option {name}={value!r:.40} is not supported; leave it at its default"
            )
