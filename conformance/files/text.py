"""From the bytes of a user's file to UTF-8."""

import gzip
import io
import json
import zlib
from pathlib import Path
from typing import IO

from conformance.errors import InputError

# Well above a dump of the largest cluster that Kubernetes supports.
MOST_BYTES = 4 << 30
_GZIP_MAGIC = b"\x1f\x8b"


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size > MOST_BYTES:
            raise _too_large()
        return file.read() if path.is_file() else read_stream(file)


def read_stream(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """A pipe, a device or compressed data may have no end."""
    whole = io.BytesIO()
    while chunk := stream.read(1 << 24):
        whole.write(chunk)
        if whole.tell() > MOST_BYTES:
            raise _too_large()
    return whole.getvalue()


def _too_large() -> InputError:
    return InputError(f"it holds more than {MOST_BYTES >> 30} GiB")


def to_utf8(data: bytes) -> bytes:
    if data.startswith(_GZIP_MAGIC):
        data = _gunzip(data)
    try:
        # JSON and YAML both start with an ASCII character or a byte order mark, so JSON's rule fits both.
        encoding = json.detect_encoding(data)
        return data if encoding == "utf-8" and data.isascii() else data.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(f"it is not UTF-8 or UTF-16 text, or it is cut short ({error})") from None


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            return read_stream(stream)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"its gzip data is cut short or damaged ({error})") from None
