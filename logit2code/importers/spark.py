"""Fitted Spark ML pipelines that end in a logistic regression."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.check_against_original import Answers, Columns, Original, check
from logit2code.importers.imported_model import Outcome, assemble
from logit2code.importers.operations import at, kind
from logit2code.importers.pipeline_columns import PipelineColumn, is_blank
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.importers.spark_stages import SOME_NUMBER, STAGES, Frame, column_pairs, decimals
from logit2code.model.core import Model
from logit2code.model.frames import Table
from logit2code.model.inputs import Label
from logit2code.model.terms import fold

SAMPLE_ROWS = 10_000  # of a Spark data frame, which may not fit on this machine
_LOGISTIC = "pyspark.LogisticRegressionModel"
_NUMPY_TYPES = {"b": "boolean", "i": "bigint", "u": "bigint", "f": "double"}
_ROW = "logit2code_row"


def from_spark(model: Any, data: Any = None) -> Model:
    """Import a Spark ML model, and check the `Model` against it in the active session.

    Args:
        model: A PipelineModel, a tuning model around one, or a LogisticRegressionModel.
        data: Sample rows, as a Spark data frame or any other table.
    """
    stages = _stages(model)
    final = next((i for i, stage in enumerate(stages) if kind(stage) == _LOGISTIC), None)
    with at(type(model).__name__):
        if final is None:
            raise UnsupportedError(
                "it holds no fitted LogisticRegressionModel; pass what fit() returns for one"
            )
    regression = stages[final]
    types = _column_types(regression, data)
    trace = PipelineTrace([])
    frames: list[Frame] = []

    def translate(_: list[PipelineColumn]) -> Outcome:
        frames.append(frame := Frame(trace, types))
        classes = None
        for index, stage in enumerate(stages):
            with at(f"stage {index} ({type(stage).__name__})"):
                if index < final:
                    classes = _run(frame, stage, regression.getLabelCol()) or classes
                elif index == final:
                    outcome = _outcome(frame, regression, classes)
                elif kind(stage) != "pyspark.IndexToString":
                    raise UnsupportedError("it follows the regression; leave it out")
        return outcome

    outcome = trace.follow(translate)
    frame = frames[-1]
    if data is not None:
        trace.table = _sample(data, frame)
    imported = assemble(trace, outcome)

    def ask(columns: Columns) -> Answers:
        return _answers(stages[: final + 1], frame, columns, outcome.classes)

    digits = {n: d for n, cast in frame.casts.items() if (d := decimals(cast)) is not None}
    if "float" in frame.casts.values():
        trace.allow_dtype(np.float32)
    return check(imported, trace, Original(ask, refusals=2, decimals=digits))


def _stages(model: Any) -> list[Any]:
    if kind(model) in ("pyspark.CrossValidatorModel", "pyspark.TrainValidationSplitModel"):
        return _stages(model.bestModel)
    if kind(model) == "pyspark.PipelineModel":
        return [stage for inner in model.stages for stage in _stages(inner)]
    return [model]


def _is_spark_frame(data: Any) -> bool:
    return kind(data) == "pyspark.DataFrame"


def _column_types(regression: Any, data: Any) -> dict[str, str]:
    """Spark's name for the type of each column, where the data or the fit's summary tells."""
    if _is_spark_frame(data):
        return dict(data.dtypes)
    if regression.hasSummary:
        return dict(regression.summary.predictions.dtypes)
    table = Table({} if data is None else data)
    return {name: _spark_type(table.typed(name)) for name in table.names}


def _spark_type(column: Any) -> str:
    if not isinstance(column, np.ndarray):
        return "string"
    # pandas holds integers as floats if some are missing.
    if column.dtype.kind == "f" and not np.nan_to_num(column % 1).any():
        return SOME_NUMBER
    return _NUMPY_TYPES[column.dtype.kind]


def _run(frame: Frame, stage: Any, label_column: str) -> tuple[Label, ...] | None:
    """Add a stage's outputs to the frame. Gives the classes, if the stage indexes the label."""
    if kind(stage) not in STAGES:
        raise UnsupportedError(
            "it is not supported; compute it before the pipeline, or use one in docs/importing.md"
        )
    if kind(stage) != "pyspark.StringIndexerModel":
        STAGES[kind(stage)](frame, stage)
        return None
    STAGES[kind(stage)](frame, stage, label_column)
    for (source, output), texts in zip(column_pairs(stage), stage.labelsArray, strict=True):
        if output == label_column:
            typed = frame.types.get(source, "string") != "string"
            return tuple(frame.levels(source, texts) if typed else texts)
    return None


