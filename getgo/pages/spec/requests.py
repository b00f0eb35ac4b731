"""The requests that rules make: a URL and perhaps a body to POST, with `{names}` to fill in either."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

from msgspec import Struct

from getgo.errors import ExtractError, ItemError, UsageError
from getgo.items.encode import to_json
from getgo.messages.jsondata import read_json
from getgo.messages.request import Request
from getgo.pages.spec.options import at, check_keys, several
from getgo.pages.spec.template import TextTemplate, UrlTemplate, with_parameter

_JSON, _FORM = "application/json", "application/x-www-form-urlencoded"


class Payload(Struct, frozen=True):
    """What a POST sends. A part of it is a form's field, or a path in JSON such as `variables.after`."""

    text: str
    media_type: str = _JSON

    def part(self, name: str) -> Any:
        """None if it has no such part."""
        if self.media_type.startswith(_FORM):
            return dict(parse_qsl(self.text, keep_blank_values=True)).get(name)
        holder, key = self._place(self._json(), name)
        return holder.get(key) if isinstance(holder, dict) else holder[key]

    def with_part(self, name: str, value: Any) -> Payload:
        if self.media_type.startswith(_FORM):
            text = value if isinstance(value, str) else to_json(value).decode()
            return Payload(with_parameter("?" + self.text, name, text)[1:], self.media_type)
        holder, key = self._place(data := self._json(), name)
        holder[key] = value
        return Payload(to_json(data).decode(), self.media_type)

    @property
    def is_graphql(self) -> bool:
        return (
            self.media_type == _JSON
            and self.text[:1] == "{"
            and "{" in str(self._json().get("query", ""))[1:]
        )

    def _json(self) -> Any:
        return read_json(self.text, url="the request's body")

    def _place(self, data: Any, name: str) -> tuple[Any, Any]:
        """The object or array that holds the part, and its key there. Missing objects are made."""
        *steps, last = name.removeprefix("$.").split(".")
        try:
            for step in steps:
                if isinstance(data, dict) and data.get(step) is None:
                    data[step] = {}
                data = data[_key_in(data, step)]
            return data, _key_in(data, last)
        except (TypeError, ValueError, IndexError):
            raise ExtractError(f'the request\'s body has no place for "{name}". Check that path') from None


def _key_in(holder: Any, step: str) -> str | int:
    return step if isinstance(holder, dict) else range(len(holder) if type(holder) is list else 0)[int(step)]


class Address(Struct, frozen=True):
    """Where a page is: at a URL, or behind a POST to it."""

    url: str
    body: Payload | None = None

    def request(self, **options: Any) -> Request:
        """A page is only read, so its POST may be sent again."""
        if self.body is None:
            return Request(self.url, **options)
        headers = {"Content-Type": self.body.media_type}
        options |= {"idempotent": True, "render": False}
        if self.body.is_graphql:  # `check_answer` gives the server's reason.
            options["accept"] = (400, *options.get("accept", ()))
        return Request(self.url, data=self.body.text.encode(), headers=headers, **options)


class RequestTemplate:
    """A URL, or a table of `url` and either `json` or `data`. Raises `UsageError`.

    In a body, and in the URL of a start, braces that are no `{name}` stay. A start may also have `page`
    and `required`.
    """

    def __init__(self, given: object, *, is_start: bool = False) -> None:
        table: dict[str, Any] = given if isinstance(given, dict) else {"url": given}
        check_keys(table, ["url", "json", "data", *["page", "required"] * is_start], "a request")
        self.page = str(table.get("page", ""))
        self.may_be_missing = table.get("required") is False
        if not isinstance(url := table.get("url"), str):
            raise UsageError(f"it takes URLs in quotes, not {url!r}")
        if "json" in table and "data" in table:
            raise UsageError("it has both json and data; give one")
        if not isinstance(table.get("data", {}), dict):
            raise UsageError("data is a table of the form's fields")
        self.text = url.strip()
        self._url = UrlTemplate(self.text, literal_braces=is_start)
        self.has_names_in_url = bool(self._url.names)
        self._media_type = _JSON if "json" in table else _FORM if "data" in table else None
        self._body = _compiled(body := table.get("json", table.get("data")))
        with at("json"):
            try:
                to_json(body, "the body")
            except ItemError as error:
                raise UsageError(str(error)) from None
        texts = [self._url, *_texts(self._body)]
        self.names = list(dict.fromkeys(name for each in texts for name in each.names))
        self.required = {name for each in texts for name in each.required}

    def fill(self, values: Mapping[str, object]) -> Address | None:
        """The URL may be relative. None if a value is None. Raises `ExtractError` for an unfit one."""
        url = self._url.fill(values)
        if url is None or self._media_type is None:
            return None if url is None else Address(url)
        if any(values.get(name) is None for name in self.required):
            return None
        body = _filled(self._body, values)
        if self._media_type == _JSON:
            return Address(url, Payload(to_json(body).decode()))
        pairs = [(name, each) for name, value in body.items() for each in several(value)]
        texts = [
            (name, each if isinstance(each, str) else to_json(each).decode().strip('"'))
            for name, each in pairs
        ]
        return Address(url, Payload(urlencode(texts), _FORM))


def _compiled(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _compiled(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_compiled, value))
    return text if isinstance(value, str) and (text := TextTemplate(value)).names else value


def _texts(value: Any) -> Iterator[TextTemplate]:
    if isinstance(value, TextTemplate):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _filled(value: Any, values: Mapping[str, object]) -> Any:
    if isinstance(value, dict):
        return {name: _filled(each, values) for name, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, values) for each in value]
    return value.value(values) if isinstance(value, TextTemplate) else value
