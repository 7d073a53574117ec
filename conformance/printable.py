"""Keeps text from users and clusters from acting on a terminal."""


def printable(text: str) -> str:
    """One line, with every control and direction-changing character spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable_lines(text: str) -> str:
    return "\n".join(printable(line) for line in text.split("\n"))
