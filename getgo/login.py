"""Logging in through a site's form."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from getgo.dom.forms.form import Form
from getgo.dom.node import Node
from getgo.dom.parse import parse_html
from getgo.dom.select.selectors import check_css
from getgo.errors import Halt, StatusError, UsageError, nearest
from getgo.fetch.policies.relogin import page_address
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, HasLoginPage

Test = str | int | Callable[[Response], object]
"""A selector that the page matches, a status, or a function of the response."""

_PASSWORD = 'input[type="password" i]'
_REFUSAL = re.compile(
    r"(invalid|incorrect|wrong|bad)[ _](user|password|credential|login|e-?mail)"
    r"|(password|credentials) (is |are )?(invalid|incorrect|wrong)|(log ?in|authentication) failed",
    re.IGNORECASE,
)
_SHORT = 400


@dataclass(frozen=True, repr=False)
class Login(HasLoginPage):
    """Fetch `url`, fill `fields` into its form, and submit that with its hidden inputs.

    `form` is a selector; by default it is the first form that has all the fields. `success` tests the answer;
    by default that must be a 2xx that does not ask for the password again. `expired` tests every later
    response; by default it is a 401, or being sent to the login page.

    Raises `UsageError` for a bad URL, field or selector.
    """

    url: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    form: str | None = None
    expired: Test | None = None
    success: Test | None = None
    _addresses: set[str] = field(default_factory=set, init=False, compare=False)
    """Where the form was found and where it is sent."""

    def __post_init__(self) -> None:
        if not (self.url and isinstance(self.url, str) and self.fields and isinstance(self.fields, Mapping)):
            raise UsageError("a login needs a url, and fields: a table of the form's input names and values")
        Request(self.url)
        for name, test in (("form", self.form), ("expired", self.expired), ("success", self.success)):
            if isinstance(test, str):
                check_css(test)
            elif test is not None and (name == "form" or not (type(test) is int or callable(test))):
                kinds = "a selector" if name == "form" else "a selector, a status or a function"
                raise UsageError(f"login: {name} takes {kinds}, not {test!r}")

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Login:
        """The login that a rules file's `[login]` table describes. Raises `UsageError`."""
        known = [each.name for each in fields(cls) if each.init]
        for name in table.keys() - known:
            raise UsageError(f'login has no option "{name}".{nearest(name, known)}')
        return cls(**{"url": "", **table})

    def __repr__(self) -> str:
        return f"<Login at {page_address(Request(self.url).url)}>"

    async def log_in(self, client: Client, /) -> None:
        """Raises `Halt` if the site refuses the credentials, and what fetching or filling the form raises."""
        page = await client.fetch(Request(self.url))
        if page.status >= 400 and page.status not in (401, 403):
            raise StatusError(page)
        root = _root(page)
        asking = self._forms_asking(root)
        if self._addresses and not asking and not self.is_expired(page):
            return  # Sites do not show the form to a visitor who is still logged in.
        submission = self._form(root).request(**self.fields)
        if asking:
            self._addresses.update((page_address(page.url), page_address(submission.url)))
        if why := self._refusal(await client.fetch(submission.derive(referer=page.url))):
            raise Halt(f"the login at {page.url.partition('?')[0]} was refused: {why}. Check its fields.")

    def is_expired(self, response: Response, /) -> bool:
        if self.expired is not None:
            return _passes(self.expired, response)
        if response.status == 401:
            return True
        if page_address(response.url) in self._addresses:
            return bool(self._forms_asking(_root(response)))
        # The login page may also come in place of the one asked for. A site that needs `success` may show
        # the form on every page.
        if self.success is None and all(name.encode() in response.body for name in self.fields):
            actions = (
                form.resolve(form.attr("action", default="")) for form in self._forms_asking(_root(response))
            )
            return any(page_address(action or "") in self._addresses for action in actions)
        return False

    def _form(self, root: Node) -> Form:
        if self.form:
            return root.form(self.form)
        # A sign-up form has the same fields and more, so among equals the smallest is taken.
        forms = sorted(
            root.css("form"), key=lambda form: (len(self.fields.keys() - _names(form)), len(_names(form)))
        )
        if not forms:
            raise Halt(
                f"{root.page_url} has no form. To log in some other way, give login an async function."
            )
        return forms[0].form()

    def _refusal(self, answer: Response) -> str | None:
        if self.success is not None:
            return None if _passes(self.success, answer) else f"its HTTP {answer.status} answer fails success"
        if not 200 <= answer.status < 300:
            return f"HTTP {answer.status}"
        root = _root(answer)
        if self._forms_asking(root) or self.is_expired(answer):
            return "the answer asks to log in again"
        said = _REFUSAL.search(text) if len(text := root.text()) < _SHORT else None
        return said and f'the answer says "{said[0]}"'

    def _forms_asking(self, root: Node) -> list[Node]:
        """The forms that ask for these credentials. One with two passwords signs up or changes them."""
        enough = min(2, len(self.fields))
        return [
            form
            for form in root.css("form")
            if len(self.fields.keys() & _names(form)) >= enough and len(form.css(_PASSWORD)) < 2
        ]


def _root(response: Response) -> Node:
    return parse_html(response.body, response.url, response.content_type)


def _names(form: Node) -> set[str]:
    return {control.attr("name") for control in form.css("[name]")}


def _passes(test: Test, response: Response) -> bool:
    if isinstance(test, str):
        return "html" in (response.content_type.lower() or "html") and _root(response).first(test) is not None
    return response.status == test if isinstance(test, int) else bool(test(response))
