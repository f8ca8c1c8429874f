"""Errors whose message is meant for the user. Commands print them without a traceback."""


class TreeshiftError(Exception):
    """An error that the user can correct."""


class SettingsError(TreeshiftError, ValueError):
    """A setting is invalid, or contradicts another."""


class DataError(TreeshiftError, ValueError):
    """An input file is missing or malformed."""


class ModelError(TreeshiftError):
    """A saved or pretrained model cannot be loaded."""


class DivergedError(TreeshiftError):
    """The loss stopped being a finite number."""

    START = "Training diverged to NaN"  # of its message, by which a failed run's cause is recognised


class MissingDataError(DataError):
    """A data file is absent, as opposed to malformed."""


def download_failure(error: BaseException) -> str:
    """Return the HTTP status of a failed download, which the hub's client reports as a missing model."""
    cause: BaseException | None = error
    while cause is not None:
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            hint = (
                ": access was refused; a private or gated model needs `hf auth login`" if status in (401, 403) else ""
            )
            return f"HTTP {status}{hint}"
        cause = cause.__cause__ or cause.__context__
    return type(error).__name__
