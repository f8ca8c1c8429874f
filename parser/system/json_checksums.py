"""The checksum that a stored JSON object has of its own content."""

import json
import zlib
from typing import Any

import msgspec

from treeshift.parser import migrations


def json_checksum(value: Any) -> str:
    """Return a checksum of a value, which does not depend on how its JSON was laid out.

    It is taken over MessagePack, which spells each number in one way, and is much quicker to write than sorted JSON.
    """
    try:
        packed = msgspec.msgpack.encode(value, order="sorted")
    except OverflowError:  # MessagePack has no integers beyond 64 bits
        packed = msgspec.json.encode(value, order="sorted")
    return f"{zlib.crc32(packed):08x}"


def sealed(plain: dict[str, Any]) -> dict[str, Any]:
    """Return a JSON object with its checksum added."""
    as_read = json.loads(json.dumps(plain))
    return plain | {"checksum": json_checksum(as_read)}


def unsealed(plain: dict[str, Any]) -> dict[str, Any]:
    """Return a JSON object without its checksum, or raise ValueError if that does not match.

    An object may lack one, as after it has been edited by hand.
    """
    rest = {key: value for key, value in plain.items() if key != "checksum"}
    if "checksum" not in plain or plain["checksum"] == json_checksum(rest):
        return rest
    if plain["checksum"] == migrations.earlier_checksum(rest):
        return rest
    raise ValueError("it does not match its checksum")
