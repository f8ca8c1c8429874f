"""Finding a saved model by its name on the Hugging Face hub."""

import re
from pathlib import Path

from treeshift.parser.errors import ModelError
from treeshift.parser.manifest import MANIFEST

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.A)


def is_hub_name(name: str) -> bool:
    """Return whether a name has the form of a hub model's, with or without its owner."""
    return bool(_NAME.fullmatch(name if "/" in name else f"owner/{name}"))


def located(model: str | Path) -> Path:
    """The path itself; or, for an OWNER/NAME of which no part is on disk, its download."""
    name = str(model)
    if isinstance(model, Path) or not _NAME.fullmatch(name) or Path(name).parent.exists():
        return Path(model)
    import huggingface_hub  # slow to import

    try:
        huggingface_hub.hf_hub_download(name, MANIFEST)  # before gigabytes of some other kind of model
        return Path(huggingface_hub.snapshot_download(name))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise ModelError(
            f"There is no saved model in {name}, and none could be downloaded ({cause_of(error)})."
        ) from None


def cause_of(error: BaseException) -> str:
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
