"""How long the commands and the suite wait for something else.

The classifier's limits are in `classifier.patience`, and those of a single request in `kube.api`.
"""

from datetime import timedelta

# The defaults of flags, which the library shares.
GRACE = timedelta(minutes=5)
# A pipeline wants to fail soon. This still outlasts the kubelet's first retry of a pull.
WAIT_GRACE = timedelta(seconds=30)
WAIT_TIMEOUT = timedelta(minutes=30)
CLEANUP_TIMEOUT = timedelta(minutes=3)

# --patience multiplies these, and each `within`.
# Starts take seconds; this leaves room for a small machine under load.
START_SECONDS = 180
# For what a step waits on by the way: a namespace to be furnished, an object to go, a quota to be counted.
STEP_SECONDS = 90
# Until a silent node counts as lost, where Kubernetes takes 50. Its kubelet has seven tries in that time.
NODE_SILENCE_SECONDS = 15

# For programs of the host. Creating a kind cluster includes the first download of its node image.
KIND_SECONDS = {"create": 1200, "delete": 180}
APT_SECONDS = 600
# An engine that takes longer to answer `info` is taken not to be running.
ENGINE_SECONDS = 15
# For one answer of a classifier that is a command.
CLASSIFIER_SECONDS = 30
# For the kernel to end every process of the embedded cluster.
EXIT_SECONDS = 30
