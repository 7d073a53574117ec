"""Requests, room, quota, devices and placement: arithmetic with no verdicts."""
