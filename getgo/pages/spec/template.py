"""URL templates, such as `/shop/{section}/?page={number}`: matched against URLs, or filled in to make one."""

import re
from collections.abc import Callable, Mapping
from html import unescape
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes

from getgo.errors import ExtractError, UsageError, nearest
from getgo.items.encode import to_json
from getgo.messages.encoding import decode_as
from getgo.urls import canonical, normalize, origin_of, without_session

_HOLE = re.compile(r"\{([^{}:?]*)(?::([^{}]*)|(\?))?\}")
_NAMED_HOLE = re.compile(r"(?<!\$)\{([^\W\d](?:[\w .#/-]*[\w.#])?)(?::(path|int)|(\?))?\}")
_IN_HOST = re.compile(r"\w+://[^/?]*")
_TWO_BYTE = ("GBK", "GB18030", "BIG5", "EUC-JP", "EUC-KR", "SHIFT_JIS")
_KINDS = ("path", "int")
# Stands for a hole while the template is normalised as a URL. It is valid in a host, a path and a query.
_STAND_IN = re.compile(r"zqhole(\d+)qz")


class TextTemplate:
    """Text with holes, as in a body. Within JSON or GraphQL, only strings and values can have them."""

    def __init__(self, text: str, holes: re.Pattern[str] = _NAMED_HOLE) -> None:
        self.text = text
        self._places = [(hole, place) for hole in holes.finditer(text) if (place := _place_of(hole))]
        self._holes = [hole for hole, _ in self._places]
        self.names = [hole[1] for hole in self._holes]
        self.required = {hole[1] for hole in self._holes if not hole[3]}

    def value(self, values: Mapping[str, object]) -> object:
        """The text filled in; or if it is one hole, that value with its type. Raises `ExtractError`."""
        if self._holes[0][0] == self.text:
            return _value_for(self._holes[0], values, True)
        return self._filled(values, lambda hole, text: text)

    def _filled(self, values: Mapping[str, object], escape: Callable[[re.Match[str], str], str]) -> str:
        parts, end = [], 0
        for hole, place in self._places:
            value = _value_for(hole, values, place == "value")
            if place == "value":
                text = to_json(value).decode()
            elif isinstance(value, dict | list):
                raise ExtractError(f"{hole[0]} takes one value, not a JSON object or array")
            else:
                text = "" if value is None else str(value).lower() if type(value) is bool else str(value)
                text = to_json(text).decode()[1:-1] if place == "string" else text
            parts += [self.text[end : hole.start()], escape(hole, text)]
            end = hole.end()
        return "".join(parts) + self.text[end:]


def _place_of(hole: re.Match[str]) -> Literal["text", "string", "value", None]:
    """Within other braces, what looks like a hole may be GraphQL's list of fields."""
    before = re.sub(r"\\.", "", hole.string[: hole.start()]).rstrip()
    if before.count("{") <= before.count("}") and not before.startswith("["):
        return "text"
    return "string" if before.count('"') % 2 else "value" if before.endswith((":", "[", ",")) else None


def _value_for(hole: re.Match[str], values: Mapping[str, object], is_typed: bool) -> object:
    value = getattr(value := values.get(hole[1]), "url", value)
    if hole[2] != "int" or value is None or not is_typed:
        return value
    if not re.fullmatch(r"-?[0-9]{1,100}", str(value)):
        raise ExtractError(f"{hole[0]} takes a whole number, not {str(value)[:100]!r}")
    return int(str(value))


class UrlTemplate(TextTemplate):
    """A URL with holes. Raises `UsageError` for a stray brace, or a hole with a bad name or kind."""

    def __init__(self, text: str, *, literal_braces: bool = False) -> None:
        super().__init__(text, _NAMED_HOLE if literal_braces else _HOLE)
        if not literal_braces and (re.search("[{}]", _HOLE.sub("", text)) or not all(self.names)):
            raise UsageError(f"{text!r} has a stray brace. Write {{name}}, or %7B and %7D for braces")
        for hole in self._holes:
            if hole[2] is not None and hole[2] not in _KINDS:
                raise UsageError(f'{hole[0]}: the kind is "path" or "int".{nearest(hole[2], _KINDS)}')

    def fill(self, values: Mapping[str, object]) -> str | None:
        """The URL, perhaps relative, or None if a value is None. A hole at the very start takes a URL.

        Raises `ExtractError` for a value that would lead out of its place.
        """
        if any(values.get(name) is None for name in self.required):
            return None

        def escaped(hole: re.Match[str], text: str) -> str:
            before = self.text[: hole.start()]
            if not before:
                return text
            if "?" not in before and {".", ".."} & set(text.split("/") if hole[2] == "path" else [text]):
                raise ExtractError(f"{hole[0]} is {text!r}, which a URL cannot have in its path")
            return quote(text, safe="/" if hole[2] == "path" else ":" if _IN_HOST.fullmatch(before) else "")

        return self._filled(values, escaped)


