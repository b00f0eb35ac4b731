from dataclasses import dataclass

import pytest

from getgo import HTMLTask, RunFailed, run
from getgo.testing import RecordingStorer


@dataclass
class Title(HTMLTask):
    url: str
    token: str = ""

    def handle(self, root, ctx):
        ctx.store({"title": root.text("h1")})


@pytest.fixture
def title():
    """A task class that fails on a page with no h1."""
    return Title


@pytest.fixture
def titles():
    """Reads each URL's h1, and gives the report whether or not the run fails."""

    def read(*urls, token="", **settings):
        try:
            return run([Title(url, token) for url in urls], RecordingStorer(), **settings)
        except RunFailed as failed:
            return failed.report

    return read
