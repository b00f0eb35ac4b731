"""Runs a task or pages on a page that the test supplies."""

import asyncio
from collections.abc import Mapping
from typing import Any

from getgo.engine.loops import running_loop
from getgo.errors import RunFailed, Skip, UsageError
from getgo.messages.request import Request
from getgo.testing.fakes import Answer, Content, FakeClient, response_of
from getgo.testing.rehearsal import Result, is_task, rehearse

NOWHERE = "http://example.test/"
"""The URL of a page that was given none."""


def run_on(
    subject: Any,
    page: Content,
    /,
    url: str | None = None,
    *,
    others: Mapping[str, Answer] | None = None,
    **settings: Any,
) -> Result:
    """Run a task, `Page` classes or loaded rules on `page`, with no network and no storage.

    `url` is where the page is taken to be; by default, where it was saved from or what the task asks for.
    `others` answers sub-requests, as in `FakeClient`. Raises what fails or skips the task, and `RunFailed`
    if a selector never matches.
    """
    if running_loop() is not None:
        raise UsageError("run_on cannot block inside a running event loop; use `await arun_on(...)`")
    return asyncio.run(arun_on(subject, page, url, others=others, **settings))


async def arun_on(
    subject: Any,
    page: Content,
    /,
    url: str | None = None,
    *,
    others: Mapping[str, Answer] | None = None,
    **settings: Any,
) -> Result:
    """`run_on`, inside a running loop."""
    response = response_of(page)
    response.url = Request(url).url if url else response.url or ("" if is_task(subject) else NOWHERE)
    result = await rehearse(subject, response.url, response, {"client": FakeClient(others)} | settings)
    report = result.report
    if report.failures and report.failures[0].error:
        raise report.failures[0].error
    if report.skips:
        raise Skip(report.skips[0].reason)
    if not (report.ok and report.done):
        raise RunFailed(report)
    return result
