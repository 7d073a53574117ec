fields: [verdict, code]
verdicts: {running: ok, blocked: stuck}
codes: {NO_CAPACITY: WORKLOAD_UNSCHEDULABLE}
