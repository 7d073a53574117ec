"""Our accuracy beside that of two workflow engines."""
