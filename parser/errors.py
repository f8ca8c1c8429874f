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

    START = "Training diverged to NaN"  # of its message, by which a failed run's cause is recognised


class MissingDataError(DataError):
    """Data that is not here, as opposed to data that is wrong."""


def download_failure(error: BaseException) -> str:
    """Return the HTTP status behind a failed download, since the hub's client words a refusal as an absent model."""
    cause: BaseException | None = error
    while cause is not None:
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            hint = (
                ": access was refused; a private or gated model needs `hf auth login`" if status in (401, 403) else ""
            )
            return f"HTTP {status}{hint}"
        cause = cause.__cause__ or cause.__context__
    return type(error).__name__
