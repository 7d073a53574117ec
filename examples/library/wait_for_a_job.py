"""Looks at a live cluster, and then waits for a Job: python wait_for_a_job.py NAMESPACE NAME"""

import sys
from datetime import timedelta

import conformance

namespace, name = sys.argv[1:]
print("The namespace:", conformance.diagnose_cluster(namespace=namespace).headline)

diagnosis = conformance.wait(
    f"job/{name}",
    namespace=namespace,
    timeout=timedelta(minutes=10),
    on_change=lambda change: print(change.summary, flush=True),
)
if diagnosis.verdict is not conformance.Verdict.OK:
    sys.exit(diagnosis.findings[0].remedy if diagnosis.findings else diagnosis.summary)
