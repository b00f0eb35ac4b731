"""A request that Chromium has paused, and the ways to answer it.

This is the DevTools protocol itself, because Playwright's routes never see the hop after a redirect.
"""

import re
from base64 import b64decode, b64encode
from http.client import responses
from typing import Any

from playwright.async_api import CDPSession

from getgo.messages.request import Request
from getgo.messages.response import Response

MARK = "via"
"""The header that tells whose request it is. No script can set it, and it causes no preflight."""

_OURS = re.compile(rf"(cookie|{MARK})$|user-agent|host|accept-encoding|content-length|connection|sec-ch-")
_NOT_FOR_THE_PAGE = re.compile(r"set-cookie|content-(encoding|length|disposition)|transfer-encoding|refresh")


class Paused:
    """`kind` is the protocol's resource type in lower case. `chain` is the same for each hop of a redirect.

    Answering raises Playwright's `Error` if the page no longer waits.
    """

    def __init__(self, devtools: CDPSession, event: dict[str, Any]) -> None:
        self._devtools, self._id, self._asked = devtools, event["requestId"], event["request"]
        self.url: str = self._asked["url"]
        self.kind: str = event["resourceType"].lower()
        self.frame: str = event["frameId"]
        self.chain: str = event.get("networkId", self.frame)
        self.headers = {name.lower(): value for name, value in self._asked["headers"].items()}
        accept = self.headers.get("accept", "")
        if self.kind == "other" and accept.startswith("image/"):
            self.kind = "icon"
        elif accept == "text/event-stream" and self._asked["method"] == "GET":
            self.kind = "eventsource"

    @property
    def is_preflight(self) -> bool:
        return "access-control-request-method" in self.headers

    def request(self) -> Request:
        """What the page asks for, as a request of ours."""
        headers = {name: value for name, value in self.headers.items() if not _OURS.match(name)}
        referer = headers.pop("referer", None)
        body = b"".join(b64decode(part.get("bytes", "")) for part in self._asked.get("postDataEntries", ()))
        request = Request(self.url, self._asked["method"], headers=headers, render=False)
        return request.derive(body=body or None, referer=referer or None)

    async def answer(self, response: Response) -> None:
        """Hand over `response`, with the headers that still hold now that it is decoded."""
        headers = [
            {"name": name, "value": value.encode(errors="replace").decode()}
            for name, value in response.headers.items()
            if not _NOT_FOR_THE_PAGE.match(name.lower())
        ]
        answer = {
            "requestId": self._id,
            "responseCode": response.status,
            "responsePhrase": responses.get(response.status, "Unknown"),
            "responseHeaders": headers,
            "body": b64encode(response.body).decode(),
        }
        await self._devtools.send("Fetch.fulfillRequest", answer)

    async def refuse(self) -> None:
        await self._devtools.send("Fetch.failRequest", {"requestId": self._id, "errorReason": "Failed"})

    def passage(self, status: int, **headers: str) -> Response:
        """A step on the way that lets the page go on. The final answer's headers say if it may read that."""
        allowed = {
            "origin": self.headers.get("origin", "*"),
            "credentials": "true",
            "methods": self.headers.get("access-control-request-method", ""),
            "headers": self.headers.get("access-control-request-headers", ""),
        }
        headers |= {f"access-control-allow-{name}": value for name, value in allowed.items()}
        return Response(self.url, status, headers)
