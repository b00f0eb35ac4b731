"""The functions that declare a model's fields. Each returns `Any`, so a field keeps its annotated type."""

from typing import Any, Unpack

from getgo.pages.spec.options import ContentValue, Declaration, Options, RequestValue, Shaping


def field(**options: Unpack[Options]) -> Any:
    """A field with any options. `source=` takes a function from a `Part` to a list of its matches."""
    return Declaration(options)


def css(selector: str = "", *, json: str | None = None, **options: Unpack[Shaping]) -> Any:
    """The text of what a CSS selector matches; with no selector, of the model's own element."""
    return _spec(options, css=selector, json=json)


def xpath(expression: str, *, json: str | None = None, **options: Unpack[Shaping]) -> Any:
    """The text of the elements that an XPath matches, or the values that it gives."""
    return _spec(options, xpath=expression, json=json)


def json(path: str, **options: Unpack[Shaping]) -> Any:
    """What a JSONPath selects. `$` is the response, or the value that the model is reading."""
    return _spec(options, json=path)


def js(name: str, *, json: str | None = None, **options: Unpack[Shaping]) -> Any:
    """A script variable, or what `json` selects in it. No script is run."""
    return _spec(options, js=name, json=json)


def json_ld(of: str | None = None, *, json: str | None = None, **options: Unpack[Shaping]) -> Any:
    """The page's JSON-LD objects, all or those whose `@type` is `of`, or what `json` selects in them."""
    return _spec(options, json_ld=of or True, json=json)


def microdata(of: str | None = None, *, json: str | None = None, **options: Unpack[Shaping]) -> Any:
    """The page's microdata items, all or those whose type is `of`, or what `json` selects in them."""
    return _spec(options, microdata=of or True, json=json)


def opengraph(name: str, **options: Unpack[Shaping]) -> Any:
    """An OpenGraph property, such as `title` or `product:price:amount`."""
    return _spec(options, opengraph=name)


def next_data(path: str = "$", **options: Unpack[Shaping]) -> Any:
    """What a JSONPath selects in the data of a Next.js page."""
    return _spec(options, next_data=path)


def nuxt_data(path: str = "$", **options: Unpack[Shaping]) -> Any:
    """What a JSONPath selects in the payload of a Nuxt page."""
    return _spec(options, nuxt_data=path)


def content(value: ContentValue = "markdown", **options: Unpack[Shaping]) -> Any:
    """The main content, found with no selector, or its title, author, date or language."""
    return _spec(options, content=value)


def param(name: str | None = None, **options: Unpack[Shaping]) -> Any:
    """What the URL has for `{name}` in the page's `url`. The name defaults to the field's."""
    return _spec(options, param=name or True)


def column(name: str | None = None, **options: Unpack[Shaping]) -> Any:
    """A cell of the input row that the page descends from. The name defaults to the field's."""
    return _spec(options, column=name or True)


def parent(name: str | None = None, **options: Unpack[Shaping]) -> Any:
    """A field of the nearest item whose link led to the page. The name defaults to the field's."""
    return _spec(options, parent=name or True)


def request(part: RequestValue = "url", **options: Unpack[Shaping]) -> Any:
    """The page's final URL, a part of it, the status, or the path of its screenshot."""
    return _spec(options, request=part)


def link(relation: str = "next", **options: Unpack[Shaping]) -> Any:
    """The URL with this relation in the Link header, or else with this `rel` in the page."""
    return _spec(options, link=relation)


def count(name: str, step: int | None = None) -> Any:
    """For `follow`: the same request with this number raised, until a page brings no new row.

    The number is in the query, in the path under that name in the page's `url`, or in the body.
    """
    return _spec({}, count=name, step=step)


def ajax(
    template: str | dict[str, Any],
    *,
    css: str | None = None,
    xpath: str | None = None,
    json: str | None = None,
    js: str | None = None,
    json_ld: str | None = None,
    **options: Unpack[Shaping],
) -> Any:
    """A value in the answer to a second request, whose URL is filled from other fields and URL parameters.

    For a POST, `template` is a dict of `url` and either `json` or `data`.
    """
    return _spec(options, ajax=template, css=css, xpath=xpath, json=json, js=js, json_ld=json_ld)


def _spec(options: Shaping, **sources: object) -> Declaration:
    given: Any = {name: value for name, value in sources.items() if value is not None}
    return Declaration(given | options)
