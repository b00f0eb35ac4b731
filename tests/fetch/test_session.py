import pytest

from getgo.errors import UsageError
from getgo.fetch import transports
from getgo.fetch.session import Session
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings


class Canned:
    closed = False

    def __init__(self, settings=None):
        self.statuses = [500]

    async def fetch(self, request):
        return Response(request.url, self.statuses.pop() if self.statuses else 200, body=b"canned")

    async def aclose(self):
        self.closed = True


class Stamp:
    def __init__(self, mark, client=None):
        self.mark, self.client = mark, client

    def wrap(self, client):
        return Stamp(self.mark, client)

    async def fetch(self, request):
        marks = request.headers.get("X-Marks", "") + self.mark
        response = await self.client.fetch(request.replace(headers={"X-Marks": marks}))
        response.body += self.mark.encode()
        return response


async def test_plugins_change_the_request_before_and_the_response_after(site, open_session):
    session = await open_session(plugins=[Stamp("a"), object(), Stamp("b")])
    marked = await session.fetch(Request(site.page("/"), plugins=[Stamp("r")]))
    plain = await session.fetch(Request(site.url()))
    assert [hit.headers["X-Marks"] for hit in site.hits] == ["rab", "ab"]
    assert (marked.body, plain.body) == (b"bar", b"ba")


async def test_a_users_client_gets_the_policies_and_is_left_open(site, quick_retries):
    client = Canned()
    async with Session(Settings.of(client=client)) as session:
        assert (await session.fetch(Request(site.page("/", "real")))).status == 200
        assert (await session.fetch(Request(site.url(), client="http"))).body == b"real"
    assert not client.closed and len(site.hits) == 1


async def test_an_installed_client_is_made_once_and_closed(site, monkeypatch, quick_retries):
    made = []
    monkeypatch.setattr(
        transports, "load", lambda kind, name: lambda settings: made.append(Canned()) or made[-1]
    )
    async with Session(Settings()) as session:
        assert (await session.fetch(Request(site.url(), client="canned"))).body == b"canned"
    assert [client.closed for client in made] == [True]


@pytest.mark.parametrize("client", ["crul", object()])
def test_a_wrong_client_is_refused_before_any_request(client):
    with pytest.raises(UsageError, match="client"):
        Session(Settings.of(client=client))
