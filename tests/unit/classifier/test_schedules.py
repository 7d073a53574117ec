"""A CronJob is judged by its latest run, even one that is gone."""

from datetime import datetime

import pytest

from tests.objects import NOT_FOUND, ago, answer, condition, event, live, node, thing, wedged

NO_HISTORY = {"failedJobsHistoryLimit": 0}
NO_TTL = {"jobTemplate": {"spec": {"ttlSecondsAfterFinished": 0}}}


def cron_job(last=None, success=None, active=False, **spec):
    times = {"lastScheduleTime": last, "lastSuccessfulTime": success}
    status = {name: ago(age) for name, age in times.items() if age}
    return thing("CronJob", "a", "9h", spec=spec, status=status | {"active": [{}] if active else []})


def run(age, **fields):
    minutes = int(datetime.fromisoformat(ago(age)).timestamp()) // 60
    return thing("Job", f"a-{minutes}", age, cron_job(), **fields)


def judged(*objects, until="completed", grace="70s"):
    options = {"until": until, "grace": grace, "scope": live()}
    named = answer(node(), *objects, target="cronjob/a", **options)
    assert answer(node(), *objects, **options) == named
    return named


@pytest.mark.parametrize("until", ["ready", "completed"])
@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([cron_job("2m", **NO_HISTORY)], "stuck JobFailed"),
        ([cron_job("2m", "1h", **NO_HISTORY)], "stuck JobFailed"),
        ([cron_job("2m", "1m", **NO_HISTORY)], "ok"),
        ([cron_job("2m", **NO_TTL), event(run("2m"), "BackoffLimitExceeded")], "stuck JobFailed"),
        ([cron_job("2m", active=True, **NO_TTL), event(run("2m"), "DeadlineExceeded")], "stuck JobFailed"),
        ([cron_job("2m", **NO_TTL), event(run("2m"), "Completed")], "ok"),
        ([cron_job("2m", **NO_TTL)], "unknown Unrecognized"),
        (
            [
                cron_job("2m", "1h", **NO_HISTORY),
                run("1h", status={"conditions": [condition("Complete", "True")]}),
            ],
            "stuck JobFailed",
        ),
        ([cron_job("2m", "1m"), run("1h", status={"conditions": [condition("Failed", "True")]})], "ok"),
    ],
)
def test_a_run_that_was_deleted_still_counts(objects, until, expected):
    assert judged(*objects, until=until) == expected


@pytest.mark.parametrize(
    ("spec", "expected"), [({}, "wait AwaitingSchedule"), ({"suspend": True}, "wait Suspended")]
)
def test_one_that_has_never_run_is_ready_and_has_not_completed(spec, expected):
    assert (judged(cron_job(**spec), until="ready"), judged(cron_job(**spec))) == ("ok", expected)


@pytest.mark.parametrize("until", ["started", "ready"])
def test_it_is_not_ok_between_a_run_and_its_replacement(until):
    assert judged(cron_job("1m", active=True), until=until) == "wait AwaitingSchedule"


@pytest.mark.parametrize(
    ("reason", "expected"), [("Pulling", "stuck ImageNotFound"), ("Started", "wait ImageNotFound")]
)
def test_runs_that_replace_each_other_and_fail_alike_share_a_grace(reason, expected):
    earlier, latest = run("2m"), run("1m")
    gone = wedged(f"{earlier['metadata']['name']}-x7k2p", owner=earlier)
    events = [
        event(earlier, "SuccessfulCreate", last="2m"),
        event(gone, "Failed", f"Failed to pull image: {NOT_FOUND}", "110s"),
        event(gone, reason, last="100s"),
    ]
    assert judged(cron_job("1m", active=True), latest, wedged(owner=latest, age="1m"), *events) == expected
