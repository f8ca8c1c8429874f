"""Errors whose message is meant for the user. Commands print them without a traceback."""


class TreeshiftError(Exception):
    """Something the user can put right."""


class SettingsError(TreeshiftError, ValueError):
    """A setting is invalid, or contradicts another."""


class DataError(TreeshiftError, ValueError):
    """An input file is missing or malformed."""


class ModelError(TreeshiftError):
    """A saved or pretrained model cannot be loaded."""


class DivergedError(TreeshiftError):
    """The loss stopped being a finite number."""


class MissingDataError(DataError):
    """Data that is not here, as opposed to data that is wrong."""
