# Needs --drill drain.
web: {maxUnavailable: 0}
