"""The Kubernetes versions on offer, and what each provider runs for them."""

from typing import NamedTuple


class Release(NamedTuple):
    embedded: str
    kind: str


RELEASES = {
    "1.29": Release(embedded="1.29.4", kind="1.29.14"),
    "1.30": Release(embedded="1.30.3", kind="1.30.13"),
    "1.31": Release(embedded="1.31.4", kind="1.31.14"),
    "1.32": Release(embedded="1.32.3", kind="1.32.11"),
    "1.33": Release(embedded="1.33.4", kind="1.33.7"),
    "1.34": Release(embedded="1.34.3", kind="1.34.3"),
}
DEFAULT_VERSION = "1.34"
PROVIDERS = ("auto", "kind", "embedded", "existing")
