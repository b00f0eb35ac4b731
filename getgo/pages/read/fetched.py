"""Reads the fields that make requests of their own: `ajax` and `download`."""

from collections.abc import Mapping
from typing import Any

from getgo.errors import NoMatch, StatusError
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part, together
from getgo.pages.spec.requests import Address


async def read_fetched(field: Field, part: Part, known: Mapping[str, Any]) -> Any:
    """As `Field.read`. `known` holds what the `ajax` template may name. Raises what fetching raises."""
    if field.ajax:
        address = field.ajax.fill(known)
        if address is None or (url := part.resolve(address.url)) is None:
            return _nothing(field, part, f"{field.ajax.text!r} made no http or https URL")
        try:
            part = await part.read.fetch(Address(url, address.body), render=field.source.kind is not None)
        except StatusError as error:
            _tolerate(field, error)
            return _nothing(field, part, str(error))
    if nested := field.nested:
        return field.result(await nested.aread(field.parts(part)), part)
    values = field.values(part)
    if values and "download" in field.options:
        values = [path for path in await together(_download(field, part, url) for url in values) if path]
        if not values:
            return _nothing(field, part, "the file is missing")
    return field.result(values, part)


async def _download(field: Field, part: Part, url: str) -> object:
    try:
        path = await part.read.download(url, field.options["download"])
    except StatusError as error:
        _tolerate(field, error)
        return None
    return str(path) if field.type.kind is str else path


def _tolerate(field: Field, error: StatusError) -> None:
    if error.status not in (404, 410) or field.type.required:
        raise error


def _nothing(field: Field, part: Part, why: str) -> Any:
    field.miss(part, why)
    if field.type.required:
        raise NoMatch(f"{field.label}: {why}, on {part.url}")
    return field.result([], part)
