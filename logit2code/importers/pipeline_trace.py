"""Following a foreign model's columns, and noting which rows it would refuse."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from logit2code.errors import UnsupportedError
from logit2code.importers.branches import any_of, guarded, only_where
from logit2code.importers.pipeline_columns import (
    Arithmetic,
    Cases,
    Curve,
    Number,
    PipelineColumn,
    Raw,
    UnseenLevel,
    is_blank,
    matches,
    spans,
)
from logit2code.model import build
from logit2code.model.columns import Coded
from logit2code.model.evaluate import Evaluator
from logit2code.model.frames import Table
from logit2code.model.id_like import is_free_text
from logit2code.model.inputs import MISSING, UNSEEN, Input, Label, Other, Slot
from logit2code.model.links import Floats
from logit2code.model.terms import (
    MISSING_BIN,
    Bins,
    Condition,
    Feature,
    Level,
    Linear,
    Piece,
    Product,
    Value,
    above,
)

T = TypeVar("T")

TOLERANCE = 1e-7  # of a probability; rounding is far smaller, and a misread option far larger
LOOSEST_TOLERANCE = 1e-4  # for a source that computes in float32, or cancels as many digits
_MOST_LISTED = 200  # more levels than this suggest names or free text


class PipelineTrace:
    """What has been learned of a foreign model's inputs, and the operations on its columns."""

    def __init__(self, names: Sequence[str], table: Table | None = None) -> None:
        self.names, self.table = list(names), table
        self.levels: dict[str, dict[Label, None]] = {}
        self.numeric: set[str] = set()
        self.documents: set[str] = set()
        self.blanks: dict[str, Any] = {}  # how the source spells "missing", where it is not NaN
        self.with_empty_level: set[str] = set()  # the source itself lists empty text as a level
        self.markers: dict[str, set[float]] = {}
        self.facts: dict[str, dict[str, Any]] = {}  # fields of Input
        self.notes: dict[str, None] = {}
        self.tolerance = TOLERANCE
        self.refused: set[tuple[str, Other]] = set()
        self.conditions: dict[Condition, None] = {}
        self.domains: dict[Condition, None] = {}
        # These get no score whatever the original does, as its answer cannot be known or trusted.
        self.unscored: set[tuple[str, Other]] = set()
        self.has_own_code = self.has_scaler = False
        self.tables: dict[int, Any] = {}  # what each tabulated step answered, by its id

    def follow(self, translate: Callable[[list[PipelineColumn]], T]) -> T:
        """Run `translate` on the inputs until it learns nothing new of their kinds and levels.

        Only the last step to read an input settles those, and every step depends on them.
        """
        while True:
            known = self._knowledge()
            self.refused, self.conditions, self.domains = set(), {}, {}
            self.unscored = set()
            result = translate([Raw(name) for name in self.names])
            if self._knowledge() == known:
                return result

    def _knowledge(self) -> tuple[int, ...]:
        both = self.numeric & self.levels.keys()
        return sum(map(len, self.levels.values())), len(both), len(self.blanks)

    def is_category(self, name: str) -> bool:
        return name in self.levels and name not in self.numeric

    def learn(self, column: PipelineColumn, **facts: Any) -> None:
        """Keep what a fitted step knows of a raw input: fields of `Input`."""
        if isinstance(column, Raw) and all(map(math.isfinite, facts.values())):
            plain = {key: v if isinstance(v, bool) else float(v) for key, v in facts.items()}
            self.facts[column.name] = plain | self.facts.get(column.name, {})

    def allow_noise(self, size: float) -> None:
        """The source's own rounding may move a probability this far."""
        self.tolerance = min(max(self.tolerance, size), LOOSEST_TOLERANCE)

    def allow_dtype(self, dtype: Any) -> None:
        if dtype is not None and np.dtype(dtype) in (np.float32, np.float16):
            self.allow_noise(LOOSEST_TOLERANCE)

    def require(self, column: PipelineColumn) -> PipelineColumn:
        """The column, for a step that raises on a missing value."""
        if isinstance(column, Cases):
            return self.refuse(column, is_blank)
        if isinstance(column, Number):
            self.refused.update((name, MISSING) for name in column.linear.required)
            self.refuse(Cases(dict.fromkeys(column.missing, math.nan)), is_blank)
        elif matches(column.filled(self.blanks.get(column.name, math.nan)), math.nan):
            self.refused.add((column.name, MISSING))
        return column

    def refuse(self, cases: Cases, raises: Callable[[Any], bool]) -> Cases:
        """The cases that are left when rows with some of the values get no score."""
        kept: dict[Feature, Any] = {}
        barred: dict[Feature, float] = {}
        for feature, value in cases.values.items():
            if not raises(value):
                kept[feature] = value
            elif isinstance(feature, Level) and isinstance(feature.slot, Other):
                self.refused.add((feature.name, feature.slot))
            elif isinstance(feature, Piece) and feature.slot == MISSING_BIN:
                self.require(Number(feature.bins.argument))
            else:
                barred[feature] = -1.0
        if barred:
            self.conditions[Condition(Linear(1.0, barred), ">")] = None
        return Cases(kept)

    def leave_unscored(self, cases: Cases, unknown: Callable[[Any], bool]) -> Cases:
        """As `refuse`, for rows that the original may well score."""
        refused, conditions = self.refused, self.conditions
        self.refused, self.conditions = set(), {}
        kept = self.refuse(cases, unknown)
        self.unscored |= self.refused
        self.domains |= self.conditions
        self.refused, self.conditions = refused | self.refused, conditions
        return kept

    def linear(self, column: PipelineColumn) -> Linear:
        """The column's value, for a step that needs a number on every row."""
        number = self.number(column)
        self.require(number)
        return number.linear

    def number(self, column: PipelineColumn) -> Number:
        if isinstance(column, Raw):
            self.numeric.add(column.name)
            if any(isinstance(level, str) for level in self.levels.get(column.name, ())):
                raise UnsupportedError(
                    f"it reads {column.name!r} both as text and as a number; convert the column "
                    "before the pipeline"
                )
            return self._as_number(column)
        if isinstance(column, Cases):
            cases = self.refuse(
                column, lambda v: is_blank(v) or isinstance(v, str | UnseenLevel) or math.isinf(v)
            )
            return Number(Linear(0.0, {f: float(v) for f, v in cases.values.items() if v}))
        return column

    def _as_number(self, raw: Raw) -> Number:
        number = Number(build.value(raw.name), Arithmetic(raw.name))
        for marker, replacement in raw.fills:
            if isinstance(marker, str) or isinstance(replacement, str):
                raise UnsupportedError(
                    f"it reads {raw.name!r} as a number after imputing it with text; convert the "
                    "column before the pipeline"
                )
            number = self._impute_number(number, marker, float(replacement))
        return number

    def map(
        self,
        column: PipelineColumn,
        curve: Curve,
        term: Callable[[Linear], Linear],
        monotone: bool = True,
    ) -> PipelineColumn:
        """A function of one column, as the source computes it and as a term. Blanks pass."""
        if isinstance(column, Cases):
            return column.curved(curve)
        number = self.number(column)
        arithmetic = number.arithmetic.then(curve) if number.arithmetic and monotone else None
        return Number(term(number.linear), arithmetic, number.missing)

    def impute(self, column: PipelineColumn, marker: Any, replacement: Any) -> PipelineColumn:
        if isinstance(column, Raw):
            self._note_marker(column, marker)
            return Raw(column.name, (*column.fills, (marker, replacement)))
        if isinstance(column, Cases):
            return column.mapped(lambda value: replacement if matches(value, marker) else value)
        return self._impute_number(column, marker, float(replacement))

    def _note_marker(self, raw: Raw, marker: Any) -> None:
        if marker is None:
            self.blanks[raw.name] = None
        elif not is_blank(marker) and not isinstance(marker, str):
            self.markers.setdefault(raw.name, set()).add(float(marker))

    def _impute_number(self, number: Number, marker: Any, replacement: float) -> Number:
        linear, arithmetic = number.linear, number.arithmetic
        if is_blank(marker):
            arithmetic = arithmetic and arithmetic.then(
                lambda x: np.where(np.isnan(x), replacement, x)
            )
            linear = build.fill(linear, replacement)
            if number.missing:
                absent = any_of(number.missing)
                linear = only_where(1.0 - absent, linear) + absent * replacement
            return Number(linear, arithmetic)
        marker = float(marker)
        found = self.number(self.marked(number, marker)).linear
        if isinstance(linear.feature, Value):
            linear = build.recode(linear, [marker], replacement)
        else:
            # Only the source's own arithmetic says which raw value has become the marker.
            linear = build.product([build.shift(linear, replacement), 1.0 - found]) + replacement
        if arithmetic:
            breaks = arithmetic.raw_edges([marker, above(marker)])
            arithmetic = arithmetic.then(lambda x: np.where(x == marker, replacement, x), breaks)
        return Number(linear, arithmetic)

    def marked(self, column: PipelineColumn, marker: Any) -> Cases:
        """1 where the column holds the marker, else 0."""
        known = [] if is_blank(marker) else [marker]
        if isinstance(column, Raw):
            self._note_marker(column, marker)
            texts = [value for fill in column.fills for value in fill if isinstance(value, str)]
            if column.name not in self.levels:
                known = known or texts or self.some_text(column.name)
            if self.is_category(column.name) or any(isinstance(value, str) for value in known):
                return self.encode(column, known, lambda value: float(matches(value, marker)))
            column = self._as_number(column)  # but a later step may yet make it a category
        marker = math.nan if is_blank(marker) else marker
        return self.encode(column, known, lambda value: float(matches(value, marker)))

    def some_text(self, name: str) -> list[str]:
        """A text that the data holds in this column, if there is one."""
        column = self.table.typed(name) if self.table and name in self.table.names else None
        values = column.values if isinstance(column, Coded) else []
        return [value for value in values if isinstance(value, str) and value][:1]

    def data_levels(self, name: str, most: int) -> list[Label]:
        """The column's values in the data, or none if there are more than `most`."""
        values = self.table.coded(name).values if self.table and name in self.table.names else []
        present = [value for value in values if value is not None]
        if len(present) > most:
            return []
        text = any(isinstance(value, str) for value in present)
        return sorted(_label(value) for value in present if isinstance(value, str) == text)

    def listed_levels(self, name: str) -> list[Label]:
        """The data's levels of an input, for a step whose answer to any other cannot be known."""
        if not (levels := self.data_levels(name, _MOST_LISTED)):
            raise UnsupportedError(
                f"it needs every level of {name!r}; pass `data` that holds them, or compute the "
                f"column beforehand if it has more than {_MOST_LISTED}"
            )
        assert self.table
        if is_free_text(list(map(str, levels)), np.bincount(self.table.coded(name).codes)):
            raise UnsupportedError(
                f"it would list every document of {name!r} as a level; compute the column "
                "beforehand"
            )
        self.refused.add((name, UNSEEN))
        self.unscored.add((name, UNSEEN))
        self.notes[f"A level of {name!r} that is not in the data gets no score."] = None
        return levels

    def values_in_data(self, linear: Linear) -> Floats:
        """The finite values that the Linear has on the data, of which there may be none."""
        if not self.table:
            return np.empty(0)
        inputs = {
            name: Input(name, tuple(self.levels[name]) if self.is_category(name) else ())
            for name in linear.names
        }
        with np.errstate(all="ignore"):
            values = Evaluator(inputs, self.table.read(inputs.values()), self.table.rows)(linear)
        return values[np.isfinite(values)]

    def cut(self, column: PipelineColumn, edges: Iterable[float]) -> Cases:
        """The column as bins that are cut at the edges. Each case holds one value of its bin."""
        if isinstance(column, Cases):
            return column
        number = self.number(column)
        finite = sorted({float(edge) for edge in edges if math.isfinite(edge)})
        arithmetic = number.arithmetic or Arithmetic("")
        argument = build.value(arithmetic.name) if number.arithmetic else number.linear
        absent = Linear() if number.arithmetic else any_of(number.missing)
        if absent.weights:
            argument = guarded(argument, 1.0 - absent)
        bins = Bins(argument, arithmetic.raw_edges(finite))
        lows, highs = np.array(spans(bins.edges)).T
        values = np.fmax(
            arithmetic(lows), arithmetic(highs)
        )  # one end may be outside a function's domain
        cases: dict[Feature, Any] = {Piece(bins, i): v for i, v in enumerate(values.tolist())}
        if argument.required:
            cases[Piece(bins, MISSING_BIN)] = float(arithmetic(np.array([math.nan]))[0])
        if absent.weights:
            cases = {Product((1.0 - absent, Linear.of(f))): value for f, value in cases.items()}
            cases |= dict.fromkeys(absent.weights, math.nan)
        return Cases(cases)

    def encode(
        self, column: PipelineColumn, levels: Iterable[Any], code: Callable[[Any], Any]
    ) -> Cases:
        """`code` of each value that the column can hold: a level, a blank, or something else."""
        listed = list(levels)
        present = [_label(level) for level in listed if not is_blank(level)]
        if isinstance(column, Raw):
            self._note_blanks(column.name, [level for level in listed if is_blank(level)])
            if "" in present:
                self.with_empty_level.add(column.name)
            markers = [_label(marker) for marker, _ in column.fills if not is_blank(marker)]
            known = self.levels.get(column.name, {}) | dict.fromkeys([*present, *markers])
            if known:
                self.levels[column.name] = known
            if self.is_category(column.name):
                return self._encode_category(column, code)
        if isinstance(column, Cases):
            # An input that was passed on as it is may hold any of these levels too.
            for name in {v.name for v in column.values.values() if isinstance(v, UnseenLevel)}:
                text = isinstance(next(iter(self.levels[name])), str)
                if (name, UNSEEN) not in self.unscored:
                    self.levels[name] |= {v: None for v in present if isinstance(v, str) == text}
            return column.mapped(code)
        if any(isinstance(level, str) for level in present):
            raise UnsupportedError("it reads a number as text; convert the column beforehand")
        points = (float(level) for level in present if not isinstance(level, str))
        return self.cut(column, [e for point in points for e in (point, above(point))]).mapped(code)

    def _note_blanks(self, name: str, blanks: Sequence[Any]) -> None:
        if len(blanks) > 1:
            raise UnsupportedError(
                f"it tells None from NaN in {name!r}, and no target can; fill both with one "
                "level and fit again"
            )
        if blanks and not isinstance(blanks[0], float | np.floating):
            self.blanks[name] = blanks[0]

    def _encode_category(self, raw: Raw, code: Callable[[Any], Any]) -> Cases:
        levels = self.levels[raw.name]
        missing = code(raw.filled(self.blanks.get(raw.name, math.nan)))
        if isinstance(next(iter(levels)), str):
            empty = code(raw.filled(""))
            # Empty text would count as missing, unless it is made a level.
            if not matches(empty, missing):
                levels[""] = None
        slots: list[Slot] = [*levels, UNSEEN]
        values: dict[Feature, Any] = {Level(raw.name, s): code(raw.filled(s)) for s in slots}
        return Cases(values | {Level(raw.name, MISSING): missing})


def _label(level: Any) -> Label:
    plain = level.item() if isinstance(level, np.number | np.bool_ | np.str_) else level
    if not isinstance(plain, str | int | float):
        raise UnsupportedError(
            f"it has the level {level!r}, which is neither text nor a number; convert the column "
            "and fit again"
        )
    return plain
