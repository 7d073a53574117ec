"""Snapshots on disk: what kubectl wrote, however it was then saved, and what we write."""

from conformance.files.reading import load_snapshot
from conformance.files.writing import dump_snapshot

__all__ = ["dump_snapshot", "load_snapshot"]