class UrlPattern(UrlTemplate):
    """A template that URLs are matched against.

    The scheme, a leading `www.`, a last slash, and query parameters that it does not name make no difference.
    Nor does a client-side route, unless it has one.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if len(set(self.names)) < len(self.names):
            raise UsageError(f"url {text!r} uses a name twice")
        if "}{" in text or text.count(":path}") > 1:
            raise UsageError(f"url {text!r} is ambiguous. Keep names apart, and use :path once")
        address, _, fragment = text.partition("#")
        self._route = UrlPattern("/" + fragment.lstrip("!/")) if fragment.startswith(("/", "!")) else None
        numbers = iter(range(len(self.names)))
        plain = _HOLE.sub(lambda _: f"zqhole{next(numbers)}qz", address)
        any_host = plain.startswith("/")
        try:
            url = canonical(normalize("http://host" + plain if any_host else plain))
        except UsageError:
            raise UsageError(f"url {text!r} must be an http or https URL, or start with /") from None
        address, _, query = url.partition("://")[2].partition("?")
        host, _, path = address.partition("/")
        self._address = re.compile(
            "https?://"
            + ("[^/]+" if any_host else r"(?:www\.)?" + self._regex(host.removeprefix("www.")))
            + (f"/{self._regex(path.removesuffix('/'))}/?" if path else "/")
        )
        self._query = [
            (name, re.compile(self._regex(value, in_query=True), re.DOTALL), self._is_optional(value))
            for name, value in parse_qsl(query, keep_blank_values=True)
        ]
        if any(_STAND_IN.search(name) for name, _, _ in self._query):
            raise UsageError(f"url {text!r}: in the query, write name={{hole}}")
        if self._is_optional(address):
            raise UsageError(f"url {text!r}: only a query value can be optional. Give a list of URLs")

    def fits(self, url: str) -> bool:
        """Whether a normalised `url` fits. Every link is tested."""
        if self._query or self._route or "#" in url:
            return self.match(url) is not None
        return self._address.fullmatch(canonical(without_session(url.partition("?")[0]))) is not None

    def match(self, url: str, encoding: str = "UTF-8") -> dict[str, str] | None:
        """What a normalised `url` has in the holes, decoded; or None if it does not fit.

        `encoding` is the page's, in which its site's links and forms write a query.
        """
        url, _, route = url.partition("#")
        address, _, query = url.partition("?")
        found = self._address.fullmatch(canonical(without_session(address)))
        in_route = self._route.match("http://host/" + route.lstrip("!/")) if self._route else {}
        if found is None or in_route is None:
            return None
        values = {group: _decoded(value, encoding) for group, value in found.groupdict().items()}
        pairs = (each.replace("+", " ").partition("=") for each in query.split("&") if self._query)
        given = {_decoded(name, encoding): _decoded(value, encoding) for name, _, value in pairs}
        for name, regex, optional in self._query:
            if name in given and (found := regex.fullmatch(given[name])):
                values |= found.groupdict()
            elif name in given or not optional:
                return None
        return {self.names[int(group[1:])]: value for group, value in values.items()} | in_route

    def has_in_path(self, name: str) -> bool:
        return any(
            hole[1] == name and "?" not in _HOLE.sub("", self.text[: hole.start()]) for hole in self._holes
        )

    def with_in_path(self, url: str, name: str, params: Mapping[str, str]) -> str | None:
        """`url` with `name` as in `params`. If it does not fit, its path is made anew, if it can be."""
        address, mark, query = url.partition("?")
        if found := self._address.fullmatch(address := canonical(without_session(address))):
            start, end = found.span(f"h{self.names.index(name)}")
            return address[:start] + params[name] + address[end:] + mark + query
        path = re.sub(r"^\w+://[^/]*", "", re.split(r"\?(?!\})", self.text)[0])
        filled = UrlTemplate(path).fill(params)
        return filled and normalize(origin_of(url) + filled) + mark + query

    def _regex(self, text: str, *, in_query: bool = False) -> str:
        first, *rest = _STAND_IN.split(text)
        regex, before = re.escape(first), None
        for number, after in zip(rest[::2], rest[1::2], strict=True):
            kind = self._holes[int(number)][2]
            step = "[0-9]" if kind == "int" else "." if kind == "path" or in_query else "[^/]"
            # In {a}-{b}-{c} only the first may hold a "-", or a long link would take cubic time to refuse.
            if before and (in_query or "/" not in before) and kind != "path":
                step = f"(?:(?!{re.escape(before)}){step})"
            times = "*" if kind == "path" or (in_query and kind is None) else "+"
            regex += f"(?P<h{number}>{step}{times}){re.escape(after)}"
            before = None if kind == "int" else after
        return regex

    def _is_optional(self, text: str) -> bool:
        return any(self._holes[int(number)][3] for number in _STAND_IN.findall(text))


def _decoded(escaped: str, encoding: str) -> str:
    """The text of a part of a URL. Even an old site has some in UTF-8, which other bytes seldom look like."""
    text = unquote(escaped)
    if encoding == "UTF-8" or "%" not in escaped:
        return text
    own = decode_as(unquote_to_bytes(escaped), encoding)
    # One Chinese character in twenty has the two bytes of a Latin or Cyrillic letter in UTF-8.
    if "\ufffd" in text or (encoding.upper() in _TWO_BYTE and max(text) < "\u0800" and "\ufffd" not in own):
        # A browser sends a character that the encoding lacks as a reference.
        return re.sub(r"&#\d{3,7};", lambda found: unescape(found[0]), own)
    return text


def with_parameter(url: str, name: str, value: object) -> str:
    """`url` with one query parameter set, and the others byte for byte as they were."""
    address, _, query = url.partition("?")
    others = [pair for pair in query.split("&") if pair and unquote(pair.partition("=")[0]) != name]
    return f"{address}?" + "&".join([*others, f"{quote(name)}={quote(str(value), safe='')}"])
