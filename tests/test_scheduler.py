"""The scheduler's rules, against a runner whose every outcome the test decides."""

import pytest

from scenedex.jobs.scheduler import Scheduler, make_batch
from scenedex_storage.errors import ScenedexError

RECIPE = {"detail": "fast", "features": "", "segmenter": "", "model": None}


class Scripted:
    slots = 1

    def __init__(self, outcome):
        self.outcome, self.reports = outcome, []

    def send(self, task):
        outcome = self.outcome(task["step"], [photo["name"] for photo in task["batch"]["photos"]])
        self.reports.append({"task": task["id"], "outcome": outcome, "result": {}})

    def receive(self, timeout):
        reports, self.reports = self.reports, []
        return reports


def finish(outcome):
    """Each photo's failure, or None."""
    scheduler = Scheduler(
        Scripted(outcome), {"job": "j", "recipe": RECIPE, "photo_timeout": 9}, ["segment", "features"]
    )
    scheduler.add_batch(make_batch(RECIPE, [{"name": name, "stamp": "1", "attempts": 0} for name in "abc"]))
    flights = []
    while not scheduler.idle:
        flights += scheduler.poll(0)
    return sorted((photo["name"], flight.failure) for flight in flights for photo in flight.batch["photos"])


def test_a_photo_that_always_crashes_fails_alone():
    failure = {"name": "b", "stamp": "1", "stage": "features", "cause": "the worker crashed", "attempts": 3}
    ended = finish(lambda step, names: "crashed" if step == "features" and "b" in names else "done")
    assert ended == [("a", None), ("b", failure), ("c", None)]


def test_passing_errors_are_retried(monkeypatch):
    monkeypatch.setattr("scenedex.jobs.scheduler.MAX_BACKOFF", 0.001)
    outcomes = iter(["unavailable"] * 20 + ["lost", "done", "redo", "done", "crashed", "done"])
    assert finish(lambda step, names: next(outcomes)) == [(name, None) for name in "abc"]
    assert next(outcomes, None) is None


def test_a_fatal_error_stops_the_job():
    with pytest.raises(ScenedexError):
        finish(lambda step, names: "fatal")
