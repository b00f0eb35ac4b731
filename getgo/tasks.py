"""The kinds of task. Each is one `adapt` method away from the engine."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Awaitable
from typing import Any, ClassVar, Protocol, final

from getgo.dom.node import Node
from getgo.dom.parse import parse_html, parse_xml
from getgo.errors import UsageError
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, Context


class Kind(AnyTask, Protocol):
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


class Task(Kind, Protocol):
    """A task that takes the response and stores nothing."""

    @abstractmethod
    def handle(self, response: Response, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response)


class StorableTask(Kind, Protocol):
    """A task that takes the response and a context."""

    @abstractmethod
    def handle(self, response: Response, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response, ctx)


class TextTask(Kind, Protocol):
    """A task that takes the body as text."""

    @abstractmethod
    def handle(self, text: str, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response.text, ctx)


class JSONTask(Kind, Protocol):
    """A task that takes the body as JSON."""

    @abstractmethod
    def handle(self, data: Any, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        return self.handle(response.json(), ctx)


class HTMLTask(Kind, Protocol):
    """A task that takes the root of an HTML page. An answer that is a PDF, image or the like is skipped."""

    reads_markup: ClassVar[bool] = True

    @abstractmethod
    def handle(self, root: Node, ctx: Context, /) -> Awaitable[None] | None: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        root = parse_html(response.body, response.url, response.content_type, ctx.settings.parser)
        return self.handle(root, ctx)


class XMLTask(Kind, Protocol):
    """A task that takes the root of an XML document."""

    reads_markup: ClassVar[bool] = True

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
