"""Which lines of a finding's evidence decide it."""

from conformance.classifier import Policy, diagnose
from tests.objects import (
    NO_CPU,
    NOT_FOUND,
    NOW,
    judged,
    node,
    running_job,
    service,
    snapshot_of,
    unscheduled,
    wedged,
)

SUM = "It needs 2 of cpu. Node n1 has 4 - 3 ({}) = 1 free."


def test_a_measured_shortfall_decides_and_who_holds_it_is_background():
    (finding,) = judged(node(), service(), unscheduled()).findings
    assert finding.facts == (f"The scheduler says: {NO_CPU}", SUM.format("services"))
    assert finding.evidence[2].startswith("Held on node n1 by services")


def test_a_wait_needs_no_word_from_the_scheduler():
    assert judged(node(), running_job(), unscheduled()).findings[0].facts == (SUM.format("running jobs"),)


def test_with_nothing_measured_the_schedulers_message_decides():
    assert judged(unscheduled()).findings[0].facts == (f"The scheduler says: {NO_CPU}",)


def test_a_hint_is_no_fact_and_can_be_left_out():
    (finding,) = judged(wedged()).findings
    assert NOT_FOUND in finding.facts[0]
    assert finding.evidence == (*finding.facts, "To see more: kubectl describe pod/work -n team")
    assert diagnose(snapshot_of([wedged()]), NOW, Policy(hints=False)).findings[0].evidence == finding.facts
