"""The commands and examples that the manual shows."""

import re
import shlex

from tests.checkout import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(language):
    """Without the tutorial's, which depend on one another. tests/runs/test_tutorial.py runs those."""
    text = "".join(page.read_text() for page in PAGES if page != TUTORIAL)
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def commands():
    """Each as its words, up to any pipe or redirection."""
    lines = "".join(blocks("sh") + blocks("console")).replace("\\\n", "").splitlines()
    ours = (re.match(r"(?:\$ )?(conformance [^|>]*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in ours if match]


def scenarios():
    """Those that name no file beside them."""
    return [block for block in blocks("yaml") if "\nsteps:" in block and "../charts/" not in block]
