"""The one reader of users' files. Each limit is met as the bytes come, and not once they are all held.

Its errors are bare causes, such as "it is empty". The caller adds the file's name and the way out.
"""

import codecs
import gzip
import io
import json
import re
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import msgspec

from conformance.errors import InputError

# Well above a dump of the largest cluster that Kubernetes supports.
MOST_BYTES = 4 << 30
# YAML takes ten times as long to read, and a pipe with no end is held until it meets its limit.
MOST_YAML_BYTES = 512 << 20
MOST_DEPTH = 200
MOST_DIGITS = 1000
# Dumps and logs shrink to a fiftieth or so, and one byte repeated to a thousandth.
MOST_INFLATION = 250
FREE_INFLATION = 256 << 20
# Every key has a colon, and an API server stores no object of this size.
MOST_BYTES_WITHOUT_A_KEY = 16 << 20
TOO_DEEP = f"it is nested over {MOST_DEPTH} deep"
TOO_MANY_DIGITS = f"it holds a number of over {MOST_DIGITS} digits"

_CHUNK = 1 << 20
_HEAD = 512
_STARTS_AS_JSON = re.compile(rb'\s*+(\{\s*+("|\}|$)|\[)')
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_COMPRESSIONS = {b"\xfd7zXZ": "xz", b"BZh9": "bzip2", b"\x28\xb5\x2f\xfd": "zstd"}


class FatalError(InputError):
    """A limit, or damage to an archive. Unlike a fault in one file of a bundle, it ends the reading."""


def in_units(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20)):
        if size >> shift:
            return f"{size >> shift} {unit}"
    return f"{size} bytes"


def check_size(size: int, most: int | None = None) -> None:
    if size > (most := most or MOST_BYTES):
        raise FatalError(f"it holds more than {in_units(most)}")


def is_json(data: bytes) -> bool:
    return bool(_STARTS_AS_JSON.match(data))


def check_inflation(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_INFLATION, packed * MOST_INFLATION):
        raise FatalError(f"it inflates to over {MOST_INFLATION} times its size")


class Stream:
    """Bytes whose beginning can be looked at first, even in a pipe."""

    def __init__(self, source: IO[bytes] | gzip.GzipFile, packed: "Stream | None" = None) -> None:
        self._source, self._packed = source, packed
        self.head = self._unread = source.read(_HEAD)
        self.count = 0

    def read(self, size: int) -> bytes:
        first, self._unread = self._unread[:size], self._unread[size:]
        # A header in an archive can claim any size.
        data = first + self._source.read(min(size - len(first), _CHUNK))
        self.count += len(data)
        if self._packed:
            check_inflation(self._packed.count, self.count)
        return data


def inflated(source: IO[bytes]) -> Stream:
    stream: Any = Stream(source)
    for magic, program in _OTHER_COMPRESSIONS.items():
        if stream.head.startswith(magic):
            raise InputError(f"it is compressed with {program}, so pipe it through `{program} -dc`")
    return Stream(gzip.GzipFile(fileobj=stream), stream) if stream.head.startswith(_GZIP_MAGIC) else stream


@contextmanager
def plain_causes() -> Iterator[None]:
    """Turns each way in which reading can fail into an InputError."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FatalError(f"its compressed data is cut short or damaged ({error})") from None
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except UnicodeError as error:
        problem = getattr(error, "reason", error)
        raise InputError(f"it is not UTF-8 or UTF-16 text, or it is cut short ({problem})") from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except MemoryError:
        raise FatalError("it does not fit in the memory that this process may use") from None


@contextmanager
def opened(source: str | Path) -> Iterator[IO[bytes]]:
    """The string "-" is standard input."""
    with plain_causes():
        if source != "-":
            with Path(source).open("rb") as file:
                yield file
        elif sys.stdin is None:
            raise InputError("it is closed")
        else:
            yield sys.stdin.buffer


def read_text(source: str | Path, most: int | None = None) -> bytes:
    """As UTF-8, however it was encoded or gzipped. `most` is for files that cost many times their size."""
    with opened(source) as file:
        check_size(size_of(file), most)
        return text_of(inflated(file), most)


def size_of(file: IO[bytes]) -> int:
    """Zero for a pipe or a device."""
    if not file.seekable():
        return 0
    start, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(start)
    return end


def modification_time(seconds: float) -> datetime:
    """A file can claim any time, and nothing was saved in the future."""
    return datetime.fromtimestamp(int(min(seconds, time.time()) if seconds > 0 else 0), UTC)


def text_of(stream: Stream, most: int | None = None) -> bytes:
    # JSON and YAML both start with an ASCII character or a byte order mark, so JSON's rule fits both.
    encoding = json.detect_encoding(stream.head)
    decoder = codecs.getincrementaldecoder(encoding)()
    head = stream.head.decode(encoding, "ignore")
    if "\0" in head:
        raise InputError("it is not UTF-8 or UTF-16 text, since it holds NUL bytes")
    whole, last_key = io.BytesIO(), 0
    is_yaml = not is_json(head.encode())
    while chunk := stream.read(_CHUNK):
        is_plain = encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
        whole.write(chunk if is_plain else decoder.decode(chunk).encode())
        check_size(whole.tell(), most)
        if is_yaml and whole.tell() > MOST_YAML_BYTES:
            raise FatalError(f"it holds more than {in_units(MOST_YAML_BYTES)}, which only JSON may")
        if b":" in chunk:
            last_key = whole.tell()
        elif whole.tell() - last_key >= MOST_BYTES_WITHOUT_A_KEY:
            raise FatalError(f"it goes on for {in_units(MOST_BYTES_WITHOUT_A_KEY)} without a key")
    decoder.decode(b"", final=True)
    return whole.getvalue()


def load_json(data: bytes) -> Any:
    """Shallow enough for any code to walk."""
    try:
        with plain_causes():
            document = msgspec.json.decode(data)
    except msgspec.ValidationError:
        raise InputError("it holds a number that is out of range") from None
    except msgspec.DecodeError as error:
        raise InputError(f"it is not valid JSON, or it is cut short ({error})") from None
    level = [document]
    for _ in range(MOST_DEPTH + 1):
        level = [value for value in level if isinstance(value, dict | list)]
        if not level:
            return document
        level = [inner for value in level for inner in (value.values() if isinstance(value, dict) else value)]
    raise InputError(TOO_DEEP)
