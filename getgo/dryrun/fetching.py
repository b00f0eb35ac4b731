"""A page that is fetched to be looked at, outside any crawl."""

from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client


async def fetch_page(session: Client, request: Request) -> Response:
    """The answer, whatever its status. With `render="auto"`, a page that waits for scripts is rendered."""
    response = await session.fetch(request)
    if response.template and response.template.signs.waiting:
        response = await session.fetch(request.derive(render=True))
    return response
