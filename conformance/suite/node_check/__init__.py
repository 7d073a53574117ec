"""Tries a small pod on every node, and says which nodes are at fault."""
