"""The recording's container: an MCAP file without an index, in which every chunk has a checksum."""

import re
import struct
import time
import zlib
from collections.abc import Iterator
from typing import IO, Annotated

import msgspec
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.writer import MCAP0_MAGIC
from msgspec import Meta, Struct

from streamopn.model.limits import MAX_MESSAGE_BYTES
from streamopn.wire.messages import Description, Head

RECORDING_FORMAT = 1
# The two MCAP channels: data messages as on the wire, and everything else as JSON.
SAMPLES, EVENTS = 1, 2
# One damaged byte costs about this much.
CHUNK_BYTES = 2**18


class Refusal(Struct, tag_field="type", tag="rejected"):
    stream: str | None
    reason: str
    count: Annotated[int, Meta(ge=0, le=2**53)]


class Format(Struct, tag_field="type", tag="format"):
    format: int


Note = Format | Description | Head | Refusal
decode_note = msgspec.json.Decoder(Note).decode


def _bytes(*parts: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return builder.end()


PROLOGUE = MCAP0_MAGIC + _bytes(
    records.Header("", "streamopn"),
    records.Channel(SAMPLES, "samples", "streamopn", {}, 0),
    records.Channel(EVENTS, "events", "json", {}, 0),
)
EPILOGUE = _bytes(records.DataEnd(0), records.Footer(0, 0, 0)) + MCAP0_MAGIC


def chunk(channel: int, messages: list[bytes]) -> bytes:
    now = time.time_ns()
    data = _bytes(*(records.Message(channel, now, message, now, 0) for message in messages))
    return _bytes(records.Chunk("", data, now, now, zlib.crc32(data), len(data)))


# MCAP's own reader stops at the first damage, so chunks are found here by the look of their header: the
# opcode and length, two times, the size, the checksum, no compression, and the size again.
_CHUNK = re.compile(rb"\x06(.{4})\0{4}.{16}(.{4})\0{4}(.{4})\0{4}\2\0{4}", re.DOTALL)
_CHUNK_HEADER = 49
_MESSAGE = struct.Struct("<BQH20x")


def chunks(file: IO[bytes], at: int) -> Iterator[tuple[int, int, list[tuple[int, bytes]]]]:
    """Each intact chunk from `at` on: where it starts and stops, and its messages with their channels."""
    while True:
        file.seek(at)
        header = _CHUNK.fullmatch(file.read(_CHUNK_HEADER))
        length, size, checksum = struct.unpack("<III", b"".join(header.groups())) if header else (0, 0, 0)
        if length == size + _CHUNK_HEADER - 9 and size <= 2 * MAX_MESSAGE_BYTES:
            data = file.read(size)
            if len(data) == size and zlib.crc32(data) == checksum:
                start, at = at, at + _CHUNK_HEADER + size
                yield start, at, list(_messages(data))
                continue
        file.seek(at + 1)
        window = file.read(2**16)
        if len(window) < _CHUNK_HEADER:
            return
        found = _CHUNK.search(window)
        at += 1 + (found.start() if found else len(window) - _CHUNK_HEADER)


def _messages(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + _MESSAGE.size <= len(data):
        opcode, length, channel = _MESSAGE.unpack_from(data, at)
        if opcode == records.Opcode.MESSAGE:
            yield channel, data[at + _MESSAGE.size : at + 9 + length]
        at += 9 + length
