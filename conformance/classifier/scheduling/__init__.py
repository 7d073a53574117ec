"""Requests, room, quota and who holds them. The stages and `fit` share these sums."""
