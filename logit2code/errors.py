"""The exception types. Each message is one sentence with the cause and the fix."""


class Error(Exception):
    """Bad input of any kind."""


class DataError(Error):
    """A table, file or column that cannot be used as it is."""


class ModelError(Error):
    """A model that is damaged, inconsistent or past a limit."""


class FitError(Error):
    """A fit that has no trustworthy answer."""


class UnsupportedError(Error):
    """A foreign object that cannot be imported, or a model that a target cannot hold."""


class EngineError(Error):
    """An engine rejected or crashed on generated code."""


class EngineMissingError(Error):
    """An engine is not installed, so nothing was run."""
