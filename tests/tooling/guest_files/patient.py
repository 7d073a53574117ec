"""A pytest plugin that lengthens the suite's time limits, since an emulated processor is slow."""

import pytest

from conformance.clusters import base, marks
from conformance.scenario import controls
from conformance.scenario.format import Duration

base.START_SECONDS = marks._FURNISH_SECONDS = controls._STEP_SECONDS = 900
base.CONTROLLER_MANAGER_FLAGS["node-monitor-grace-period"] = "5m"


@pytest.fixture(autouse=True)
def _be_patient(conformance_scenario):
    for _, step in conformance_scenario.steps:
        if step.expect:
            step.expect.within = Duration("10m")
