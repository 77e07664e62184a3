"""The names that programs and papers give their terms, in the language of `from_coefficients`."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from logit2code.errors import DataError, UnsupportedError
from logit2code.importers.printouts.printout import SAVED_FIT, CodedTerm, Row, not_a_row
from logit2code.importers.printouts.text import split_outside_brackets
from logit2code.model.inputs import Label
from logit2code.model.naming import label_text
from logit2code.model.term_parser import FUNCTIONS


class LevelList(tuple[Label, ...]):
    """A category's levels."""

    def find(self, text: str) -> str | None:
        """The level that a printout means by this text, whatever its letter case."""
        exact, loose = self._spellings
        return text if text in exact else loose.get(text.casefold())

    @cached_property
    def _spellings(self) -> tuple[set[str], dict[str, str]]:
        texts = [label_text(value) for value in reversed(self)]
        return set(texts), {key: text for text in texts for key in (text.casefold(), f"{text}.0")}


Levels = Mapping[str, LevelList]
Factor = str | CodedTerm

_NAME = r"`[^`]+`|Q\([\"'][^\"']+[\"']\)|[^\W\d][\w.$]*"
_WRAPPED = re.compile(rf"(?:(?:as\.factor|as\.character|factor|relevel|C)\()+({_NAME})(.*)")
_BRACKETED_LEVEL = re.compile(r"(.+?)\[(?:T\.)?(.*)\]")
_CONTRAST = re.compile(r"\[[SHD]\..*\]$|\)\.(?:Linear|Quadratic|Cubic)$|\[mean\]$|contr\.|\bPoly\b")
_FROM_THE_DATA = re.compile(
    r"(?<![\w.])(?:poly|scale|center|standardize|rcs|[nb]s|c[rc]|s|t[ei]|pspline|mean|sd)(?=\()"
)
_TWO_WORDS = re.compile(r"([^\W\d][\w.]*)(?: - | ?[:/+] ?)([^\W\d][\w.]*)")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def unquoted(name: str) -> str:
    return re.sub(r"^`(.+)`$|^Q\([\"'](.+)[\"']\)$", r"\1\2", name)


def written(factors: Sequence[Factor], levels: Levels) -> str:
    """The product as a term."""
    texts = []
    for factor in factors:
        if isinstance(factor, CodedTerm):
            name = quoted(factor.name)
            factor = " + ".join(
                f"{value!r}*({name}={level_of(factor.name, level, levels)})"
                for level, value in factor.values.items()
            )
        texts.append(factor)
    if len(texts) == 1 and isinstance(factors[0], str):
        return texts[0]
    return "*".join(f"I({text})" for text in texts)


def level_of(name: str, text: str, levels: Levels) -> str:
    """The level as `levels` spells it."""
    if name not in levels:
        raise DataError(
            f"{name!r} is a category, and the text does not list all its levels; give them, the "
            f"reference level included, as in --levels {name}=A,B,C."
        )
    if (found := levels[name].find(text)) is None:
        raise DataError(
            f"The text has {text!r} for {name!r}, which is not among its --levels; add it, or if "
            f"it numbers a contrast, fit with treatment contrasts or {SAVED_FIT}."
        )
    return found


def from_formula(name: str, levels: Levels, variables: Collection[str] = ()) -> list[Factor]:
    """A name as R or statsmodels makes it. `variables` are those of the formula, if it is known."""
    if whole := _category(name, levels):
        return [whole]
    parts = split_outside_brackets(name, r":(?! )")
    factors = [_formula_factor(part, levels, variables) for part in parts]
    # Without its levels, R's `sexmale` is an input, and its own name may hold a colon.
    is_split_level = variables and not all(_variable_of(part, variables) for part in parts)
    return [quoted(name)] if is_split_level and len(parts) > 1 else factors


