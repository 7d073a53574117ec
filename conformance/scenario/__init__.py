"""The scenario file format, and the runner of its steps."""
