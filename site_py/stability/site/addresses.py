"""Addresses that change with their content, so that no cache can mix two deployments.

A folder moves as a whole, `js/main.js` to `static/VERSION/js/main.js`. Its files therefore find
each other as before, and a folder that has not changed stays in the reader's cache.
"""

import hashlib
import json
from collections.abc import Mapping

from stability.errors import InputError

FOLDERS = ("animations", "css", "frames", "guards", "images", "js", "licences", "python", "runtime")
RESOLVER = "js/downloads.js"
_BLANK = b"const VERSIONS = {};"


def folder_of(address: str) -> str:
    return address.partition("/")[0]


def versioned(contents: Mapping[str, bytes]) -> dict[str, tuple[str, bytes]]:
    """For each file of `FOLDERS`, where it is published and what it then holds."""
    # The scripts carry the other folders' versions, so theirs is worked out last.
    versions = {folder: _version(contents, folder) for folder in FOLDERS if folder != "js"}
    contents = {**contents, RESOLVER: _filled_in(contents[RESOLVER], versions)}
    versions["js"] = _version(contents, "js")
    return {
        address: (f"static/{versions[folder_of(address)]}/{address}", content)
        for address, content in contents.items()
    }


def _version(contents: Mapping[str, bytes], folder: str) -> str:
    digest = hashlib.sha256()
    for address in sorted(contents):
        if folder_of(address) == folder:
            digest.update(address.encode() + hashlib.sha256(contents[address]).digest())
    return digest.hexdigest()[:10]


def _filled_in(script: bytes, versions: Mapping[str, str]) -> bytes:
    if _BLANK not in script:
        raise InputError(f"docs/{RESOLVER} must have the line `{_BLANK.decode()}`.")
    return script.replace(_BLANK, _BLANK.replace(b"{}", json.dumps(versions).encode()))
