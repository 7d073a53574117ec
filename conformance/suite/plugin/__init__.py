"""The pytest plugin. `pytest_conformance` loads its `controller` or its `worker` when a run needs it."""
