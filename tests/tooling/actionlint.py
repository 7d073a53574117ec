"""`python -m tests.tooling.actionlint FILE...` checks GitHub workflows."""

import os
import sys

from conformance.suite.providers.conda import conda_packages

VERSION = "1.7.12"

if __name__ == "__main__":
    program = conda_packages(f"test-actionlint-{VERSION}", [f"actionlint=={VERSION}"]) / "bin" / "actionlint"
    os.execv(program, [program, *sys.argv[1:]])
