"""Runs a task or pages on a page that the test supplies."""

import asyncio
from collections.abc import Mapping
from typing import Any

from getgo.dryrun.fakes import Answer, FakeClient, PageContent, response_of
from getgo.dryrun.run import NOWHERE, Result, dry_run
from getgo.engine.loops import running_loop
from getgo.errors import UsageError
from getgo.messages.request import Request
from getgo.tasks import is_task


def run_on(
    subject: Any,
    page: PageContent,
    /,
    url: str | None = None,
    *,
    others: Mapping[str, Answer] | None = None,
    **settings: Any,
) -> Result:
    """Run a task, `Page` classes or loaded rules on `page`, with no network and no storage.

    `url` is where the page is taken to be; by default, where it was saved from or what the task asks for.
    `others` answers sub-requests, as in `FakeClient`. Raises what fails or skips the task, and `RunFailed`
    if a selector never matches. It blocks, so inside a running event loop it raises `UsageError`.
    """
    if running_loop() is not None:
        raise UsageError("run_on cannot block inside a running event loop; use `await arun_on(...)`")
    return asyncio.run(arun_on(subject, page, url, others=others, **settings))


async def arun_on(
    subject: Any,
    page: PageContent,
    /,
    url: str | None = None,
    *,
    others: Mapping[str, Answer] | None = None,
    **settings: Any,
) -> Result:
    """As `run_on`, inside a running event loop."""
    response = response_of(page)
    response.url = Request(url).url if url else response.url or ("" if is_task(subject) else NOWHERE)
    result = await dry_run(subject, response.url, response, {"client": FakeClient(others)} | settings)
    result.check()
    return result
