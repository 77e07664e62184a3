"""The choices that an export's options lead to. The runners of `verify` need them too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from logit2code.errors import Error, UnsupportedError
from logit2code.model.centring import relative
from logit2code.model.core import Model
from logit2code.model.naming import label_text
from logit2code.targets.c import spelling
from logit2code.targets.c.fields import Category, Field, make_fields
from logit2code.targets.c.fixed_point.input_effects import FixedRequest
from logit2code.targets.c.fixed_point.quantise import quantise
from logit2code.targets.c.fixed_point.reference import FixedModel, FixedNumber
from logit2code.targets.c.floating_point import precision
from logit2code.targets.c.floating_point.precision import Plan, plan_float

MAX_ERROR = 1e-3
_CHOICES = {
    "precision": ("float", "double", "fixed"),
    "out_of_range": ("no-score", "clamp"),
    "weights": ("constant", "loadable"),
}


@dataclass(frozen=True, eq=False)
class COptions:
    model: Model
    name: str = "score"
    precision: str = "float"
    single_header: bool = False
    self_test: bool = False
    max_error: float | None = None
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    whole: Sequence[str] | None = None
    out_of_range: str = "no-score"
    weights: str = "constant"
    kept: Mapping[str, Any] = field(default_factory=dict)  # from `Interface.to_keep`

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in choices:
                raise Error(f"There is no {option} {value!r}; use {', '.join(choices)}.")
        if self.precision == "double" and (self.ranges or self.max_error is not None):
            raise Error("`ranges` and `max_error` are for float and fixed point; leave them out.")
        if self.clamps and self.precision != "fixed":
            raise Error("`out_of_range` is for fixed point, since floating point scores any value.")
        if self.max_error is not None and not 0 < self.max_error < 1:
            raise Error(f"max_error is {self.max_error}; give a probability, such as 0.001.")
        numbers = {spec.name for spec in self.model.inputs if not spec.is_category}
        for option, names in (("ranges", self.ranges), ("whole", self.whole or ())):
            if unknown := [name for name in names if name not in numbers]:
                raise Error(
                    f"`{option}` names {unknown[0]!r}, which is not a numeric input; correct it."
                )
        for name, ends in self.ranges.items():
            is_pair = isinstance(ends, Sequence) and len(ends) == 2
            is_pair = is_pair and all(isinstance(end, int | float) for end in ends)
            if not (is_pair and -math.inf < ends[0] <= ends[1] < math.inf):
                raise Error(f"The range of {name!r} is {ends}; give two numbers, low then high.")
        if self.loadable and (self.model.card or self.model.link == "identity"):
            what = "a scorecard" if self.model.card else "a calibration"
            raise UnsupportedError(f"Loadable weights cannot hold {what}; leave `weights` out.")

    @property
    def clamps(self) -> bool:
        return self.out_of_range == "clamp"

    @property
    def loadable(self) -> bool:
        return self.weights == "loadable"

    @cached_property
    def names(self) -> spelling.Names:
        return spelling.Names(self.name)

    @cached_property
    def _declared(self) -> Model:
        """The model, with what the options say of whole numbers."""
        if self.whole is None:
            return self.model
        inputs = (
            replace(s, whole=bool(s.whole) or s.name in self.whole) for s in self.model.inputs
        )
        return replace(self.model, inputs=tuple(inputs))

    @cached_property
    def fixed(self) -> FixedModel | None:
        if self.precision != "fixed":
            return None
        request = FixedRequest(
            self.max_error or MAX_ERROR,
            self.ranges,
            self.whole is not None,
            self.clamps,
            self.loadable,
            self.kept.get("fields", {}),
            self.kept.get("arithmetic", {}),
        )
        return quantise(self._declared, request)

    @cached_property
    def fixed_numbers(self) -> dict[str, FixedNumber]:
        return {number.spec.name: number for number in self.fixed.numbers} if self.fixed else {}

    @cached_property
    def plan(self) -> Plan:
        model = self._declared
        if self.ranges:
            ends = {name: {"low": low, "high": high} for name, (low, high) in self.ranges.items()}
            inputs = (replace(spec, **ends.get(spec.name, {})) for spec in model.inputs)  # type: ignore[arg-type]
            model = replace(model, inputs=tuple(inputs))
        if model.link == "softmax" and not self.loadable:
            model = replace(model, logits=relative(model.logits, model.inputs))
        if self.precision != "float":
            return Plan.in_double(model)
        types = {name: kept[0] for name, kept in self.kept.get("fields", {}).items()}
        plan = plan_float(model, self.max_error, types)
        return Plan.in_double(model) if precision.refuses_test_rows(self.model, plan) else plan

    @cached_property
    def fields(self) -> list[Field]:
        """In the struct's order."""
        types = {
            name: f"int{self.fixed.field_bits}_t" if self.fixed else self.plan.field_type(name)
            for name in self.model.by_name
        }
        places = {name: place for place, name in enumerate(self.kept.get("fields", ()))}
        inputs = sorted(self._declared.inputs, key=lambda s: places.get(s.name, len(places)))
        return make_fields(inputs, self.names, types)

    @cached_property
    def class_constants(self) -> list[str]:
        return [self.names.constant(f"class {label_text(c)}") for c in self.model.classes]

    @cached_property
    def index_constants(self) -> list[str]:
        """Places in the array of inputs, which only a model of numbers takes."""
        if any(isinstance(field, Category) for field in self.fields):
            return []
        return [self.names.constant(f"index {field.name}") for field in self.fields]

    @property
    def array_type(self) -> str:
        """In fixed point it is wider than a 16-bit field, so that a reading cannot wrap."""
        types = {field.ctype for field in self.fields}
        if self.fixed:
            return "int64_t" if types == {"int64_t"} else "int32_t"
        return "float" if types == {"float"} else "double"

    @property
    def result_type(self) -> str:
        return "uint16_t" if self.fixed else self.precision

    @property
    def error_bound(self) -> float | None:
        """With three digits, rounded up."""
        exact = self.fixed.error if self.fixed else self.plan.bound
        if exact is None or self.precision == "double":
            return None
        unit = 10.0 ** (math.floor(math.log10(exact)) - 2)
        limit = self.max_error or (MAX_ERROR if exact <= MAX_ERROR else 1.0)
        return min(float(f"{math.ceil(exact / unit) * unit:.3g}"), limit)

    @property
    def tolerance(self) -> float:
        """For rows of data."""
        if self.precision == "double":
            return 1e-12
        return (self.fixed and self.error_bound) or precision.TOLERANCE

    @property
    def made_up_tolerance(self) -> float:
        """For made-up rows, which may lie at the ends of all ranges at once."""
        if self.fixed or self.plan.is_close_everywhere:
            return self.tolerance
        return max(self.tolerance, self.error_bound or 0.0)

    @property
    def has_card(self) -> bool:
        return self.model.card is not None and not self.fixed

    def can_represent(self, field: Field, value: Any) -> bool:
        """Whether the field can be given this value."""
        if value is None or isinstance(value, str):
            return value is None or (field.spec.is_text and "\0" not in value)
        if isinstance(field, Category):
            return not field.spec.is_text and not math.isinf(value)
        if field.ctype == "int64_t" and not self.fixed:
            if value == 0:
                return field.spec.name not in self.plan.never_zero
            return math.isnan(value) or (abs(value) < 2**62 and float(value).is_integer())
        if self.fixed and self.fixed_numbers[field.spec.name].whole:
            return not math.isfinite(value) or float(value).is_integer()
        return field.ctype != "float" or not 3e38 < abs(value) < math.inf

    def snap(self, field: Field, value: Any) -> Any:
        """An input that held only whole numbers has a field that is sure to hold only those."""
        number = self.fixed_numbers.get(field.spec.name)
        is_whole = number.whole if number else field.spec.whole and self.plan.real == "float"
        rounds = is_whole and isinstance(value, float) and math.isfinite(value)
        return float(round(value)) if rounds else value

    def initialiser(self, row: Mapping[str, Any]) -> str:
        """A row as a constant of the input struct."""
        return "{" + ", ".join(self._constant(f, row[f.spec.name]) for f in self.fields) + "}"

    def _constant(self, field: Field, value: Any) -> str:
        if isinstance(field, Category):
            return str(field.code(value))
        if value is None or math.isnan(value):
            whole = field.ctype == "int64_t" and not self.fixed
            cast = "(double)" if field.ctype == "double" != self.precision else ""
            return f"{cast}{self.names.upper}_MISSING{'_WHOLE' if whole else ''}"
        if self.fixed:
            value = self.fixed.field_value(self.fixed_numbers[field.spec.name], value)
        if field.ctype not in ("float", "double"):
            return spelling.whole(int(value), field.ctype)
        if math.isinf(value):
            return f"({field.ctype}){'-' if value < 0 else ''}INFINITY"
        return spelling.real(float(value), field.ctype)
