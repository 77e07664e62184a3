"""What the printers of all languages share.

sympy's `Printer` sends each node to the method named `_print_<its class>`. This one adds sums and
products in the usual infix notation, leaves the nodes of `symbolic.nodes` to each language, and
raises on anything else instead of guessing.
"""

from collections.abc import Callable, Sequence

from sympy import Add, Expr, Float, Mul
from sympy.printing.printer import Printer

from logit2code.model.terms import readable_edge, without_noise
from logit2code.symbolic.nodes import Below, Equal, Test
from logit2code.symbolic.program import terms_of

INDENT = "    "

# Most parsers recurse once for each term of a flat sum, and fail at a few hundred.
_LONGEST_FLAT_SUM = 64
_GROUP = 32

Term = tuple[str, str]  # "+" or "-", and the text without its sign


class CodePrinter(Printer):  # type: ignore[misc]
    printmethod = "_logit2code"
    loose: tuple[type, ...] = (Add,)  # nodes that need brackets inside a product
    space = " "
    equal, not_equal = "==", "!="

    def __call__(self, node: Expr) -> str:
        return str(self._print(node))

    def emptyPrinter(self, node: object) -> str:
        raise TypeError(f"{type(self).__name__} cannot print a {type(node).__name__}")

    def literal(self, value: float) -> str:
        return repr(value)

    def narrow(self, value: float) -> float:
        """The number that this language will take the value for."""
        return value

    def edge(self, edge: float) -> tuple[float, bool]:
        return narrow_edge(edge, self.narrow)

    def operand(self, node: Expr) -> str:
        text = self(node)
        return f"({text})" if isinstance(node, self.loose) or text.startswith("-") else text

    def divisor(self, node: Expr) -> str:
        return f"({self(node)})" if isinstance(node, Mul) else self.operand(node)

    def terms(self, node: Expr) -> list[Term]:
        return [self._signed(term) for term in terms_of(node)]

    def lines(self, node: Expr) -> str:
        """A sum with one term a line."""
        return self.join(self.terms(node), "\n") if isinstance(node, Add) else self(node)

    def join(self, terms: Sequence[Term], between: str) -> str:
        while len(terms) > _LONGEST_FLAT_SUM:
            groups = (terms[start : start + _GROUP] for start in range(0, len(terms), _GROUP))
            terms = [("+", self.bracket(self.join(group, between))) for group in groups]
        (first_sign, first), *rest = terms
        later = (f"{sign}{self.space}{text}" for sign, text in rest)
        return between.join([first if first_sign == "+" else f"-{first}", *later])

    def bracket(self, text: str) -> str:
        return f"(\n{indent(text)}\n)" if "\n" in text else f"({text})"

    def _signed(self, term: Expr) -> Term:
        if isinstance(term, Float):
            return "-" if float(term) < 0 else "+", self.literal(abs(float(term)))
        if not isinstance(term, Mul):
            return "+", self.operand(term)
        first, *rest = term.args
        if not isinstance(first, Float):
            return "+", self._product([self.operand(factor) for factor in term.args])
        sign, weight = self._signed(first)
        factors = [self.operand(factor) for factor in rest]
        return sign, self._product(factors if abs(float(first)) == 1 else [weight, *factors])

    def _product(self, factors: list[str]) -> str:
        return f"{self.space}*{self.space}".join(factors)

    def _print_Float(self, node: Float) -> str:
        return self.literal(float(node))

    def _print_Add(self, node: Expr) -> str:
        terms = self.terms(node)
        return self.join(terms, self.space if len(terms) < 4 or not self.space else "\n")

    _print_Mul = _print_Add

    def _print_Below(self, node: Below) -> str:
        value, edge = node.args
        limit, inclusive = self.edge(float(edge))
        return self.compare(self.operand(value), "<=" if inclusive else "<", self.literal(limit))

    def _print_Equal(self, node: Equal) -> str:
        return self.compare(self.operand(node.args[0]), self.equal, self(node.args[1]))

    def _print_Test(self, node: Test) -> str:
        relation = self.not_equal if node.name == "!=" else node.name
        return self.compare(self.operand(node.operands[0]), relation, self.literal(0.0))

    def compare(self, left: str, relation: str, right: str) -> str:
        return self.space.join([left, relation, right])


def narrow_edge(edge: float, narrow: Callable[[float], float]) -> tuple[float, bool]:
    """The number to compare with, and whether it belongs to the bin below.

    A narrow format takes a whole stretch of doubles for one number, which must go to one side.
    It goes where the likeliest value in the stretch does: a round number if the edge is one but
    for rounding noise (an age of 30 against 30.00000000000001), and otherwise the edge itself,
    which is often a value from the training data.
    """
    exact, inclusive = readable_edge(edge)
    narrowed = narrow(exact)
    likeliest = without_noise(exact) if narrowed else 0.0
    if likeliest != exact and narrow(likeliest) == narrowed:
        return narrowed, likeliest < edge
    return narrowed, inclusive


def indent(text: str, levels: int = 1) -> str:
    """Only "\\n" breaks a line here: other separators may stand inside users' text."""
    margin = INDENT * levels
    return margin + text.replace("\n", "\n" + margin)
