"""What Kubernetes' components say, as tables from a pattern to a cause.

Patch releases reword messages, so every wording is accepted from every version.
"""

import re

from conformance.classifier.model.causes import Cause


class MessageTable:
    def __init__(self, *rows: tuple[str, Cause], otherwise: Cause | None = None) -> None:
        self.rows = [(re.compile(pattern, re.IGNORECASE), cause) for pattern, cause in rows]
        self.otherwise = otherwise

    def first(self, message: str) -> Cause | None:
        return next((cause for pattern, cause in self.rows if pattern.search(message)), self.otherwise)
