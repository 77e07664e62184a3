"""What a model asks of a number that a double or a float cannot give."""

from collections.abc import Callable, Iterator
from itertools import product

from logit2code.errors import UnsupportedError
from logit2code.model.definition import Definition
from logit2code.model.inputs import Input
from logit2code.targets.printer import narrow_edge

_LARGEST_EXACT = 2**53 - 1


def require_exact_labels(model: Definition) -> None:
    """For a target that holds levels and classes as doubles, where long codes would merge."""
    owners = [(f"The input {spec.name!r}", spec.levels) for spec in model.inputs]
    for owner, labels in [*owners, ("The outcome", model.classes)]:
        for label in labels:
            if isinstance(label, int) and abs(label) > _LARGEST_EXACT:
                raise UnsupportedError(
                    f"{owner} has the code {label}, and this target holds whole numbers only up to "
                    f"{_LARGEST_EXACT:,}; make such codes text before fitting."
                )


def misbinned_inputs(model: Definition, narrow: Callable[[float], float]) -> Iterator[Input]:
    """The inputs with a training value that `narrow` would put on the wrong side of an edge."""
    for spec in model.inputs:
        for edge, value in product(spec.edges, spec.near_edges):
            limit, inclusive = narrow_edge(edge, narrow)
            narrowed = narrow(value)
            if (narrowed <= limit if inclusive else narrowed < limit) != (value < edge):
                yield spec
                break
