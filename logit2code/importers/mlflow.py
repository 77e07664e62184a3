"""A model that MLflow saved, read without MLflow."""

import os
import re
from pathlib import Path
from typing import Any

from logit2code.errors import DataError, UnsupportedError
from logit2code.importers.pickles import read_object
from logit2code.importers.sklearn import from_sklearn
from logit2code.importers.statsmodels import from_statsmodels
from logit2code.model.core import Model

_FILE_KEYS = {"sklearn": "pickled_model", "statsmodels": "data"}


def from_mlflow(
    folder: str | os.PathLike[str], data: Any = None, *, trust: bool = False, unscaled: bool = False
) -> Model:
    """Import the scikit-learn or statsmodels model in an MLflow folder, as a `Model`.

    Args:
        folder: The folder that holds the file MLmodel.
        data: Sample rows of raw data. They give the inputs' ranges and are checked too.
        trust: Allow a pickle to be opened, which can run any code.
        unscaled: Insist that `data` is in the units of the fit, although its scores are extreme.
    """
    return from_fitted(read_object(saved_file(Path(folder)), trust), data, unscaled=unscaled)


def from_fitted(fitted: Any, data: Any, *, unscaled: bool) -> Model:
    """The model of an object that was read from a file."""
    if not type(fitted).__module__.startswith("statsmodels."):
        return from_sklearn(fitted, data, unscaled=unscaled)
    if data is not None:
        raise DataError("A statsmodels result is checked on its own data; leave data (--data) out.")
    return from_statsmodels(fitted)


def saved_file(folder: Path) -> Path:
    """The file that holds the fitted object."""
    if not (folder / "MLmodel").is_file():
        raise DataError(f"{folder} has no file MLmodel; give the folder of one MLflow model.")
    text = (folder / "MLmodel").read_text("utf-8", "replace")
    # MLflow writes its YAML in block style, with two spaces for each level.
    for flavor, key in _FILE_KEYS.items():
        if found := re.search(
            rf"^  {flavor}:\n(?:    .*\n)*?    {key}: ['\"]?([\w.-]+)['\"]?$", text, re.M
        ):
            if not (folder / found[1]).is_file():
                raise DataError(f"{folder} lacks the file {found[1]!r}; copy the whole folder.")
            return folder / found[1]
    raise UnsupportedError(
        f"{folder} holds no model of the sklearn or statsmodels flavor; log the fitted object "
        "with mlflow.sklearn or mlflow.statsmodels."
    )
