"""Hands a client's key to OpenSSL, which takes only file names, without writing it to a disk."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conformance.kube.threads import in_background

_DESCRIPTORS = Path("/dev/fd")


def load_client_certificate(context: ssl.SSLContext, pem: bytes) -> None:
    """`pem` holds both the certificate and the key."""
    named = _in_a_pipe if _DESCRIPTORS.is_dir() else _in_a_file
    # A pipe can be read only once.
    with named(pem) as certificate, named(pem) as key:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(certificate, key, password="")


@contextmanager
def _in_a_pipe(content: bytes) -> Iterator[Path]:
    reading, writing = os.pipe()

    def fill() -> None:
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(content)

    # It may be more than a pipe holds.
    in_background(fill)
    try:
        yield _DESCRIPTORS / str(reading)
    finally:
        os.close(reading)


@contextmanager
def _in_a_file(content: bytes) -> Iterator[Path]:
    """For Windows, where a pipe has no such name."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "client.pem")
        path.write_bytes(content)
        yield path
