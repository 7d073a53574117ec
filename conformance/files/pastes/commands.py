"""The kubectl command above its output, which may say what the output leaves out."""

import re

_COMMAND = re.compile(
    r"(?:^|[$#%>\u279c\u276f~]\s*+(?:sudo )?)(?:\w{1,10}[ .])?(?:kubectl(?:\.exe)?|oc|k)\s++(?=[a-z-])"
)
_NAMESPACE_FLAG = re.compile(r"\s(?:-n|--namespace)[=\s]\s*+([a-z0-9][a-z0-9-]*+)")
_SUBJECT = re.compile(r"\b(?:get|describe)\s++([A-Za-z][\w.-]*+)(?!,)(?:(?:/|\s++)([a-z0-9][a-z0-9.-]*+))?")


def command_in(line: str) -> str:
    """The line, if it is one."""
    return line if _COMMAND.search(line[:200]) else ""


def namespace_in(command: str) -> str:
    return found[1] if (found := _NAMESPACE_FLAG.search(command)) else ""


def resource_in(command: str) -> str:
    found = _SUBJECT.search(_NAMESPACE_FLAG.sub("", command))
    return found[1] if found and found[1] != "all" else ""


def name_in(command: str) -> str:
    found = _SUBJECT.search(_NAMESPACE_FLAG.sub("", command))
    return (found and found[2]) or ""
