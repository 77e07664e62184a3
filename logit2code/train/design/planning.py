"""Learning the design: imputation, scalers, groups of levels, bins and extra terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logit2code.errors import DataError
from logit2code.model import build
from logit2code.model.bins import fewest_trusted_rows, weights_of_evidence
from logit2code.model.id_like import is_free_text, is_plainly_id, may_name_an_id
from logit2code.model.inputs import MISSING, UNSEEN, Input
from logit2code.model.links import Floats
from logit2code.model.naming import find_label, linear_text, number_text
from logit2code.model.terms import Linear
from logit2code.phrases import counted, listed
from logit2code.train import parallel
from logit2code.train.binning.partitions import Cuts, Partition, given_groups
from logit2code.train.binning.search import bin_input
from logit2code.train.data.batches import Data
from logit2code.train.data.moments import Spread, quantiles, spread_of
from logit2code.train.design import written_terms
from logit2code.train.design.columns import Dense, Design, Factor, Vocabulary
from logit2code.train.design.splines import spline_terms
from logit2code.train.options import Options


def plan(data: Data, options: Options) -> Design:
    return _Planner(data, options).design()


class _Planner:
    def __init__(self, data: Data, options: Options) -> None:
        self._data, self._survey, self._options = data, data.survey, options
        self._inputs = {name: self._describe(name) for name in self._survey.names}
        self._dense: list[Dense] = []
        self._factors: list[Factor] = []
        self._vocabularies: list[Vocabulary] = []
        self._notes: list[str] = []
        self._medians: dict[str, float] = {}
        self._left_out: dict[str, list[str]] = {}  # by reason

    def design(self) -> Design:
        self._check_named_columns()
        ids = {name for name, spec in self._inputs.items() if self._is_id(spec)}
        prose = {name for name in self._survey.levels if self._is_free_text(name)}
        automatic = self._automatic_bins(ids | prose | {self._options.offset or ""})
        for place, spec in enumerate(self._inputs.values()):
            if spec.name == self._options.offset:
                continue
            if spec.is_document:
                self._add_vocabulary(place, spec.name)
            elif spec.name in prose:
                self._leave_out(spec.name, "free text (name it in text to use its words)")
            elif spec.name in ids:
                self._leave_out(spec.name, "id-like (to choose the inputs yourself, use features)")
            elif self._is_constant(spec):
                self._leave_out(spec.name, "the same in every row")
            elif spec.name in automatic:
                self._add_evidence(place, *automatic[spec.name])
            elif spec.is_category:
                self._add_category(place, spec)
            elif self._options.edges(spec.name):
                self._add_bins(place, spec)
            else:
                self._add_number(place, spec)
        self._add_terms()
        reasons = [f"{listed(names)}: {reason}" for reason, names in self._left_out.items()]
        if not (self._dense or self._factors or self._vocabularies):
            raise DataError(f"No input is left to fit ({'; '.join(reasons)}); add other columns.")
        self._dense.sort(key=lambda column: not column.plain)
        notes = [*(f"Left out {reason}." for reason in reasons), *self._notes]
        offset = self._offset()
        return Design(self._inputs, self._dense, self._factors, notes, offset, self._vocabularies)

    def _offset(self) -> tuple[str, float] | None:
        if (name := self._options.offset) is None:
            return None
        spec = self._inputs[name]
        if spec.mean is None or spec.missing_ok:
            raise DataError(f"The offset {name!r} must be a number in every row; correct it.")
        return name, spec.mean

    def _describe(self, name: str) -> Input:
        survey = self._survey
        if name in self._options.text:
            return Input(name, is_document=True)
        if name in survey.spreads:
            found = survey.spreads[name]
            if not found.present:
                return Input(name)
            missing = found.missing > 0
            spec = Input(name, (), missing, False, found.low, found.high, found.mean, found.whole)
            return self._without_codes(spec) if name in self._options.special else spec
        counts = survey.levels[name]
        levels: list[Any] = [level for level in counts if level is not MISSING]
        levels.sort()
        shares = tuple(counts[level] / survey.weight for level in levels)
        average = self._options.unseen == "average"
        return Input(name, tuple(levels), MISSING in counts, average, shares=shares)

    def _without_codes(self, spec: Input) -> Input:
        """A code such as 999 is no part of the usual range, nor of the average for reasons."""
        values, weights = self._held_values(spec.name), self._data.held.weights()
        if not (present := ~np.isnan(values)).any():
            return spec
        mean = np.average(values[present], weights=None if weights is None else weights[present])
        codes, ends = self._options.special[spec.name], (spec.low or 0.0, spec.high or 0.0)
        inner = float(values[present].min()), float(values[present].max())
        ordinary = tuple(new if end in codes else end for end, new in zip(ends, inner, strict=True))
        return replace(spec, mean=float(mean), ordinary=() if ordinary == ends else ordinary)

    def _is_constant(self, spec: Input) -> bool:
        if spec.name in self._survey.levels:
            return len(self._survey.levels[spec.name]) == 1
        return spec.low == spec.high and not spec.missing_ok

    def _is_id(self, spec: Input) -> bool:
        if self._options.features or spec.name in self._options.categorical:
            return False
        if spec.is_category:
            counts = [self._survey.levels[spec.name][level] for level in spec.levels]
            return is_plainly_id(spec.name, spec.levels, counts)
        if not (spec.whole and may_name_an_id(spec.name)):
            return False
        values = self._data.held.values(spec.name)
        return is_plainly_id(spec.name, *np.unique(values[~np.isnan(values)], return_counts=True))

    def _is_free_text(self, name: str) -> bool:
        """As levels, its documents would be copied whole into every export."""
        counts = {k: n for k, n in self._survey.levels[name].items() if isinstance(k, str)}
        is_named = name in self._options.categorical or name in self._options.groups
        if is_named or not is_free_text(list(counts), list(counts.values())):
            return False
        if name in self._options.features:
            raise DataError(
                f"The column {name!r} looks like free text; name it in text (--text) to use its "
                "words, or in categorical to make each document a level that the exports list."
            )
        return True

    def _check_named_columns(self) -> None:
        options, levels = self._options, self._survey.levels
        given = {name for name in levels if options.edges(name) not in (None, "auto")}
        for name in given | (options.special.keys() & levels.keys()):
            raise DataError(f"Edges and special codes need numbers, and {name!r} is a category.")
        for name in options.monotone if isinstance(options.monotone, Mapping) else ():
            if name in levels and options.trend(name) != "none":
                raise DataError(f"A category has no order to follow; drop {name!r} from monotone.")
        for name in options.reference:
            if options.edges(name) == "auto":
                raise DataError(f"Automatic bins have no base level; drop {name!r} from reference.")
            if name not in levels:
                raise DataError(f"Only a category has a base level; add {name!r} to categorical.")

    def _leave_out(self, text: str, reason: str) -> None:
        self._left_out.setdefault(reason, []).append(text)

    def _add_vocabulary(self, place: int, name: str) -> None:
        held, fewest = self._data.held, self._options.min_documents
        found = held.documents(name).vectorizer(name, held.values(name), held.weights(), fewest)
        if found is None:
            self._leave_out(name, f"no word is in {fewest:g} different documents")
            return
        self._vocabularies.append(Vocabulary(place, found))
        self._notes.append(
            f"Kept {counted(len(found.words), 'word')} of {name!r}, each of which is in at least "
            f"{fewest:g} different documents. The model and its exports list those words."
        )

    def _automatic_bins(self, ids: set[str]) -> dict[str, tuple[Partition, Floats]]:
        options, held, classes = self._options, self._data.held, self._survey.classes
        specs = [spec for spec in self._inputs.values() if options.learns_bins(spec.name)]
        specs = [spec for spec in specs if not self._is_constant(spec) and spec.name not in ids]
        if not specs:
            return {}
        labels = held.labels(classes)
        if len(classes) > 2 or labels.min() == labels.max():
            raise DataError("Automatic and monotone bins need just two classes; give edges only.")
        found = parallel.each(lambda spec: bin_input(spec, held, labels, options), specs)
        return {spec.name: each for spec, each in zip(specs, found, strict=True)}

    def _add_evidence(self, place: int, partition: Partition, counts: Floats) -> None:
        """One weight for all of an input's bins, which keeps their trend."""
        name = partition.spec.name
        risks = -weights_of_evidence(counts, counts.sum(axis=1))
        spread = spread_of(risks, counts.sum(axis=0))
        if not spread.varies:
            self._leave_out(
                name, "binning found no difference in outcome, given min_bin_share and monotone"
            )
            return
        if partition.cuts:
            given, trend = self._options.edges(name), self._options.trend(name)
            if isinstance(given, tuple) and (gone := set(given) - set(partition.cuts.ordinary)):
                self._notes.append(
                    f"Merged the bins of {name!r} at {', '.join(map(number_text, sorted(gone)))}, "
                    + (
                        "where a bin has no rows."
                        if trend == "none"
                        else "to keep its trend monotone."
                    )
                )
            if trend in ("rising", "falling") and not partition.cuts.ordinary:
                self._notes.append(
                    f"The ordinary values of {name!r} are all in one bin, as the rate of "
                    f"{self._survey.classes[1]!r} is nowhere {trend} with them; check monotone."
                )
            self._note_absent_codes(
                name, partition.cuts, partition.averaged, "gets the average weight"
            )
        lookup = partition, np.append(risks, partition.average(risks.tolist()))
        fixed = partition.cuts is not None and self._options.trend(name) in ("rising", "falling")
        linear = partition.table(risks.tolist())
        shares = counts / counts.sum(axis=1, keepdims=True)
        value = float((shares[1] - shares[0]) @ risks)
        column = Dense(name, place, linear, spread, lookup=lookup, never_negative=fixed)
        self._dense.append(column._replace(information_value=value))

    def _add_category(self, place: int, spec: Input) -> None:
        name, options = spec.name, self._options
        by_slot = [self._survey.levels[name].get(slot, 0.0) for slot in spec.codes]
        groups, rare = [], []
        for group in given_groups(spec, options):
            if len(group) == 1 and by_slot[group[0]] < options.min_frequency:
                rare += group
            else:
                groups.append(group)
        groups += [rare] * bool(rare) + [[spec.codes[MISSING]]] * spec.missing_ok
        if len(groups) == 1:
            self._leave_out(name, "every level is in one group, or rarer than min_frequency")
            return
        if len(rare) > 1:
            self._notes.append(
                f"Pooled {len(rare):,} levels of {name!r} with fewer than "
                f"{options.min_frequency:g} rows each: {listed([spec.levels[s] for s in rare])}."
            )
        elif len(groups) > max(self._survey.rows / 2, 20):
            self._notes.append(
                f"{name!r} has {len(groups):,} levels in {self._survey.rows:,} rows; drop it if it "
                "is an id, or pool its levels with min_frequency."
            )
        if spec.missing_ok:
            missing = counted(by_slot[spec.codes[MISSING]], "row")
            self._notes.append(f"{name!r} is missing in {missing}: missing is a level of its own.")
        counts = [sum(by_slot[slot] for slot in group) for group in groups]
        partition = Partition(spec, None, groups, counts, [spec.codes[UNSEEN]] * spec.unseen_ok)
        reference = None
        if name in options.reference:
            level = find_label(options.reference[name], spec.levels, f"In {name!r}, the level")
            reference = next(g for g, slots in enumerate(groups) if spec.codes[level] in slots)
        self._factors.append(Factor(place, partition, reference))

    def _add_bins(self, place: int, spec: Input) -> None:
        name, edges = spec.name, self._options.edges(spec.name)
        assert edges is not None and not isinstance(edges, str)
        cuts = Cuts(tuple(edges), tuple(self._options.special.get(name, ())))
        by_slot = self._survey.cut_counts[name]
        groups: list[list[int]] = [[]]
        for slots in cuts.bins:
            if by_slot[slots].any() and by_slot[groups[-1]].any():
                groups.append([])
            groups[-1] += slots
        if empty := len(cuts.bins) - len(groups):
            self._notes.append(
                f"No row falls in {counted(empty, 'bin')} of {name!r}: an empty bin shares the "
                "weight of the nearest below it, or else above."
            )
        apart = [*map(cuts.slot_of, cuts.special), *[cuts.size - 1] * spec.missing_ok]
        groups += [[slot] for slot in apart]
        averaged = [slot for group in groups if not by_slot[group].any() for slot in group]
        groups = [group for group in groups if by_slot[group].any()]
        if len(groups) == 1:
            self._leave_out(name, "every row is in the same bin")
            return
        self._note_absent_codes(name, cuts, averaged, "gets the average weight")
        if spec.missing_ok:
            missing = counted(by_slot[-1], "row")
            self._notes.append(f"{name!r} is missing in {missing}: missing is a bin of its own.")
        counts = [float(by_slot[group].sum()) for group in groups]
        partition = Partition(spec, cuts, groups, counts, averaged)
        if self._options.l2 and min(counts) < fewest_trusted_rows(self._survey.weight) < max(
            counts
        ):
            self._add_shrunk_bins(place, partition)
        else:
            self._factors.append(Factor(place, partition, None))

    def _add_shrunk_bins(self, place: int, partition: Partition) -> None:
        """A small bin starts from the average of the others, and pays dearly for leaving it.

        Its penalty counts for as much as the rows at the overall rate that would fill it up.
        """
        least, counts = fewest_trusted_rows(self._survey.weight), partition.counts
        small = [group for group, count in enumerate(counts) if count < least]
        others = replace(
            partition,
            groups=[slots for group, slots in enumerate(partition.groups) if group not in small],
            counts=[count for count in counts if count >= least],
            averaged=[
                *partition.averaged,
                *(s for group in small for s in partition.groups[group]),
            ],
        )
        later = range(1, len(others.groups))
        self._add_computed([(others.text(g), place, others.indicator(g)) for g in later])
        rate = self._survey.class_counts.min() / self._survey.weight
        for group in small:
            scale = math.sqrt(1 + (least - counts[group]) * rate * (1 - rate))
            self._add_flag(place, partition.indicator(group), counts[group], scale=scale)

    def _add_number(self, place: int, spec: Input) -> None:
        name, spread = spec.name, self._survey.spreads[spec.name]
        if name in self._options.special:
            self._add_computed([(name, place, self._ordinary(spec))])
            self._add_special_flags(place, name)
        elif spread.varies and spec.missing_ok:
            fill = self._median(name)
            self._add_scaled(
                name, place, self._ordinary(spec), _filled(spread, fill), imputed=(name, fill)
            )
        elif spread.varies:
            self._add_scaled(name, place, build.value(name), spread, plain=True)
        if spec.missing_ok:
            missing = self._survey.spreads[name].missing
            self._add_flag(
                place, build.is_missing(build.value(name)), missing, imputed=(name, None)
            )
            self._notes.append(
                f"{name!r} is missing in {counted(missing, 'row')}: those are read as the median, "
                f"{self._median(name):.10g}, with a weight of their own."
            )

    def _add_special_flags(self, place: int, name: str) -> None:
        cuts = Cuts((), tuple(self._options.special[name]))
        by_slot, features = self._survey.cut_counts[name], cuts.features(name)
        for slot in map(cuts.slot_of, cuts.special):
            if by_slot[slot]:
                self._add_flag(place, Linear.of(features[slot]), float(by_slot[slot]))
        self._note_absent_codes(
            name, cuts, np.flatnonzero(by_slot == 0).tolist(), "is read as the median"
        )

    def _note_absent_codes(self, name: str, cuts: Cuts, empty: Sequence[int], rule: str) -> None:
        for code in cuts.special:
            if cuts.slot_of(code) in empty:
                self._notes.append(f"No row has {name}={number_text(code)}: that code {rule}.")

    def _add_flag(self, place: int, flag: Linear, count: float, **quick: Any) -> None:
        spread = spread_of(np.array([0.0, 1.0]), np.array([self._survey.weight - count, count]))
        self._dense.append(Dense(linear_text(flag), place, flag, spread, **quick))

    def _ordinary(self, spec: Input) -> Linear:
        """A numeric input, with its median in the place of a missing value or a special code."""
        name, raw = spec.name, build.value(spec.name)
        if special := self._options.special.get(name):
            return build.recode(raw, special, self._median(name))
        return build.fill(raw, self._median(name)) if spec.missing_ok else raw

    def _held_values(self, name: str) -> NDArray[Any]:
        values = self._data.held.values(name).astype(float)
        values[np.isin(values, self._options.special.get(name, ()))] = np.nan
        return values

    def _median(self, name: str) -> float:
        if name not in self._medians:
            values = self._held_values(name)
            if np.isnan(values).all():
                self._medians[name] = self._inputs[name].mean or 0.0
            else:
                [self._medians[name]] = quantiles(values, self._data.held.weights(), [0.5])
        return self._medians[name]

    def _add_terms(self) -> None:
        def parse(text: str) -> Linear:
            return written_terms.parse_written(text, self._inputs, self._ordinary)

        def sampled(linear: Linear) -> tuple[Floats, Floats | None]:
            held = self._data.held
            values = written_terms.TermReader([linear], self._inputs, held).values(slice(None))[
                :, 0
            ]
            # An imputed value is no observation.
            known = np.isfinite(values)
            for name in linear.names & self._survey.spreads.keys():
                known &= ~np.isnan(self._held_values(name))
            return values[known], held.weights(np.flatnonzero(known))

        terms, present = [], {column.linear for column in self._dense}
        for text in self._options.terms:
            spline = spline_terms(text, parse, sampled, self._notes)
            terms += [(text, parse(text))] if spline is None else spline[spline[0][1] in present :]
        self._add_computed([(text, len(self._inputs), linear) for text, linear in terms])

    def _add_computed(self, columns: Sequence[tuple[str, int, Linear]]) -> None:
        named = [(text, linear) for text, _, linear in columns]
        spreads = written_terms.survey_terms(named, self._inputs, self._data) if columns else []
        for (text, place, linear), spread in zip(columns, spreads, strict=True):
            if not spread.varies:
                self._leave_out(text, "the same in every row")
            elif written_terms.is_indicator(linear):
                self._dense.append(Dense(text, place, linear, spread))
            else:
                self._add_scaled(text, place, linear, spread)

    def _add_scaled(
        self, text: str, place: int, linear: Linear, spread: Spread, **quick: Any
    ) -> None:
        centre, scale = 0.0, 1.0
        if self._options.scale == "standard":
            centre, scale = spread.mean, spread.deviation
        elif self._options.scale == "minmax":
            centre, scale = spread.low, spread.high - spread.low
        elif self._options.scale == "robust":
            held = self._data.held
            values = written_terms.TermReader([linear], self._inputs, held).values(slice(None))
            low, centre, high = quantiles(values[:, 0], held.weights(), [0.25, 0.5, 0.75])
            scale = high - low or 1.0
        self._dense.append(Dense(text, place, linear, spread, centre, scale, **quick))


def _filled(spread: Spread, value: float) -> Spread:
    share = spread.missing / (spread.present + spread.missing)
    gap = value - spread.mean
    variance = (1 - share) * (spread.deviation**2 + share * gap**2)
    return spread._replace(mean=spread.mean + share * gap, deviation=math.sqrt(variance))
