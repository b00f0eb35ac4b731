"""What a field is to give, and which options go with that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from getgo.errors import UsageError
from getgo.pages.read.raw import Link
from getgo.pages.read.sources import Source
from getgo.pages.spec.options import Options, at

if TYPE_CHECKING:
    from getgo.pages.read.reader import Reader

_FOR_NESTED = {"css", "xpath", "js", "json_ld", "json", "source", "ajax", "attr"}
_FOR_NESTED |= {"default", "list", "required", "keep"}


@dataclass(frozen=True)
class FieldType:
    """What a field's annotation asks for, or its `type`, `list` and `required` in a rules file."""

    kind: Any
    many: bool = False
    required: bool = False
    """With no value, its page fails."""
    optional: bool = False
    """If it never matches, the run only warns."""
    nullable: bool = False
    """With no value, a list is None rather than empty."""
    nested: Reader | None = None

    def check(self, options: Options, source: Source) -> None:
        """Raise `UsageError` for options that cannot give this."""
        if self.nested:
            for name in options.keys() - _FOR_NESTED:
                with at(name):
                    raise UsageError(f"{name} is not for a field that has fields of its own")
            if source.attribute:
                raise UsageError('to read fields from the JSON in an attribute, add json="$"')
        elif source.kind is None and source.path is None:
            raise UsageError("it has no source. Give css, xpath, json, js, json_ld, param or request")
        if options.get("exists") and (self.kind is not bool or self.many):
            raise UsageError("exists is only for one bool")
        if options.get("required") and "default" in options:
            raise UsageError("it is required and has a default; give one")
        if self.kind is Link and options.keys() & {"re", "map", "url", "query", "html", "download"}:
            raise UsageError("a Link is read as it is. To shape or download its URL, make the field a str")
        if "convert" in options and (options.get("follow") or "download" in options):
            raise UsageError("convert does not go with follow or download. Shape the URL with re, map or url")
        if "download" in options and options.get("follow"):
            raise UsageError("it has both follow and download; give one")
        if is_url(options) and self.kind not in (str, Link) and not options.keys() & {"convert", "download"}:
            raise UsageError("a URL is a str or a Link")


def is_url(options: Options) -> bool:
    """Whether the field's matches are made absolute URLs."""
    implied = options.get("follow") or options.keys() & {"url", "query", "download"}
    return bool(implied) or options.get("type") == "url"
