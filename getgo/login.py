"""Logging in through a site's form."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from getgo.dom.forms.form import Form
from getgo.dom.forms.signs import Contrast, self_submitting
from getgo.dom.node import Node
from getgo.dom.parse import parse_html
from getgo.dom.select.selectors import check_css
from getgo.errors import Halt, ParseError, StatusError, UsageError, nearest
from getgo.fetch.policies.relogin import page_address
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, HasLoginPage

log = logging.getLogger("getgo")

Test = str | int | Callable[[Response], object]
"""A selector that the page matches, a status, or a function of the response."""

_PASSWORD = 'input[type="password" i]'
_TYPED = ("text", "email", "tel", "password")
_LOGIN_PATH = re.compile(r"/.*((log|sign).?[io]n|auth|session|ident)", re.IGNORECASE)
_ASIDE = "ancestor::header | ancestor::footer | ancestor::nav | ancestor::aside"
_MOST_STEPS = 10
_TROUBLE = re.compile(r"error|fail|denied|invalid|incorrect|wrong", re.IGNORECASE)
"""In a short answer or its address. It is only ever a reason to look again."""
_ASSENT = ("ok", "success", "true", "welcome")
"""The whole answer of an endpoint that keeps the cookie that it had."""
_SHORT = 400
_RELAY_BYTES = 2**16


@dataclass(frozen=True, repr=False)
class Login(HasLoginPage):
    """Fetch `url`, fill `fields` into its form and any that follow, and submit each with its hidden inputs.

    `form` is a selector; by default it is the form that best fits the fields. `success` tests the last
    answer; by default that must be a 2xx that asks for nothing more and shows some change. `expired` tests
    every later response; by default it is a 401, or being sent to the login page.

    Raises `UsageError` for a bad URL, field or selector.
    """

    url: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    form: str | None = None
    expired: Test | None = None
    success: Test | None = None
    _addresses: set[str] = field(default_factory=set, init=False, compare=False)
    """Where the forms were found and where they are sent."""
    _steps: set[frozenset[str]] = field(default_factory=set, init=False, compare=False)
    """The fields that each of those forms asked for."""
    _relays: set[str] = field(default_factory=set, init=False, compare=False)
    """Where forms that submit themselves were sent, on the way to the first of those."""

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
        first = await self._login_page(client)
        if self._addresses and not self._asks(first):
            return  # Sites do not show the form to a visitor who is still logged in.
        page, unsent, passwords = first, set(self.fields), set[str]()
        form: Form | None = self._first_form(_root(first))
        while form is not None:
            passwords |= form.passwords & self.fields.keys()
            submission = self._fill(form, page, unsent)
            unsent -= self._taken_by(form)
            page = await self._relayed(client, await client.fetch(submission), self.success)
            form = self._next_form(page, unsent)
        why, unsent = await self._refusal(client, first, page), unsent - passwords
        if unsent and not (why or passwords or self.success):
            why = f"no form asked for {_listed(unsent)}"
        if why:
            raise Halt(f"the login at {first.url.partition('?')[0]} was refused: {why}. Check its fields.")
        if unsent:
            log.warning("the login did not ask for %s", _listed(unsent))

    def is_expired(self, response: Response, /) -> bool:
        if self.expired is not None:
            return _passes(self.expired, response)
        if response.status == 401:
            return True
        if self._relays and (relay := _relay_in(response)) and page_address(relay.url) in self._relays:
            return True
        if page_address(response.url) in self._addresses:
            return bool(self._forms_asking(_root(response)))
        # The login page may also come in place of the one asked for. A site that needs `success` may show
        # the form on every page.
        body = response.body
        if self.success is None and any(all(name.encode() in body for name in step) for step in self._steps):
            return any(_action(form) in self._addresses for form in self._forms_asking(_root(response)))
        return False

    async def _login_page(self, client: Client) -> Response:
        page = await client.fetch(Request(self.url))
        if not self._addresses and (relay := _relay_in(page)):
            self._relays.add(page_address(relay.url))
        page = await self._relayed(client, page)
        if page.status >= 400 and page.status not in (401, 403):
            raise StatusError(page)
        return page

    async def _relayed(self, client: Client, page: Response, goal: Test | None = None) -> Response:
        """The page after any forms that submit themselves, or the first that the selector `goal` matches."""
        for _ in range(_MOST_STEPS):
            if (isinstance(goal, str) and _passes(goal, page)) or not (relay := _relay_in(page)):
                return page
            page = await client.fetch(relay)
        raise Halt(f"the login is still sent on from form to form at {page.url.partition('?')[0]}")

    def _fill(self, form: Form, page: Response, unsent: set[str]) -> Request:
        """The submission of one step, which is noted so that it can be known again."""
        # A later page may carry an earlier answer in a hidden input, in a spelling of its own.
        carried = {name for name, value in form.fields.items() if value} - form.prompts.keys() - unsent
        values = {name: self.fields[name] for name in self.fields.keys() & set(form.names) - carried}
        submission = form.request(values)
        self._addresses.update((page_address(page.url), page_address(submission.url)))
        self._steps.add(frozenset(self._taken_by(form) or values))
        return submission

    def _taken_by(self, form: Form) -> set[str]:
        """The fields that `form` uses up. A password box that it hides may be a decoy for the next page's."""
        return (self.fields.keys() & set(form.names)) - (form.passwords - form.prompts.keys())

    def _first_form(self, root: Node) -> Form:
        form = root.form(self.form) if self.form else _best_form(root, set(self.fields))
        if form is None:
            raise Halt(
                f"{root.page_url} has no form. To log in some other way, give login an async function."
            )
        boxes = {name for name, kind in form.prompts.items() if kind in _TYPED and not form.fields.get(name)}
        if not self._taken_by(form) or ("password" in form.prompts.values() and boxes - self.fields.keys()):
            form.request(self.fields)  # A misspelt name raises here, before it has cost an attempt.
        return form

    def _next_form(self, page: Response, unsent: set[str]) -> Form | None:
        """The form that asks for more of the fields. No password is tried twice."""
        form = _best_form(_root(page), unsent) if unsent and page.status < 300 else None
        if form is None or not unsent & form.prompts.keys():
            return None
        return None if (form.passwords & self.fields.keys()) - unsent else form

    async def _refusal(self, client: Client, first: Response, answer: Response) -> str | None:
        if self.success is not None:
            return None if _passes(self.success, answer) else f"its HTTP {answer.status} answer fails success"
        if not 200 <= answer.status < 300:
            return f"HTTP {answer.status}"
        if self._asks(answer):
            return "the answer asks to log in again"
        if not (doubt := self._doubt(first, answer)):
            return None
        # Some sites end a session when their form is fetched, so it is only looked at to settle a doubt.
        again = await self._login_page(client)
        if self._asks(again) or Contrast(_root(first), _root(again)).questions():
            return f"{doubt}, and the site still asks to log in (if that is normal there, give success)"
        return None

    def _doubt(self, first: Response, answer: Response) -> str | None:
        """Why `answer` may not be a member's page."""
        if (verdict := _json_verdict(answer)) is not None:
            return None if verdict else "the answer reports an error"
        root = _root(answer)
        contrast = Contrast(_root(first), root)
        if questions := contrast.questions():
            return f"the answer asks for {_listed(questions)}"
        if contrast.has_way_out or not contrast.is_notice:
            return None
        text = root.text()
        moved = page_address(answer.url) not in self._addresses
        said = (text if len(text) < _SHORT else "") + (answer.url.split("/", 3)[3] if moved else "")
        if contrast.has_alarm() or _TROUBLE.search(said):
            return "the answer reports an error"
        if any(page_address(link) == page_address(first.url) for link in contrast.links):
            return "the answer leads back to the form"
        if not (moved or contrast.new_links or _cookies(answer) - _cookies(first) or text.lower() in _ASSENT):
            return "the answer sets no cookie and leads nowhere"
        return None

    def _asks(self, page: Response) -> bool:
        return bool(self._forms_asking(_root(page))) or self.is_expired(page)

    def _forms_asking(self, root: Node) -> list[Node]:
        """The forms that ask for these credentials. One with two passwords signs up or changes them."""
        enough = min(2, len(self.fields))
        return [
            form
            for form in root.css("form")
            if len(form.css(_PASSWORD)) < 2
            and (
                len(self.fields.keys() & (names := set(form.form().names))) >= enough
                # A lone field, such as an email address, may be any form's.
                or (_action(form) in self._addresses and any(step <= names for step in self._steps))
            )
        ]


