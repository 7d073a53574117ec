"""A wait of an application's own. Once this folder is installed with pip, every command reports it."""

from conformance import Pod, Rule


def is_setting_up(pod: Pod) -> bool:
    steps = pod.status.init_container_statuses
    return any(step.name == "setup-workspace" and step.state.running for step in steps)


RULE = Rule(
    code="WORKSPACE_SETTING_UP",
    cause="WorkspaceSetup",
    summary="Your workspace is being set up.",
    applies=is_setting_up,
)
