"""From an exception to a skip, or to a failure that a person can act on."""

import os
import sysconfig
from pathlib import Path
from traceback import walk_tb

from getgo.counts import Count, Measure, SkipKind
from getgo.errors import GetgoError, Halt, Skip, StatusError
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket
from getgo.report import Failure, Skipped
from getgo.urls import redact

_NOT_THE_USERS = (str(Path(__file__).parent) + os.sep, sysconfig.get_path("stdlib"), "<frozen")


def describe(error: BaseException) -> str:
    """getgo's own errors explain themselves. Others get their type and the user's line that raised them."""
    if isinstance(error, GetgoError):
        return redact(str(error))
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        text = type(error).__name__
    return redact(text)[:2000] + place_of(error)


def gravest(error: BaseException) -> BaseException:
    """`error`, or for the group that a `TaskGroup` raises, the member that decides how the task ends."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    members = map(gravest, error.exceptions)
    return max(members, key=lambda each: isinstance(each, Halt) - isinstance(each, Skip))


def place_of(error: BaseException) -> str:
    """The last line of the user's code in the traceback, which a worker process sends as `getgo_place`."""
    places = [
        f" ({Path(file).name}:{line})"
        for frame, line in walk_tb(error.__traceback__)
        if not (file := frame.f_code.co_filename).startswith(_NOT_THE_USERS) and "site-packages" not in file
    ]
    return places[-1] if places else getattr(error, "getgo_place", "")


def outcome_of(ticket: Ticket, error: BaseException, response: Response | None = None) -> Outcome:
    """How `error` ends the task: skipped, or failed."""
    if isinstance(error, Skip):
        return skipped(ticket, error.kind, error.reason)
    return failed(ticket, error, response)


def skipped(ticket: Ticket, kind: SkipKind, reason: str) -> Outcome:
    return Outcome(
        ticket, counts={Count(Measure.SKIPPED, kind): 1}, skipped=Skipped(ticket.url, reason, kind)
    )


def failed(ticket: Ticket, error: BaseException, response: Response | None = None) -> Outcome:
    """The outcome of a failure, with the task's URL in its message."""
    message = describe(error)
    if ticket.url not in message:
        message = f"{message.removesuffix('.')}, on {ticket.url}"
    if response is None and isinstance(error, StatusError):
        response = error.response
    cause = error.cause if isinstance(error, GetgoError) else type(error).__name__
    failure = Failure(ticket.url, cause, message, ticket.retries + 1, ticket.task, error, response)
    return Outcome(ticket, failure=failure)
