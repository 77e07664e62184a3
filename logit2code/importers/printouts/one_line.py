"""An equation as a paper writes it: `logit = -0.45 + 0.81*RTS`, or `P = 1/(1 + exp(-(...)))`."""

import re
from collections.abc import Sequence
from itertools import accumulate

from logit2code.errors import DataError
from logit2code.importers.equation import NUMBERED_NAMES, hyphen_question
from logit2code.importers.printouts import terms
from logit2code.importers.printouts.printout import INTERCEPT, Printout, Row, not_a_row, screen
from logit2code.importers.printouts.text import (
    NUMBER,
    Line,
    PrintedNumber,
    number,
    open_brackets,
    refuse_thousands,
    split_outside_brackets,
)
from logit2code.model.term_parser import MAX_DEPTH

_SPELLINGS = str.maketrans("−–[]{}×", "--()()*")
_EQUALS = r"(?<![<>!=])=(?!=)"
_P = r"[^()/+-]+(?:\([^()/+-]+\))?"
_LOGIT = re.compile(
    rf"logit(?:\({_P}\)|{_P})?|(?:log|ln)-?\(?odds\)?(?:\({_P}\)|of{_P})?|lp|linearpredictor|"
    rf"(?:log|ln)\((?P<p>{_P})/\(?1-(?P=p)\)?\)"
)
_EXP = r"(?:exp|e ?\^|e ?\*\*) ?"
_INVERSE = re.compile(rf"1 ?/ ?\( ?1 ?\+ ?{_EXP}(.+)\)", re.IGNORECASE)
_SHARE = re.compile(rf"{_EXP}(.+?) ?/ ?\( ?1 ?\+ ?{_EXP}\1 ?\)", re.IGNORECASE)
# The sign of an exponent stands between a number's `e` and a whole number.
_SIGN = r"(?:(?<![0-9.][eE])|(?![-+][0-9]+(?![0-9.,])))(?<![*/^·<>=≤≥])(?<![*/^·<>=≤≥] )(?=[-+])"
# Outside backticks, each of these shows that something was lost in copying.
_DAMAGE = {
    r"(?<![\w.])[0-9.]+(?:(?: ?[*xX] ?10 ?| [eE] ?|[eE] )[-+] ?[0-9]|"
    r"[eE][-+](?![0-9]))": "could be a power of ten; write such a number as 1.5e-3",
    r"[0-9.] [0-9]|[\w)] [0-9]*[.,·][0-9]|\.[0-9]+\.[0-9]": "has a number that is broken, or that "
    "follows no sign; correct it, or put a name in `backticks`",
    r"—|[-+] ?\+|[-+*/^] ?[*/^)](?<!\*\*)|[*/^]$": "lacks a term or a plain sign; correct it, or "
    "put a name in `backticks`",
}
_HYPHENED_WORDS = re.compile(
    r"(?<![^\W\d])(?:[^\W\d]{2,}-[^\W\d]|[^\W\d_]-[^\W\d]{2})\w*(?:-[^\W\d]\w*)*"
)
_HYPHENED_NUMBER = re.compile(r"(?<![^\W\d])(?![eE]-|_)([^\W\d]\w{0,40})-[0-9]+(?![0-9.,·])")
_TIMES = r"(?: ?[*·] ?| [xX] (?=[\w(`])| ?(?=[^\W\d]|[(`]))"


def recognises(lines: Sequence[Line]) -> bool:
    """A table may have `stage=2 or more` too, but with a number at the end of the line."""
    equation = rf"{_EQUALS}(?=.*[-+−–*×]) ?(?:[(\[]?[-−–]? ?{NUMBER}.*[^\W\d]|{_EXP})"
    equation += r"|^(?i:logit|log.odds)\b.*=.*[-+−–*×]"
    row = rf"(?:\t|[^0-9][,;] ?){NUMBER}$"
    firsts = (re.split(r"[ ,;]", line.words.strip('"| '))[0] for line in lines)
    return not any(map(INTERCEPT.fullmatch, firsts)) and any(
        re.search(equation, line.words) and not re.search(row, line.text) for line in lines
    )


def read(lines: Sequence[Line], levels: terms.Levels) -> Printout:
    start = next(i for i, line in enumerate(lines) if "=" in line.text)
    screen(lines[:start], scales=True)
    text, depth = "", 0
    for line in lines[start:]:
        if depth > 0 or text.endswith(tuple("-+−–*×=")) or line.words[0] in "-+−–=":
            text += f" {line.words}"
        elif "=" in line.text:
            text += f"; {line.words}"
        else:
            raise not_a_row(line)
        depth += open_brackets(line.words)
    text = re.sub(r",? (?:where|with) ", "; ", text.translate(_SPELLINGS), flags=re.IGNORECASE)
    equations = [_sides(part) for part in text.split(";") if part.strip(" ,")]
    line, inner, sign = lines[start], None, 1.0
    for _, right in equations:
        if found := _INVERSE.fullmatch(right) or _SHARE.fullmatch(right):
            inner, sign = _argument(found[1], -1.0 if found.re is _INVERSE else 1.0, line)
    sums = [pair for pair in equations if not re.match(rf"1 ?/|{_EXP}", pair[1], re.IGNORECASE)]
    rows = None
    if inner is not None and len(equations) == 1:
        rows = _rows(inner, sign, line)
    elif len(sums) == 1 and len(equations) == 1 + (inner is not None):
        left, right = sums[0]
        if left == inner or (inner is None and _LOGIT.fullmatch(left.lower().replace(" ", ""))):
            rows = _rows(right, sign, line)
    if rows is None or any(re.match(r"\(?1 ?-", left) for left, _ in equations):
        raise DataError(
            f"{line} is not one equation that is known to be logistic; if it gives the log-odds, "
            "write it as 'logit = -0.45 + 0.81*x'."
        )
    printout = Printout(rows, is_logistic=True, is_from_program=False)
    if event := re.search(r"= ?([01]) ?[)|]", " ".join(left for left, _ in equations)):
        printout.modelled = event[1]
    return printout


