"""Files that pin generated text. UPDATE_GOLDEN=1 writes them anew."""

import os


def pinned(path, text):
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(text)
    return path.read_text()
