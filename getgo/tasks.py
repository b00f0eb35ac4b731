"""The kinds of task. Each is one `adapt` method away from the engine."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import Any, final

from getgo.dom.node import Node
from getgo.dom.parse import parse_page, parse_xml
from getgo.errors import UsageError
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, Context, ReadsMarkup
from getgo.urls import redact


class Kind(ABC):
    """What the kinds share. To add one, subclass this and write `adapt`.

    State knows a task's class as `module.qualname`, or by the `__stored_as__` that the class itself sets.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        handle = getattr(cls, "handle", None)
        if inspect.isgeneratorfunction(handle) or inspect.isasyncgenfunction(handle):
            raise UsageError(f"{cls.__name__}.handle yields. Call ctx.store(item) and ctx.follow(task).")

    def request(self) -> Request | str:
        """What to fetch: by default, `self.url`."""
        try:
            return self.url  # type: ignore[attr-defined, no-any-return]
        except AttributeError:
            raise UsageError(f"{type(self).__name__} needs a url attribute or a request method") from None

    def key(self) -> object:
        """What makes this task the same as another of its class. None means method, URL and body."""
        return None

    @abstractmethod
    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        """Turn the response into what `handle` takes, and call it."""


class Task(Kind):
    """A task that takes the response and stores nothing."""

    @abstractmethod
    def handle(self, response: Response, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response)


class StorableTask(Kind):
    """A task that takes the response and a context."""

    @abstractmethod
    def handle(self, response: Response, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response, ctx)


class TextTask(Kind):
    """A task that takes the body as text."""

    @abstractmethod
    def handle(self, text: str, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response.text, ctx)


class JSONTask(Kind):
    """A task that takes the body as JSON."""

    @abstractmethod
    def handle(self, data: Any, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response.json(), ctx)


class HTMLTask(Kind, ReadsMarkup):
    """A task that takes the root of an HTML page. An answer that is a PDF, image or the like is skipped."""

    @abstractmethod
    def handle(self, root: Node, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(parse_page(response, ctx.settings.parser), ctx)


class XMLTask(Kind, ReadsMarkup):
    """A task that takes the root of an XML document."""

    @abstractmethod
    def handle(self, root: Node, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(parse_xml(response.body, response.url, response.content_type), ctx)


@final
class Group(Kind):
    """Several tasks as one: they are fetched together, handled in order, and commit or fail together."""

    __stored_as__ = "getgo.tasks.Group"

    def __init__(self, *tasks: AnyTask) -> None:
        if not tasks:
            raise UsageError("a Group needs at least one task")
        self.tasks = tuple(member for task in tasks for member in members(task))

    def request(self) -> Request | str:
        return self.tasks[0].request()

    def adapt(self, response: Response, ctx: Context, /) -> None:
        raise UsageError("a Group has no handler of its own; each of its tasks has")


def members(task: AnyTask) -> tuple[AnyTask, ...]:
    """The tasks of a group, or the task alone."""
    return task.tasks if type(task) is Group else (task,)


def check_task(task: object) -> AnyTask:
    """`task`, if it is an instance of one of the kinds. Raises `UsageError`."""
    if isinstance(task, type):
        raise UsageError(f"{task.__name__} is a class; give an instance, such as {task.__name__}(url)")
    if not isinstance(task, Kind):
        raise UsageError(f"{redact(repr(task))[:80]} is not a task; subclass HTMLTask or another kind")
    for name, method in (("adapt", task.adapt), ("request", task.request), ("key", task.key)):
        if not callable(method):
            raise UsageError(f"{type(task).__name__}.{name} hides the task's method; rename the field")
    return task


def is_task(subject: object) -> bool:
    """Whether it is a task or a class of tasks."""
    return issubclass(subject if isinstance(subject, type) else type(subject), Kind)
