"""Test a scraper with no network. The `*_contract` modules, which need pytest, test extensions."""

from getgo.testing.fakes import FakeClient, RecordingStorer
from getgo.testing.offline import arun_on, run_on
from getgo.testing.rehearsal import Result

__all__ = ["FakeClient", "RecordingStorer", "Result", "arun_on", "run_on"]
