"""Importing a library that only one of the package's extras installs."""

import importlib
from types import ModuleType

from logit2code.errors import EngineMissingError


def library(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = f"run pip install 'logit2code[{extra}]'"
        raise EngineMissingError(f"{module} is not installed; {fix}") from error
