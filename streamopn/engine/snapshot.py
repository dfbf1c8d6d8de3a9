"""State as bytes: MessagePack with a version and a checksum, and never a pickle."""

import re
import struct
import zlib
from typing import Any

import msgspec
import numpy as np

from streamopn.model.errors import InputError
from streamopn.model.state import State

SNAPSHOT_FORMAT = 1
_MAGIC = b"streamopn state\n"
_HEAD = struct.Struct("<16sII")


def pack(state: State) -> bytes:
    body = msgspec.msgpack.encode(state, enc_hook=_pack_array)
    return _HEAD.pack(_MAGIC, SNAPSHOT_FORMAT, zlib.crc32(body)) + body


def unpack(data: bytes) -> State:
    if len(data) < _HEAD.size or not data.startswith(_MAGIC):
        raise InputError("this is not a streamopn snapshot, or its start is damaged")
    _, version, checksum = _HEAD.unpack_from(data)
    if version > SNAPSHOT_FORMAT:
        raise InputError(f"this snapshot has format {version}: upgrade streamopn to read it")
    body = memoryview(data)[_HEAD.size :]
    if zlib.crc32(body) != checksum:
        raise InputError("this snapshot is damaged: its checksum does not match")
    try:
        return msgspec.msgpack.decode(body, type=dict, ext_hook=_unpack_array)
    except (msgspec.DecodeError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"this snapshot is damaged: {error}") from None


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return msgspec.msgpack.Ext(1, msgspec.msgpack.encode([value.dtype.str, value.shape, value.tobytes()]))


def _unpack_array(code: int, data: memoryview) -> np.ndarray:
    dtype, shape, raw = msgspec.msgpack.decode(data)
    if not re.fullmatch(r"[<>|][biufc]\d\d?", dtype):
        raise ValueError("an array does not hold plain numbers")
    return np.frombuffer(raw, dtype).reshape(shape)