def _formula_factor(part: str, levels: Levels, variables: Collection[str]) -> Factor:
    if part not in variables and (known := _category(part, levels)):
        return known
    if power := re.fullmatch(r"poly\(([^,]+), [^,]+, raw = T(?:RUE)?\)([0-9])", part):
        return f"I(({power[1]})^{power[2]})"
    _refuse_lost_parts(part, variables)
    if found := _BRACKETED_LEVEL.fullmatch(part):
        inner = _WRAPPED.fullmatch(found[1])
        subject, level = inner[1] if inner else found[1], found[2]
        if level not in ("True", "False") or unquoted(subject) in levels:
            if re.fullmatch(_NAME, subject):
                return CodedTerm(unquoted(subject), {level: 1})
            return quoted(part)
        part = subject + level.upper()
    elif found := _WRAPPED.fullmatch(part):
        arguments, _, level = found[2].rpartition(")")
        if "labels" in arguments or not found[2].startswith((",", ")")):
            raise UnsupportedError(f"Cannot rebuild the levels of {part!r}; {SAVED_FIT}.")
        return CodedTerm(unquoted(found[1]), {level: 1})
    if part not in variables and (found := re.fullmatch(r"(.+)(TRUE|FALSE)", part)):
        subject = _formula_factor(found[1], levels, [found[1]])
        return subject if found[2] == "TRUE" else f"I(1 - {subject})"
    if call := re.match(r"(?:np\.|numpy\.|math\.)?([\w.]+)\(", part):
        if call[1].lower() in FUNCTIONS and part.endswith(")"):
            return part
        is_formula = call[1] in ("cut", "ifelse", "interaction") or part.endswith(")")
        if call[1] != "Q" and (is_formula or any(v.startswith(call[0]) for v in variables)):
            raise UnsupportedError(f"Cannot rebuild {call[1]}() in {part!r}; {SAVED_FIT}.")
    owner = _variable_of(part, variables) or part
    if owner != part and unquoted(owner) in levels:
        return CodedTerm(unquoted(owner), {part[len(owner) :]: 1})
    return quoted(unquoted(part))


def _variable_of(name: str, variables: Collection[str]) -> str | None:
    """The longest of the variables that starts the name."""
    return next((name[:end] for end in range(len(name), 0, -1) if name[:end] in variables), None)


def _refuse_lost_parts(name: str, variables: Collection[str] = ()) -> None:
    if found := _FROM_THE_DATA.search(name):
        raise UnsupportedError(
            f"The term {name!r} uses {found[0]}(), which depends on training data that the text "
            f"does not hold; {SAVED_FIT}."
        )
    if _CONTRAST.search(name) or (name not in variables and re.search(r"[\w)`]\.[LQ]$", name)):
        raise UnsupportedError(
            f"The term {name!r} is an ordered factor's polynomial contrast, or another that is not "
            f"a treatment contrast; fit with treatment contrasts, or {SAVED_FIT}."
        )


def _category(text: str, levels: Levels) -> CodedTerm | None:
    """`sexmale`, `sex_male`, `Sex: male` or `sex (male)`, where the levels of `sex` are known."""
    for name in sorted(levels, key=len, reverse=True):
        for start in (name, quoted(name)):
            if text.casefold().startswith(start.casefold()):
                rest = text[len(start) :]
                bare = re.sub(r"^ ?\((.*)\)$|^(?: ?[:=,–] ?| - |[_ ])", r"\1", rest)
                for level in map(levels[name].find, (rest, bare)):
                    if level is not None:
                        return CodedTerm(name, {level: 1})
    return None


def name_rows(rows: Sequence[Row], levels: Levels) -> list[Row]:
    """Give factors to the rows that have none, which people wrote, and drop the headings."""
    names, named, group = {row.name for row in rows}, [], ""
    for row in rows:
        if row.factors == []:
            group = next((n for n in levels if n.casefold() == row.name.casefold()), "")
            if not group:
                raise DataError(
                    f"{str(not_a_row(row.line))[:-1]}. If it heads the levels of a category, give "
                    "them with --levels."
                )
            continue
        if group and (level := levels[group].find(row.name)) is not None:
            row.factors = [CodedTerm(group, {level: 1})]
        elif row.factors is None and not row.is_intercept:
            row.factors, group = _from_label(row.name, levels, names), ""
        named.append(row)
    return named


def _from_label(label: str, levels: Levels, names: set[str]) -> list[Factor]:
    if label.startswith("`"):
        return [label]
    if whole := _category(label, levels):
        return [whole]
    parts = split_outside_brackets(label, ":")
    is_printed = re.search(r"\[T\.|\w(?:TRUE|FALSE)\b|^(?:as\.)?factor\(|\)TRUE|raw = T", label)
    if is_printed or any(_category(part, levels) for part in parts):
        return [
            _formula_factor(part, levels, ()) if is_printed else _category(part, levels) or part
            for part in parts
        ]
    _refuse_lost_parts(label)
    if label.endswith("'") and label.rstrip("'") in names:
        raise UnsupportedError(f"The term {label!r} is part of an rcs() spline; {SAVED_FIT}.")
    found = _TWO_WORDS.fullmatch(label)
    if found and not names & set(found.groups()) and not re.search(r"\w[:+] ", label):
        raise DataError(
            f"{label!r} could be a label or arithmetic; write `{label}` for one input of that "
            f"name, or ({label}) for arithmetic on two."
        )
    return [label]
