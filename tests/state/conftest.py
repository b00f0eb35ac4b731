import pytest

from getgo.backends.state import open_postgres, open_redis, open_sqlite
from getgo.settings import Settings

OPENERS = {"sqlite": open_sqlite, "postgres": open_postgres, "redis": open_redis}


class State:
    """One store, and the frontiers that a test opens on it."""

    def __init__(self, kind, location):
        self.kind = kind
        self.location = location
        self.frontiers = []

    def make(self, settings, database=None):
        return OPENERS[self.kind](self.location, database, settings)

    async def open(self, name="crawl", starts=None, database=None, rules=None, **settings):
        """A frontier, with what `open` returned as its `found`."""
        frontier = self.make(Settings.of(**settings), database)
        frontier.found = await frontier.open(name, starts, rules)
        self.frontiers.append(frontier)
        return frontier

    async def close(self):
        for frontier in self.frontiers:
            await frontier.close(False)


@pytest.fixture
async def state_at():
    """Makes a `State` of a kind at a location."""
    states = []

    def make(kind, location):
        states.append(State(kind, location))
        return states[-1]

    yield make
    for each in states:
        await each.close()


@pytest.fixture(params=list(OPENERS))
def state(request, state_at, tmp_path):
    fixture = {"postgres": "dsn", "redis": "redis_url"}.get(request.param)
    return state_at(request.param, request.getfixturevalue(fixture) if fixture else str(tmp_path / "state"))
