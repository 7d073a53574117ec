"""A Kubernetes version as a user gives it: a minor such as 1.34, or an exact patch such as 1.34.3.

Any from the oldest on is accepted, since only a provider can tell whether it has been released.
"""

import re
from collections.abc import Collection

from packaging.version import Version

OLDEST = "1.29"
_NUMBER = "(?:0|[1-9][0-9]{0,2})"
_VERSION = re.compile(rf"v?(1\.{_NUMBER}(?:\.{_NUMBER})?)")


def parse_version(text: str) -> str:
    """Without any leading v."""
    match = _VERSION.fullmatch(text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a version. Give a minor such as 1.34, or a patch such as 1.34.3.")
    if Version(match[1]) < Version(OLDEST):
        raise ValueError(f"{match[1]} is too old. Give {OLDEST} or later, such as 1.34.")
    return match[1]


def parse_versions(text: str) -> list[str]:
    """A list with commas, less any repeats."""
    return list(dict.fromkeys(map(parse_version, text.split(","))))


def is_patch(version: str) -> bool:
    return version.count(".") == 2


def newest_match(version: str | None, patches: Collection[str]) -> str | None:
    """The newest of these patches that is of that version. No version matches any."""
    matches = (patch for patch in patches if version is None or f"{patch}.".startswith(f"{version}."))
    return max(matches, key=Version, default=None)