def _sides(equation: str) -> tuple[str, str]:
    """`logit(p) = ln(p/(1-p)) = ...` names its sum twice, and a term may be `sex=male`."""
    left, *rest = split_outside_brackets(equation, _EQUALS)
    while len(rest) > 1 and _LOGIT.fullmatch(rest[0].lower().replace(" ", "")):
        left, *rest = rest
    return left, "=".join(rest).rstrip(".,")


def _argument(text: str, sign: float, line: Line) -> tuple[str, float]:
    """The exponent without its outer brackets and sign."""
    bare = text.strip().removeprefix("-").strip()
    if not re.fullmatch(r"\w+", bare) and _unbracketed(bare) == bare:
        raise DataError(f"{line} does not show where its exponent ends; put that in brackets.")
    text = _unbracketed(text)
    if text.startswith("-") and len(split_outside_brackets(text[1:], _SIGN)) == 1:
        return _unbracketed(text[1:]), -sign
    return text, sign


def _unbracketed(text: str) -> str:
    text = text.strip()
    for _ in range(MAX_DEPTH):
        is_wrapped = text.startswith("(") and text.endswith(")")
        if not is_wrapped or split_outside_brackets(text, r"(?<=\))")[0] != text:
            break
        text = text[1:-1].strip()
    return text


def _rows(text: str, sign: float, line: Line) -> list[Row]:
    bare = re.sub(r"`[^`]*`", "_", text)
    if found := _HYPHENED_WORDS.search(bare):
        raise DataError(f"In the equation, {hyphen_question(found[0])}")
    for pattern, cause in _DAMAGE.items():
        if found := re.search(pattern, bare):
            before = bare[: found.start()].rpartition(" ")[2]
            after = bare[found.end() :].partition(" ")[0]
            around = before[-60:] + found[0] + after[:60]
            raise DataError(f"In the equation, {around!r} {cause}.")
    depths = [0, *accumulate((mark == "(") - (mark == ")") for mark in bare)]
    if depths[-1] or min(depths) < 0:
        raise DataError(f"{line} has brackets that do not match; give the whole equation.")
    if max(depths) > MAX_DEPTH:
        raise DataError(f"{line} has over {MAX_DEPTH} nested brackets; simplify it.")
    refuse_thousands(re.findall(NUMBER, re.sub(r"\w\([^()]*\)", "", bare)))
    return _summands(text, sign, line)


def _summands(text: str, sign: float, line: Line) -> list[Row]:
    _refuse_split_names(_unbracketed(text))
    rows, own = [], sign
    for piece in split_outside_brackets(_unbracketed(text), _SIGN):
        own *= -1 if piece.startswith("-") else 1
        if not (piece := piece.lstrip("+- ")):
            continue
        # Brackets around a comparison hold one term, and any others a sum.
        inside = _unbracketed(piece)
        if inside != piece and len(split_outside_brackets(inside, "[<>≤≥]|[=!]=")) == 1:
            rows += _summands(piece, own, line)
        else:
            digits, name = _weighted(piece)
            if number(name):
                raise DataError(f"{piece[:60]!r} multiplies two numbers; write it as one.")
            if re.fullmatch(r"\w+ ?[/:] ?\w+", name):  # Here it is arithmetic, not a label.
                name = f"({name})"
            weight = number(digits) or PrintedNumber(1.0, 0.0)
            rows.append(Row(line, name, {"estimate": weight._replace(value=own * weight.value)}))
        own = sign
    if not text.strip() or text.rstrip()[-1] in "+-":
        raise DataError(f"{line} is cut short; give the whole equation.")
    return rows


def _refuse_split_names(text: str) -> None:
    """Where a sum has spaces round its other signs, `0.2*IL-6` need not be two of its terms."""
    bare = re.sub(r"`[^`]*`", "_", text)
    is_spaced = re.search(r" [-+] ", bare)
    for found in _HYPHENED_NUMBER.finditer(bare):
        may_be_name = is_spaced or NUMBERED_NAMES.fullmatch(found[0])
        if may_be_name and not open_brackets(bare[: found.start()]):
            raise DataError(f"In the equation, {hyphen_question(found[0])}")


def _weighted(piece: str) -> tuple[str, str]:
    """A product's coefficient and its term."""
    if number(piece):
        return piece, "Intercept"
    if found := re.fullmatch(rf"(?:((?>{NUMBER}))|\(({NUMBER})\)){_TIMES}(.+)", piece):
        return found[1] or found[2], found[3]
    if found := re.fullmatch(rf"([^<>=≤≥]+?|\(.+\)) ?(?<!\*)\* ?\(?({NUMBER})\)?", piece):
        return found[2], found[1]
    return "", piece
