"""From an exception to a skip, or to a failure that a person can act on."""

import os
import sysconfig
from dataclasses import is_dataclass
from pathlib import Path
from traceback import walk_tb

from msgspec.structs import replace

from getgo.counts import Measure, SkipKind, count_of
from getgo.errors import FetchError, GetgoError, Halt, Skip, StatusError
from getgo.items.shape import fields_of
from getgo.messages.response import Response
from getgo.protocols import Outcome, Routed, Ticket
from getgo.report import Failure, Skipped
from getgo.secrets import Secrets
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
        ticket,
        counts={count_of(Measure.SKIPPED, kind): 1},
        skipped=Skipped(ticket.url, reason, kind, ticket.referer),
    )


def passed_over(outcome: Outcome, kind: SkipKind) -> Outcome:
    """A page that was handled, as a skip: its items and downloads are dropped, and its links followed."""
    skip = skipped(outcome.ticket, kind, kind.value)
    counts = {key: amount for key, amount in outcome.counts.items() if key.measure is not Measure.OWN}
    return replace(outcome, items=(), files=(), claims=(), counts=counts | skip.counts, skipped=skip.skipped)


def failed(ticket: Ticket, error: BaseException, response: Response | None = None) -> Outcome:
    """The outcome of a failure, with the task's URL in its message."""
    message = describe(error)
    if ticket.url not in message:
        message = f"{message.removesuffix('.')}, on {ticket.url}"
    if isinstance(ticket.task, Routed) and ticket.task.source:
        message = f"{message.removesuffix('.')} (from {ticket.task.source})"
    if response and not isinstance(error, FetchError):
        from getgo.dom.unbuilt import with_advice

        message = with_advice(message, response)
    if response is None and isinstance(error, StatusError):
        response = error.response
    cause = error.cause if isinstance(error, GetgoError) else type(error).__name__
    failure = Failure(ticket.url, cause, message, ticket.retries + 1, ticket.task, error, response)
    failure.referer = ticket.referer
    return Outcome(ticket, failure=failure)


def conceal(outcome: Outcome, secrets: Secrets) -> None:
    """Take the secrets out of all that will be stored or shown of an outcome, but for its tickets."""
    hide = secrets.conceal
    if failure := outcome.failure:
        failure.url, failure.message = hide(failure.url), hide(failure.message)
        failure.referer = failure.referer and hide(failure.referer)
        conceal_error(failure.error, secrets)
    if skip := outcome.skipped:
        outcome.skipped = Skipped(
            hide(skip.url), hide(skip.reason), skip.kind, skip.referer and hide(skip.referer)
        )
    outcome.counts = {
        each._replace(example=hide(each.example)) if each.example else each: amount
        for each, amount in outcome.counts.items()
    }
    for item in outcome.items:
        if isinstance(item, dict):
            item.update(secrets.conceal_in_urls(dict(item)))
        elif is_dataclass(item):
            for name, value in secrets.conceal_in_urls(fields_of(item)).items():
                object.__setattr__(item, name, value)


def conceal_error(error: BaseException | None, secrets: Secrets) -> None:
    """Take the secrets out of what a traceback would show."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.args = tuple(secrets.conceal(each) if type(each) is str else each for each in error.args)
        error = error.__cause__ or error.__context__
