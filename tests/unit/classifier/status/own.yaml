# Objects with a user's `rule`, written as in default.yaml.
current: &database
  is: current
  rule:
    inProgress: status.step < 3
    failed: status.phase == 'Broken'
    current: status.phase == 'Percolating'
    message: status.why
  status: {step: 3, phase: Percolating}
in progress comes first: {<<: *database, is: in progress, status: {step: 1, phase: Broken}}
failed: {<<: *database, is: failed for good, status: {step: 3, phase: Broken, why: disk}, says: disk}
none holds, though the default would say current: {<<: *database, is: in progress, status: {step: 3, phase: Ready}, says: "rules.yaml:1"}
an error is never current: {<<: *database, is: unreadable, status: {phase: Percolating}, says: "`inProgress` of the rule at"}
an error hides no failure: {<<: *database, is: failed for good, status: {phase: Broken}}
no status yet: {is: unknown, rule: {current: "!has(status.error)"}}
an earlier generation: {<<: *database, is: outdated, status: {step: 3, phase: Percolating, observedGeneration: 1}}
text is not true: {is: unreadable, rule: {current: status.phase}, status: {phase: Ready}, says: neither true nor false}
macros and optional fields:
  is: current
  rule: {current: "status.conditions.filter(e, e.type == 'Up').all(e, e.status == 'True') && !spec.?a.b.hasValue()"}
  conditions: [Up=True, Ready=False]
it overrides ours: {is: current, kind: argoproj.io/Rollout, rule: {current: true}, status: {phase: Degraded}}