def _root(response: Response) -> Node:
    return parse_html(response.body, response.url, response.content_type)


def _best_form(root: Node, names: set[str]) -> Form | None:
    """The form with the most of these names. Raises `Halt` rather than guess between unlike ones."""

    def distance(node: Node) -> tuple[int, int]:
        form, action = node.form(), _action(node)
        # A newsletter's form takes an email address too.
        is_likely = form.passwords or action == page_address(root.page_url) or _LOGIN_PATH.search(action)
        return len(names.difference(form.names)), 0 if is_likely else 2 if node.xpath(_ASIDE) else 1

    distances = {node: distance(node) for node in root.css("form")}
    if not distances:
        return None
    missing, oddness = least = min(distances.values())
    best = [node for node in distances if distances[node] == least]
    if oddness and missing < len(names) and len(set(map(_action, best))) > 1:
        raise Halt(f"several forms at {root.page_url.partition('?')[0]} fit the login. Choose one with form.")
    # A sign-up form has the same fields and more, so among equals the smallest is taken.
    return min((node.form() for node in best), key=lambda form: len(form.names))


def _action(form: Node) -> str:
    return page_address(form.resolve(form.attr("action", default="")) or "")


def _relay_in(page: Response) -> Request | None:
    """What the page sends by itself, if it does."""
    is_possible = page.status < 300 and len(page.body) < _RELAY_BYTES and b"<form" in page.body.lower()
    form = self_submitting(_root(page)) if is_possible else None
    return form.request() if form else None


def _json_verdict(answer: Response) -> bool | None:
    """Whether a JSON answer says that all is well; None if it does not say."""
    try:
        data = answer.json()
    except ParseError:
        return None
    said = {key.lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
    if said.get("error") or said.get("errors"):
        return False
    return next((bool(said[key]) for key in ("success", "ok") if key in said), None)


def _cookies(response: Response) -> set[str]:
    return {header.partition(";")[0] for header in response.headers.getall("Set-Cookie", ())}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:60]) for name in sorted(names)[:6])


def _passes(test: Test, response: Response) -> bool:
    if isinstance(test, str):
        return "html" in (response.content_type.lower() or "html") and _root(response).first(test) is not None
    return response.status == test if isinstance(test, int) else bool(test(response))
