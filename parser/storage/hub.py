"""Finding a saved model by its name on the Hugging Face hub."""

import re
from pathlib import Path

from treeshift.parser.errors import ModelError, download_failure
from treeshift.parser.storage.manifest import MANIFEST

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.A)


def is_hub_name(name: str) -> bool:
    """Return whether a name has the form of a hub model's, with or without its owner."""
    return bool(_NAME.fullmatch(name if "/" in name else f"owner/{name}"))


def located(model: str | Path) -> Path:
    """Return a model's folder. OWNER/NAME is downloaded from the hub, unless it starts with a local path."""
    name = str(model)
    if isinstance(model, Path) or not _NAME.fullmatch(name) or Path(name).parent.exists():
        return Path(model)
    import huggingface_hub  # slow to import

    try:
        huggingface_hub.hf_hub_download(name, MANIFEST)  # before gigabytes of some other kind of model
        return Path(huggingface_hub.snapshot_download(name))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise ModelError(
            f"There is no saved model in {name}, and none could be downloaded ({download_failure(error)})."
        ) from None
