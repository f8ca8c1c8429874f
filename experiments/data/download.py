"""Fetching a treebank, and checking it before it is kept."""

import hashlib
import logging
import os
import re
import shutil
import zipfile
import zlib
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from treeshift.experiments.data.catalogue import SPLITS, CatalogueEntry
from treeshift.experiments.display import Display
from treeshift.parser.errors import DataError, MissingDataError
from treeshift.parser.reading import read
from treeshift.parser.system.files import new_folder, replacing

log = logging.getLogger(__name__)

MIRROR_VARIABLE = "TREESHIFT_UD_URL"
_GITHUB = "https://raw.githubusercontent.com/UniversalDependencies"
_ARCHIVES = "https://github.com/UniversalDependencies"
_KEPT_MEMBER = re.compile(r"[^/]+/([\w.-]+\.conllu|README\.\w+|LICENSE\.txt)")
_TIMEOUT, _BACKOFF_SECONDS = 30, 1
_PASSING_STATUSES = (429, 500, 502, 503, 504)


def blob_id(path: Path) -> str:
    """Return the checksum that git has for a file."""
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def download(entry: CatalogueEntry, release: str, split: str, target: Path) -> None:
    """Download one split of a catalogued treebank, and keep it only if it is well-formed."""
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
    except (OSError, DataError) as error:
        raise _failure(target, url, error) from None


def download_treebank(repository: str, release: str, target: Path) -> None:
    """Download any UD treebank from its tag's archive, since the files' names cannot be told from the treebank's."""
    url = f"{os.environ.get(MIRROR_VARIABLE, _ARCHIVES).rstrip('/')}/{repository}/archive/refs/tags/r{release}.zip"
    log.info("Downloading %s, UD %s. Its licence will be in %s.", repository, release, target / "LICENSE.txt")
    try:
        with new_folder(target) as unpacked:
            packed = unpacked.with_name("archive.zip")
            _fetch(url, packed, repository)
            unpacked.mkdir()
            with zipfile.ZipFile(packed) as archive:
                for member in filter(None, map(_KEPT_MEMBER.fullmatch, archive.namelist())):
                    (unpacked / member[1]).write_bytes(archive.read(member[0]))
            if not any(unpacked.glob("*.conllu")):
                raise DataError("the archive holds no CoNLL-U file")
    except (OSError, DataError, zipfile.BadZipFile, zlib.error) as error:
        raise _failure(target, url, error) from None


def _failure(target: Path, url: str, error: Exception) -> MissingDataError:
    return MissingDataError(
        f"{target} is missing, and downloading {url} failed: {str(error).partition(chr(10))[0]}.\n"
        "Put it there, or point data_dir (or TREESHIFT_DATA) at a folder that has it, or give "
        "this treebank a stand-in with pairing.large.dir=FOLDER or pairing.small.dir=FOLDER."
    )


def _fetch(url: str, target: Path, name: str) -> None:
    from urllib.request import url2pathname  # these are slow to import

    import requests
    from urllib3 import Retry

    if url.startswith("file:"):  # a mirror on this machine
        shutil.copyfile(url2pathname(urlsplit(url).path), target)
        return
    with requests.Session() as session:
        retries = Retry(2, backoff_factor=_BACKOFF_SECONDS, status_forcelist=_PASSING_STATUSES, raise_on_status=False)
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=retries))
        response = session.get(url, timeout=_TIMEOUT, stream=True, headers={"Accept-Encoding": "identity"})
        if response.status_code == HTTPStatus.NOT_FOUND:
            raise DataError(
                "Not Found. Check the treebank's name, or choose another `release`, as in pairing.small.release=2.12"
            )
        response.raise_for_status()
        with target.open("wb") as file, Display() as display:
            size = int(response.headers.get("Content-Length") or 0)
            try:
                file.writelines(display.downloading(response.iter_content(1 << 16), name, size))
            except requests.exceptions.ChunkedEncodingError:
                raise DataError(f"it was cut short after {file.tell():,} bytes") from None
