# One file, since the roles' names are the same in every release.
image: {repository: registry.example/pending-conformance}
watcher: {enabled: true, dashboard: {enabled: true}}
suite: {enabled: true}
nightly: {enabled: true}
