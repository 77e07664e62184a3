"""Checking an import against the original's own answers, on test rows and the user's data."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import UnsupportedError
from logit2code.importers.branch_rows import branch_rows
from logit2code.importers.pipeline_trace import PipelineTrace
from logit2code.model.check_rows import HUGE, NOT_A_NUMBER, check_rows
from logit2code.model.core import Model
from logit2code.model.evaluate import Evaluator, Mask
from logit2code.model.frames import Table
from logit2code.model.functions import domains
from logit2code.model.inputs import Input
from logit2code.model.links import Floats
from logit2code.model.scoring import accepted
from logit2code.model.stability import with_baseline
from logit2code.phrases import counted

Places: TypeAlias = NDArray[np.intp]
# Rows x classes with NaN for no answer, and each row's label if the original decides.
Answers: TypeAlias = tuple[Floats, Sequence[Any] | None]
Columns: TypeAlias = dict[str, NDArray[Any]]

# Test rows lie this near a bin edge. Any nearer, and rounding in a logarithm would choose the bin.
_RESOLUTION = 1e-12
# Test rows never hold these, because the scoring contract says what they give, not the original.
_LEFT_OUT = frozenset({NOT_A_NUMBER, math.nan, math.inf, -math.inf, HUGE, -HUGE, 99999999.0})
_UNDERFLOW = -700.0
_REFUSED_CELLS = 1_000  # limits the unscored rows that are tried, as wide rows are slow to ask
_ROWS_VARIED, _MOST_VARIED = 8, 50
_INPUTS_SHOWN = 6
_TEST_ROW = "a test row"


@dataclass(frozen=True)
class Original:
    """How to get the foreign model's answers."""

    ask: Callable[[Columns], Answers]  # about columns of the model's inputs
    ask_data: Callable[[Places], Answers] | None = None  # about rows of the data, as it was given
    refusals: int = 8  # how many unscored rows to try, at one call each
    decimals: Mapping[str, int] = field(default_factory=dict)  # the most that an input can hold


def check(model: Model, trace: PipelineTrace, original: Original) -> Model:
    """The model, if it gives the original's probabilities and decisions."""
    compared = 0
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # the test rows are meant to be odd
        if trace.table is not None and trace.table.rows:
            data = _Trial(model, trace, trace.table, "row {} of the data")
            compared += data.run(original.ask_data or data.asking(original), original.refusals)
        rows = _test_rows(model, original.decimals)
        if trace.has_own_code:
            more, missed = branch_rows(model, _RESOLUTION)
            rows = {name: np.concatenate([rows[name], more[name]]) for name in rows}
            if missed:
                note = (
                    f"No test row was found for {counted(missed, 'combination')} of "
                    "conditions in the model's terms, which may never occur."
                )
                model = replace(model, notes=(*model.notes, note))
        made_up = _Trial(model, trace, Table(rows), _TEST_ROW)
        compared += made_up.run(made_up.asking(original), original.refusals)
        if trace.has_own_code:
            made_up.vary_the_rest(original)
    if not compared:
        raise UnsupportedError(
            "The import could not be checked, as no generated row gets a score; pass some "
            "real rows as `data`."
        )
    return with_baseline(model, trace.table) if trace.table and trace.table.rows else model


def rows_to_check(model: Model, trace: PipelineTrace) -> Columns:
    """The test rows, with a missing value as the original knows it."""
    return _Trial(model, trace, Table(_test_rows(model, {})), _TEST_ROW).columns()


def _test_rows(model: Model, decimals: Mapping[str, int]) -> Columns:
    rows = check_rows(model, resolution=_RESOLUTION, without=_LEFT_OUT)
    for name in decimals.keys() & rows.keys():
        rows[name] = [round(v, decimals[name]) if isinstance(v, float) else v for v in rows[name]]
    return {s.name: np.array(rows[s.name], float if s.is_number else object) for s in model.inputs}