def _outcome(frame: Frame, regression: Any, classes: tuple[Label, ...] | None) -> Outcome:
    columns = frame.vector(regression.getFeaturesCol(), regression.numFeatures)
    linears = [frame.trace.linear(column) for column in columns]
    rows = zip(regression.coefficientMatrix.toArray(), regression.interceptVector, strict=True)
    logits = [fold(linears, weights, intercept) for weights, intercept in rows]
    count = regression.numClasses
    classes = classes or tuple(range(count))
    if len(classes) != count:
        raise UnsupportedError(
            f"it has {count} classes for {len(classes)} labels; index the label with "
            "handleInvalid='error'"
        )
    thresholds = regression.getThresholds() if regression.isSet("thresholds") else None
    if count > 2:
        if thresholds and len(set(thresholds)) > 1:
            raise UnsupportedError("it has thresholds for more than two classes; clear them")
        return Outcome(classes, tuple(logits), "softmax")
    if len(logits) == 1:
        return Outcome(classes, (logits[0],), threshold=regression.getThreshold())
    # The multinomial family heeds `thresholds`, but not `threshold`.
    threshold = regression.getThreshold() if thresholds else 0.5
    return Outcome(classes, (logits[1] - logits[0],), threshold=threshold)


def _sample(data: Any, frame: Frame) -> Table:
    if not _is_spark_frame(data):
        return Table(data)
    elements = {name for names in frame.raw_vectors.values() for name in names}
    wanted = [n for n in (*frame.trace.names, *frame.raw_vectors) if n not in elements]
    present = [name for name in wanted if name in data.columns]
    rows = data.select(*map(_quoted, present)).limit(SAMPLE_ROWS).collect()
    columns = {name: [row[index] for row in rows] for index, name in enumerate(present)}
    for vector, names in frame.raw_vectors.items():
        if vector in columns:
            matrix = np.array([value.toArray() for value in columns.pop(vector)])
            columns |= dict(zip(names, matrix.reshape(-1, len(names)).T.tolist(), strict=True))
    return Table(columns)


def _answers(
    stages: Sequence[Any], frame: Frame, columns: Columns, classes: Sequence[Label]
) -> Answers:
    from pyspark.ml.linalg import Vectors, VectorUDT
    from pyspark.sql import SparkSession, types

    count = len(next(iter(columns.values())))
    trace = frame.trace
    fields = [types.StructField(_ROW, types.LongType())]
    cells: list[list[Any]] = [list(range(count))]
    every = {
        name: columns[name].tolist()
        if name in columns
        else [next(iter(trace.levels.get(name, [1.0])))] * count
        for name in trace.names
    }
    for vector, names in frame.raw_vectors.items():
        fields.append(types.StructField(vector, VectorUDT()))
        cells.append([Vectors.dense(row) for row in zip(*map(every.pop, names), strict=True)])
    for name, values in every.items():
        is_text = isinstance(next(iter(trace.levels.get(name, ())), None), str)
        plain, blank = str if is_text else float, math.nan if name in frame.nan_only else None
        fields.append(
            types.StructField(name, types.StringType() if is_text else types.DoubleType())
        )
        cells.append([blank if is_blank(value) else plain(value) for value in values])
    session = SparkSession.active()
    scored = session.createDataFrame(list(zip(*cells, strict=True)), types.StructType(fields))
    for name in frame.casts.keys() & every.keys():
        scored = scored.withColumn(name, scored[_quoted(name)].cast(frame.casts[name]))
    for stage in stages:
        scored = stage.transform(scored)
    outputs = stages[-1].getProbabilityCol(), stages[-1].getPredictionCol()
    probabilities = np.full((count, len(classes)), np.nan)
    chosen: list[Any] = [None] * count
    for place, probability, prediction in scored.select(_ROW, *outputs).collect():
        probabilities[place], chosen[place] = probability.toArray(), classes[int(prediction)]
    return probabilities, chosen


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
