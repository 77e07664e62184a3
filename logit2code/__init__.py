"""Logistic regression as verified SQL, Excel, C and Python scorers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logit2code.errors import (
    DataError,
    EngineError,
    EngineMissingError,
    Error,
    FitError,
    ModelError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from logit2code.importers.equation import from_coefficients as from_coefficients
    from logit2code.importers.sklearn import from_sklearn as from_sklearn
    from logit2code.importers.spark import from_spark as from_spark
    from logit2code.importers.statsmodels import from_statsmodels as from_statsmodels
    from logit2code.model.core import Model as Model
    from logit2code.model.core import load as load
    from logit2code.model.scorecard import scorecard as scorecard
    from logit2code.targets.c import to_c as to_c
    from logit2code.targets.excel import to_excel as to_excel
    from logit2code.targets.excel import to_workbook as to_workbook
    from logit2code.targets.export import Export as Export
    from logit2code.targets.python import to_python as to_python
    from logit2code.targets.sql import to_sql as to_sql
    from logit2code.train import cross_validate as cross_validate
    from logit2code.train import fit as fit
    from logit2code.verification import verify as verify

# Each name is imported when first used, so that no program pays for sympy or Polars unasked.
_HOMES = {
    "Export": "targets.export",
    "Model": "model.core",
    "cross_validate": "train",
    "fit": "train",
    "from_coefficients": "importers.equation",
    "from_sklearn": "importers.sklearn",
    "from_spark": "importers.spark",
    "from_statsmodels": "importers.statsmodels",
    "load": "model.core",
    "scorecard": "model.scorecard",
    "to_c": "targets.c",
    "to_excel": "targets.excel",
    "to_python": "targets.python",
    "to_sql": "targets.sql",
    "to_workbook": "targets.excel",
    "verify": "verification",
}

__all__ = [
    "DataError",
    "EngineError",
    "EngineMissingError",
    "Error",
    "FitError",
    "ModelError",
    "UnsupportedError",
]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
