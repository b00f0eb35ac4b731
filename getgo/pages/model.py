"""Models and pages as Python classes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Self,
    Unpack,
    cast,
    dataclass_transform,
)

from getgo.dom.node import Node
from getgo.errors import UsageError
from getgo.messages.response import Response
from getgo.pages.plan import Plan
from getgo.pages.read.part import PageRead, Part
from getgo.pages.read.reader import Reader, class_reader
from getgo.pages.spec import fields
from getgo.pages.spec.check import check_page
from getgo.pages.spec.classes import spec_of_class
from getgo.pages.spec.options import PageOptions
from getgo.pages.spec.types import Declared
from getgo.pages.visit import PageContext
from getgo.protocols import Context

if TYPE_CHECKING:
    from collections.abc import Awaitable


@dataclass_transform(
    kw_only_default=True,
    field_specifiers=(
        fields.field, fields.css, fields.xpath, fields.json, fields.js, fields.json_ld,
        fields.microdata, fields.opengraph, fields.next_data, fields.nuxt_data, fields.content,
        fields.param, fields.column, fields.parent, fields.request, fields.link, fields.ajax,
    ),
)  # fmt: skip
class Model(Declared):
    """A dataclass whose fields say where their values are. A mistake raises `UsageError` as it is defined."""

    __reader__: ClassVar[Reader]
    __plan__: ClassVar[Plan | None]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__compile__()

    @classmethod
    def __compile__(cls) -> None:
        class_reader(check_page(spec_of_class(cls, None)), None)

    @classmethod
    def read(cls, source: Node | Response | Any, /) -> Self:
        """One instance, from an element, a response or JSON data.

        Raises `NoMatch` if a required field finds nothing, `ExtractError` for a value of the wrong type, and
        `UsageError` if a field needs a request of its own.
        """
        return cls.read_all([source])[0]

    @classmethod
    def read_all(cls, sources: Sequence[Node | Any], /) -> list[Self]:
        """As `read` on each of one page's elements or JSON values, but faster."""
        if not sources:
            return []
        if cls.__reader__.is_fetched:
            raise UsageError(f"{cls.__name__} makes requests. Use: await {cls.__name__}.aread(source, ctx)")
        first = _part(cls, sources[0], None)
        others = [Part(first.read, each, first.url) for each in sources[1:]]
        with closing(first.read):
            return cls.__reader__.read([first, *others])

    @classmethod
    async def aread(cls, source: Node | Response | Any, ctx: Context, /) -> Self:
        """As `read`, with `ajax` and `download` fields fetching through a handler's `ctx`.

        It raises what those requests raise, too.
        """
        part = _part(cls, source, ctx)
        with closing(part.read):
            return cast(Self, (await cls.__reader__.aread([part]))[0])


class Page(Model):
    """A model for the pages whose URL matches `url`.

    Its options are keywords of the class: `url`, `each`, `follow`, `expect`, `key`, `table`, `timeout`,
    `priority`, `render`, `client`, `plugins` and `pipelines`. A subclass inherits them. A wrong one raises
    `UsageError` as the class is defined.
    """

    __options__: ClassVar[PageOptions] = {}

    def __init_subclass__(cls, *, table: str | None = None, **options: Unpack[PageOptions]) -> None:
        cls.__options__ = options = cls.__options__ | options
        for name, value in {"__table__": table or None, "__key__": options.get("key")}.items():
            if value is not None:
                setattr(cls, name, value)
        super().__init_subclass__()

    @classmethod
    def __compile__(cls) -> None:
        if cls.__module__ == __name__:  # Page itself is no page.
            return super().__compile__()
        spec = spec_of_class(cls, cls.__options__)
        own = callable(cls.handle) and cls.handle is not Page.handle
        if isgeneratorfunction(cls.handle) or isasyncgenfunction(cls.handle):
            raise UsageError(f"{cls.__name__}.handle yields. Call ctx.store(item) and ctx.follow(url).")
        cls.__plan__ = Plan(spec, cls.handle if own else None)
        return None

    def handle(self, ctx: PageContext, /) -> Awaitable[None] | None:
        """Store this item. An override may store others, and follow URLs and tasks."""
        return ctx.store(self)


def _part(cls: type[Model], source: object, ctx: Context | None) -> Part:
    response = source if isinstance(source, Response) else ctx.response if ctx else None
    url = source.page_url if isinstance(source, Node) else response.url if response else ""
    match = partial(cls.__plan__.match, url, response) if cls.__plan__ else dict
    return Part(PageRead(match, ctx.settings.parser if ctx else "html5", ctx), source, url, response)
