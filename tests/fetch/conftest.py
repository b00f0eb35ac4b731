from contextlib import AsyncExitStack

import pytest

from getgo.fetch.policies import retry
from getgo.fetch.session import Session
from getgo.messages.request import Request
from getgo.settings import Settings


@pytest.fixture
async def open_session():
    """Opens sessions, given their start URLs and settings."""
    async with AsyncExitStack() as stack:

        async def opened(*starts, plugins=(), **settings):
            session = await stack.enter_async_context(Session(Settings.of(**settings), plugins))
            for url in starts:
                session.add_start(Request(url))
            return session

        yield opened


@pytest.fixture
def fetch(open_session):
    """Fetches one request or URL as the start of a session of its own."""

    async def fetched(request, **settings):
        request = Request(request) if isinstance(request, str) else request
        session = await open_session(**settings)
        session.add_start(request)
        return await session.fetch(request)

    return fetched


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(retry, "back_off", lambda tried: 0)