class _Trial:
    def __init__(self, model: Model, trace: PipelineTrace, table: Table, where: str) -> None:
        self._model, self._trace, self._table, self._where = model, trace, table, where

    def asking(self, original: Original) -> Callable[[Places], Answers]:
        columns = self.columns()
        return lambda places: original.ask({n: column[places] for n, column in columns.items()})

    def columns(self) -> Columns:
        return {spec.name: self._spelled(spec) for spec in self._model.inputs}

    def _spelled(self, spec: Input) -> NDArray[Any]:
        """An input's column, with a missing value as the original knows it."""
        blank = self._trace.blanks.get(spec.name, math.nan)
        if spec.is_text or (spec.is_category and isinstance(spec.levels[0], bool)):
            coded = self._table.coded(spec.name)
            return np.array([blank if v is None else v for v in coded.values], object)[coded.codes]
        numbers = self._table.numbers(spec.name).astype(float)
        return numbers if isinstance(blank, float) else np.where(np.isnan(numbers), blank, numbers)

    def run(self, ask: Callable[[Places], Answers], refusals: int) -> int:
        """Raise at the first difference; else the number of rows whose scores were compared."""
        ours = self._model.predict_proba(self._table)
        unscored = np.isnan(ours[:, 0])
        comparable = ~unscored
        # Where every sigmoid underflows, the original divides 0 by 0. Only real rows fail for that.
        if self._model.link == "ovr" and self._where == _TEST_ROW:
            comparable &= self._model.decision_function(self._table).max(axis=1) > _UNDERFLOW
        if len(places := np.flatnonzero(comparable)):
            self._compare(places, ours[places], *self._answers(ask, places))
        refused = np.flatnonzero(unscored & ~self._barred_by_contract())
        tries = min(refusals, max(_REFUSED_CELLS // len(self._model.inputs), 2))
        for place in refused[:: max(math.ceil(len(refused) / tries), 1)]:
            try:
                theirs, _ = ask(np.array([place]))
            except Exception:  # each library refuses in its own way
                continue
            if theirs.size and np.isfinite(theirs).all():
                raise self._differs(place, f"gives {_text(theirs[0])}", "no score")
        return len(places)

    def vary_the_rest(self, original: Original) -> None:
        """Raise if a column that is no input moves the original's score, unseen by the trace."""
        ours = self._model.predict_proba(self._table)
        places = np.flatnonzero(np.isfinite(ours[:, 0]))[:_ROWS_VARIED]
        columns = {name: column[places] for name, column in self.columns().items()}
        for name in [name for name in self._trace.names if name not in columns][:_MOST_VARIED]:
            for value in (math.nan, "unseen", 0.0, -7.5):
                varied = np.full(len(places), value, object if isinstance(value, str) else float)
                try:
                    theirs, _ = original.ask(columns | {name: varied})
                except Exception:  # it need not accept such a value
                    continue
                if np.any(np.abs(theirs - ours[places]) > self._trace.tolerance):
                    raise UnsupportedError(
                        f"The original's score depends on {name!r} in a way that tracing did not "
                        "see, or on the other rows; look for a test of a value's type, or for a "
                        "step that looks across rows."
                    )

    def _answers(self, ask: Callable[[Places], Answers], places: Places) -> Answers:
        try:
            return ask(places)
        except Exception as error:
            if len(places) > 1:
                for half in np.array_split(places, 2):
                    self._answers(ask, half)
            reason = f"raises {type(error).__name__} ({str(error).splitlines()[:1]!s:.200})"
            raise self._differs(places[0], reason, "a score") from error

    def _compare(
        self, places: Places, ours: Floats, theirs: Floats, labels: Sequence[Any] | None
    ) -> None:
        model, tolerance = self._model, self._trace.tolerance
        if theirs.shape != ours.shape:
            raise self._differs(places[0], f"gives {theirs.shape[-1]} probabilities", "not as many")
        errors = np.nan_to_num(np.abs(ours - theirs).max(axis=1), nan=np.inf)
        if errors[worst := errors.argmax()] > tolerance:
            raise self._differs(places[worst], f"gives {_text(theirs[worst])}", _text(ours[worst]))
        if labels is None:
            return
        if model.is_binary:
            margins = np.abs(ours[:, 1] - model.threshold)
        else:
            margins = np.ptp(np.sort(ours, axis=1)[:, -2:], axis=1)
        chosen = model.predict(self._table)[places].astype(object)
        wrong = np.flatnonzero(
            (chosen != np.asarray(labels).astype(object)) & (margins > tolerance)
        )
        if len(wrong):
            first = wrong[0]
            raise self._differs(places[first], f"decides {labels[first]}", str(chosen[first]))

    def _barred_by_contract(self) -> Mask:
        """Rows that get no score whatever the original does, such as those outside a domain."""
        model = self._model
        columns = self._table.read(model.inputs)
        barred = np.zeros(self._table.rows, bool)
        for spec in model.inputs:
            column = columns[spec.name]
            if spec.is_document:
                barred |= ~accepted(spec, column)
            else:
                barred |= column == len(spec.codes) if spec.is_category else np.isinf(column)
        for name, slot in self._trace.unscored:
            if name in model.by_name and model.by_name[name].is_category:
                barred |= columns[name] == model.by_name[name].codes[slot]
            elif name in model.by_name:
                barred |= np.isnan(columns[name])
        evaluate = Evaluator(model.by_name, columns, self._table.rows)
        for condition in {*domains(model.logits), *self._trace.domains}:
            barred |= ~evaluate.holds(condition)
        return barred

    def _differs(self, place: int, theirs: str, ours: str) -> UnsupportedError:
        row = {}
        for spec in self._model.inputs:
            column = self._table.coded(spec.name)
            row[spec.name] = column.values[column.codes[place]]
        blanks_first = sorted(row, key=lambda name: row[name] is not None)
        shown = ", ".join(f"{name}={row[name]!r:.80}" for name in blanks_first[:_INPUTS_SHOWN])
        more = ", ..." if len(row) > _INPUTS_SHOWN else ""
        return UnsupportedError(
            f"The import differs from the original on {self._where.format(place)} ({shown}{more}): "
            f"the original {theirs} and the import gives {ours}; look for a step that was changed "
            "after fitting, or data of another type than it was fitted on."
        )


def _text(probabilities: Floats) -> str:
    return ", ".join(f"{value:.9g}" for value in probabilities[-len(probabilities) + 1 :][:5])


def two_classes(positive: Any) -> Floats:
    chance = np.asarray(positive, float)
    return np.column_stack([1 - chance, chance])
