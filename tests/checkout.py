"""Where things lie in the checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SAVED = ROOT / "tests/unit/saved"


def bundled(name):
    return next(ROOT.glob(f"scenarios/**/{name}.yaml"))


HEADLINE = [
    bundled(name) for name in ("bad-image", "oversized-requests", "cold-large-pull", "running-job-holds-room")
]
