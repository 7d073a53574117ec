# One file, since the roles' names are the same in every release. The nightly run takes minutes, so it is left out.
image: {repository: registry.example/pending-conformance, tag: test}
watcher: {enabled: true, dashboard: {enabled: true}}
suite: {enabled: true}
