import pytest

from getgo.frontier.memory import MemoryFrontier
from getgo.testing.frontier_contract import FrontierContract


class TestMemory(FrontierContract):
    @pytest.fixture
    def make_frontier(self):
        return lambda settings: MemoryFrontier()


class TestDurable(FrontierContract):
    @pytest.fixture
    def make_frontier(self, state):
        return state.make
