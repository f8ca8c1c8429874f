"""Finding a saved model by its name on the Hugging Face hub."""

import re
from pathlib import Path

from treeshift.parser.errors import ModelError
from treeshift.parser.manifest import MANIFEST

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.A)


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
            f"There is no saved model in {name}, and none could be downloaded ({type(error).__name__})."
        ) from None
