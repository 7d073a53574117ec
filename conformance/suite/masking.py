"""Keeps the values of a scenario's own Secrets out of the terminal and the reports."""

import binascii
import json
import re
from base64 import b64decode, b64encode, encodebytes
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from conformance.kube.writing import Manifest

MASK = "***"
# Anything shorter is part of every exit code and count.
_SHORTEST = 4
_MESSAGE = re.compile(r'(?<="message": )"(?:[^"\\]|\\.)*"|(?<="note": )"(?:[^"\\]|\\.)*"')


class SecretValues:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        # Each value in every form that is masked.
        self.texts = set(texts)

    def learn(self, manifests: Iterable[Manifest]) -> None:
        for secret in (one for one in manifests if one.get("kind") == "Secret"):
            forms = (form.strip() for value in _values(secret) for form in _forms(value))
            self.texts = self.texts | {form for form in forms if len(form) >= _SHORTEST}

    def mask(self, text: str) -> str:
        """Values that overlap are hidden as one, or the end of the second would show."""
        spans = sorted(
            (match.start(), match.start() + len(value))
            for value in self.texts
            if value in text
            for match in re.finditer(f"(?={re.escape(value)})", text)
        )
        parts, shown_from = [], 0
        for start, end in spans:
            if start >= shown_from:
                parts += [text[shown_from:start], MASK]
            shown_from = max(shown_from, end)
        return "".join([*parts, text[shown_from:]])

    def mask_snapshot(self, saved: str) -> str:
        """Only its messages can quote a program, and the rest must still read as Kubernetes wrote it."""
        return _MESSAGE.sub(lambda match: json.dumps(self.mask(json.loads(match[0]))), saved)


def _values(secret: Manifest) -> Iterator[bytes]:
    for key in ("stringData", "data"):
        values = secret[key].values() if isinstance(secret.get(key), dict) else ()
        for value in (str(one).encode(errors="replace") for one in values if one is not None):
            yield value
            if key == "data":
                with suppress(binascii.Error):
                    yield b64decode(value)


def _forms(value: bytes) -> Iterator[str]:
    """As a program prints it: line by line, in JSON, in a URL, or piped to `base64`."""
    text = value.decode(errors="replace").strip()
    if len(text) < _SHORTEST:
        return
    yield from (*text.splitlines(), quote(text, safe=""))
    yield from (json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    for piped in (value, value.strip(), value + b"\n"):
        yield from (b64encode(piped).decode(), *encodebytes(piped).decode().split())
