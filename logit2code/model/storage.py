"""The model file: versioned JSON. `docs/model-format.md` describes it."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from logit2code.checksums import UNSEALED, sealed
from logit2code.errors import ModelError
from logit2code.model import file_schema as schema
from logit2code.model.definition import (
    MAX_NESTING,
    MAX_TERMS,
    Card,
    CardPart,
    Covariance,
    Definition,
)
from logit2code.model.inputs import Input, Other
from logit2code.model.terms import (
    Apply,
    Bins,
    Condition,
    Feature,
    Fill,
    Level,
    Linear,
    Piece,
    Product,
    Value,
    Words,
)
from logit2code.model.vectorizer import Vectorizer

FORMAT = "logit2code"
VERSION = 2
MAX_FILE_BYTES = 256 * 2**20

Json = dict[str, Any]
ModelType = TypeVar("ModelType", bound=Definition)


def dumps(model: Definition) -> str:
    writer = _Writer()
    document: Json = {"format": FORMAT, "version": VERSION, "checksum": UNSEALED}
    document |= writer.entry(model) | {"shared": writer.shared}
    return sealed(_layout(document, "") + "\n")


def read(path: Path, model_type: type[ModelType]) -> tuple[ModelType, str]:
    """The model, and the file's text."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ModelError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        content = path.read_text("utf-8-sig")
        # Parsing takes many times the file's size in memory, so count first.
        if content.count('"weight":') > MAX_TERMS:
            raise ModelError(f"it has more terms than the limit of {MAX_TERMS:,}")
        document = msgspec.json.decode(content)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ModelError("it is not a logit2code model")
        version = msgspec.convert(document["version"], int)
        if 1 <= version <= VERSION:
            found = _Reader(msgspec.convert(document, schema.Document)).fields()
            return model_type(**(_from_version_1(found) if version == 1 else found)), content
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}; check the path.") from error
    except (ModelError, msgspec.MsgspecError, ValueError, LookupError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelError(
            f"The model file {path} is damaged or unfit ({cause}); make it again."
        ) from error
    raise ModelError(
        f"The model file {path} has format version {version}, and this release reads up to "
        f"{VERSION}; upgrade logit2code."
    )


def _from_version_1(found: Json) -> Json:
    """Version 1 shows which inputs have automatic bins only in the covariance of a fit."""
    if found["covariance"] and any("automatic bins as given" in note for note in found["notes"]):
        for column in found["covariance"].columns:
            is_table = column.weights and not column.groups.single and len(column.names) == 1
            if is_table and min(column.weights.values()) < 0:  # which no indicator has
                riskiest = max(column.weights, key=column.weights.get)
                weight = found["logits"][0].weights[riskiest] / column.weights[riskiest]
                found["woe_coefficients"][min(column.names)] = -weight
    return found


def _layout(value: Any, indent: str) -> str:
    """JSON with one input or term a line, so that two models can be compared by eye."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        lines, brackets = [_layout(item, inner) for item in value], "[]"
    elif isinstance(value, dict) and _is_long(value):
        lines = [f"{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        brackets = "{}"
    else:
        return _ENCODER.encode(value)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"


def _is_long(entry: Json) -> bool:
    nested = any(isinstance(item, dict) for item in entry.values())
    return nested or bool(entry.keys() & {"format", "terms", "parts", "matrix", "word_characters"})


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


class _Writer:
    """Nested sums, bins and vectorizers are written once, in `shared`, and named by their place."""

    def __init__(self) -> None:
        self.shared: list[Json] = []
        self._places: dict[Linear | Bins | Vectorizer, int] = {}

    def entry(self, value: Any) -> Any:
        """Any part of a model as JSON. An input leaves out the keys that have their defaults."""
        if type(value) in (str, float, int):
            return value
        if isinstance(value, Linear):
            return self.linear(value)
        if isinstance(value, Condition):
            return {"argument": self.argument(value.argument), "relation": value.relation}
        if is_dataclass(value):
            pairs = ((field, getattr(value, field.name)) for field in fields(value))
            always = not isinstance(value, Input)
            kept = {f.name: v for f, v in pairs if (always and v is not None) or v != f.default}
            return {name: self.entry(part) for name, part in kept.items()}
        if isinstance(value, Mapping):
            return {k: float(v) if isinstance(v, Real) else self.entry(v) for k, v in value.items()}
        if isinstance(value, tuple):
            return list(map(self.entry, value))
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    def linear(self, linear: Linear) -> Json:
        terms = []
        for feature, weight in linear.weights.items():
            term = self._feature(feature) | {"weight": float(weight)}
            if centre := linear.centres.get(feature):
                term["centre"] = float(centre)
            terms.append(term)
        return {"constant": float(linear.constant), "terms": terms}

    def argument(self, linear: Linear) -> str | int:
        feature = linear.feature
        return feature.name if isinstance(feature, Value) else self._place(linear)

    def _place(self, part: Linear | Bins | Vectorizer) -> int:
        if part not in self._places:
            if isinstance(part, Bins):
                edges = list(map(float, part.edges))
                entry = {"argument": self.argument(part.argument), "edges": edges}
            else:
                entry = self.entry(part)
            self._places[part] = len(self.shared)
            self.shared.append(entry)
        return self._places[part]

    def _feature(self, feature: Feature) -> Json:
        match feature:
            case Value(name):
                return {"value": name}
            case Level(name, Other() as other):
                return {"category": name, "other": other.value}
            case Level(name, slot):
                return {"category": name, "level": slot}
            case Piece(bins, slot, power):
                return {"bins": self._place(bins), "slot": int(slot), "power": int(power)}
            case Fill(argument, value, codes):
                special = {"codes": list(codes)} if codes else {}
                return {"fill": self.argument(argument), "with": float(value), **special}
            case Apply(function, arguments):
                return {"apply": function, "to": list(map(self.argument, arguments))}
            case Product(factors):
                return {"product": list(map(self.argument, factors))}
            case Words(vectorizer, weights, first):
                return {"words": self._place(vectorizer), "first": first, "weights": list(weights)}


class _Reader:
    def __init__(self, document: schema.Document) -> None:
        self._document = document
        # An entry can name only earlier ones, so there are no cycles.
        self._sums: dict[int, Linear] = {}
        self._bins: dict[int, Bins] = {}
        self._vectorizers: dict[int, Vectorizer] = {}
        # Equal sums become one object, or comparing two deep copies would take exponential time.
        self._distinct: dict[Linear, Linear] = {}
        for place, entry in enumerate(document.shared):
            if "edges" in entry:
                bins = msgspec.convert(entry, schema.Bins)
                self._bins[place] = Bins(self._argument(bins.argument), bins.edges)
            elif "alphabet" in entry:
                self._vectorizers[place] = msgspec.convert(entry, Vectorizer)
            else:
                self._sums[place] = self._linear(msgspec.convert(entry, schema.Sum))

    def fields(self) -> Json:
        document, linear = self._document, self._linear
        found = {field.name: getattr(document, field.name) for field in fields(Definition)}
        found["logits"] = tuple(map(linear, document.logits))
        found["conditions"] = tuple(
            Condition(self._argument(each.argument), each.relation) for each in document.conditions
        )
        if covariance := document.covariance:
            columns, matrix = tuple(map(linear, covariance.columns)), np.array(covariance.matrix)
            found["covariance"] = Covariance(covariance.outcomes, columns, matrix)
        if (kept := document.baseline) and kept.scores:
            sizes = len(document.logits), len(document.classes)
            if (len(kept.scores), len(kept.mean_scores)) != sizes or kept.rows < 1:
                raise ValueError("the totals of the training rows do not match the classes")
        if card := document.card:
            parts = [
                CardPart(p.name, linear(p.points), linear(p.shortfall), p.reason)
                for p in card.parts
            ]
            found["card"] = replace(Card(**msgspec.structs.asdict(card)), parts=tuple(parts))
        return found

    def _linear(self, entry: schema.Sum) -> Linear:
        terms = {self._feature(term): term for term in entry.terms}
        if len(terms) < len(entry.terms):
            raise ValueError("a term is listed twice")
        centres = {feature: term.centre for feature, term in terms.items() if term.centre}
        linear = Linear(entry.constant, {f: term.weight for f, term in terms.items()}, centres)
        if linear.depth > MAX_NESTING:
            raise ValueError(f"its terms nest deeper than the limit of {MAX_NESTING}")
        return self._distinct.setdefault(linear, linear)

    def _argument(self, reference: schema.Argument) -> Linear:
        return Linear.of(Value(reference)) if isinstance(reference, str) else self._sums[reference]

    def _feature(self, term: schema.Term) -> Feature:
        match term:
            case schema.Term(value=str(name)):
                return Value(name)
            case schema.Term(category=str(name)) if (slot := term.other or term.level) is not None:
                return Level(name, slot)
            case schema.Term(bins=int(place), slot=int(slot), power=int(power)):
                return Piece(self._bins[place], slot, power)
            case schema.Term(fill=str() | int() as argument, replacement=float(replacement)):
                return Fill(self._argument(argument), replacement, term.codes)
            case schema.Term(apply=str()) if term.apply:
                return Apply(term.apply, tuple(map(self._argument, term.to)))
            case schema.Term(words=int(place)):
                return Words(self._vectorizers[place], term.weights, term.first)
        return Product(tuple(map(self._argument, term.product)))
