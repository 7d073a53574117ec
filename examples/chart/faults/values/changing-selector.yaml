# Needs --upgrade-from.
web: {track: "revision-{{ .Release.Revision }}"}
