"""Test a scraper with no network. The `*_contract` modules, which need pytest, test extensions."""

from getgo.dryrun.fakes import FakeClient, RecordingStorer
from getgo.dryrun.run import Result
from getgo.testing.offline import arun_on, run_on

__all__ = ["FakeClient", "RecordingStorer", "Result", "arun_on", "run_on"]
