"""Fetching a treebank file, and checking it before it is kept."""

import hashlib
import http.client
import logging
import os
import shutil
import urllib.error
import urllib.request
from pathlib import Path

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from treeshift.experiments.data.catalogue import SPLITS, Entry
from treeshift.experiments.display import Display
from treeshift.parser.errors import DataError
from treeshift.parser.files import replacing
from treeshift.parser.reading import read

log = logging.getLogger(__name__)

MIRROR_VARIABLE = "TREESHIFT_UD_URL"
_GITHUB = "https://raw.githubusercontent.com/UniversalDependencies"
_TIMEOUT = 30


def blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def download(entry: Entry, release: str, split: str, target: Path) -> None:
    name = entry.file_name(split)
    url = f"{os.environ.get(MIRROR_VARIABLE, _GITHUB).rstrip('/')}/{entry.repository}/r{release}/{name}"
    log.info("Downloading %s, UD %s. Licence: %s.", name, release, entry.licence)
    try:
        with replacing(target) as scratch:
            _fetch(url, scratch, name)
            with scratch.open("rb") as file:
                if file.read(200).lstrip().startswith(b"<"):
                    raise DataError("the server sent a web page in place of the data")
            if release != entry.release:
                read(scratch)  # no checksum is known, so it must at least be a treebank
            elif blob_id(scratch) != entry.blob_ids[SPLITS.index(split)]:
                raise DataError("what arrived does not match the release's checksum")
    except (OSError, http.client.HTTPException, DataError) as error:
        reason = error.reason if isinstance(error, urllib.error.URLError) else error
        raise DataError(
            f"{target} is missing, and downloading {url} failed: {str(reason).splitlines()[0]}.\n"
            "Put the file there, or point data_dir (or TREESHIFT_DATA) at a folder that has it, or give "
            "this treebank a stand-in with pairing.large.dir=FOLDER or pairing.small.dir=FOLDER."
        ) from None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code >= 500 or error.code == 429
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    return isinstance(cause, ConnectionError | TimeoutError | http.client.HTTPException)


@retry(retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=wait_exponential(), reraise=True)
def _fetch(url: str, target: Path, name: str) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, target.open("wb") as file, Display() as display:
        size = int(response.headers.get("Content-Length") or 0)
        shutil.copyfileobj(display.reading(response, name, size), file)
        if file.tell() < size:
            raise ConnectionError(f"it was cut short after {file.tell():,} of {size:,} bytes")
