"""The wrapper round every stored thing: a name, a format version, a length and a checksum.

docs/flash.md gives the bytes.
"""

import struct
import zlib

from trundle.hal.errors import BadInput

_HEAD = struct.Struct("<8sIII")  # magic, version, bytes of JSON, bytes of data
_CRC = struct.Struct("<I")
HEAD_BYTES = _HEAD.size


class Unreadable(BadInput):
    """The bytes are not what was written. The message continues a sentence that names the file."""


class TooNew(BadInput):
    """Whole, but written by a later release. The message continues a sentence that names the file."""


def seal(magic: bytes, version: int, about: bytes, *data: bytes) -> bytes:
    """The data may come in parts. It is copied once, since saves set a small computer's peak of memory."""
    parts, crc = [_HEAD.pack(magic, version, len(about), sum(map(len, data))), about, *data], 0
    for part in parts:
        crc = zlib.crc32(part, crc)
    return b"".join([*parts, _CRC.pack(crc)])


def sealed_bytes(head: bytes) -> int:
    """The whole length that an envelope's first HEAD_BYTES claim."""
    _, _, about_bytes, data_bytes = _HEAD.unpack_from(head)
    return int(HEAD_BYTES + about_bytes + data_bytes + _CRC.size)


def unseal(magic: bytes, newest_version: int, sealed: bytes) -> tuple[bytes, bytes]:
    """The JSON and the data."""
    if not sealed.startswith(magic):
        raise Unreadable("is not a Trundle file of that kind")
    if len(sealed) < HEAD_BYTES or len(sealed) < sealed_bytes(sealed):
        raise Unreadable(f"is cut short, at {len(sealed)} bytes")
    if len(sealed) > sealed_bytes(sealed):
        raise Unreadable("is longer than its header says")
    if _CRC.pack(zlib.crc32(memoryview(sealed)[: -_CRC.size])) != sealed[-_CRC.size :]:
        raise Unreadable("is damaged: its checksum is wrong")
    _, version, about_bytes, _ = _HEAD.unpack_from(sealed)
    if version > newest_version:
        raise TooNew(f"has format version {version}, from a later Trundle. Upgrade Trundle")
    data_at = HEAD_BYTES + about_bytes
    return sealed[HEAD_BYTES:data_at], sealed[data_at : -_CRC.size]
