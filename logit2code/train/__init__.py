"""From data to a Model.

rows -> survey -> planning -> design -> matrix -> objective -> solver -> assembly
"""

from logit2code.train.evidence import Bin, BinTable, bin_tables
from logit2code.train.fitting import fit, fit_batches
from logit2code.train.options import Options
from logit2code.train.validation import Validation, cross_validate

__all__ = [
    "Bin",
    "BinTable",
    "Options",
    "Validation",
    "bin_tables",
    "cross_validate",
    "fit",
    "fit_batches",
]
