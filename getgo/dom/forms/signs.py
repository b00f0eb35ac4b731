"""What the markup of a page shows of how a login is going, in whatever language the page is."""

import re
from collections.abc import Iterator

from getgo.dom.forms.form import Form
from getgo.dom.node import Node

_LONGEST_NOTICE = 600
"""The most characters that a page has of its own, if it only stands between two others."""
_MOST_NOTICE_LINKS = 2
"""The most links that such a page has of its own, as to help and to cancel."""

_SENDS_FORM = re.compile(r"submit\s*(\(\s*\)|\.call\b)|\.click\(\s*\)", re.IGNORECASE)
_DEFINES = re.compile(r"\bfunction\b|=>")
_AT_LOAD = re.compile(r"load|ready|timeout|[$(]\(?\s*function", re.IGNORECASE)
_AT_CLICK = re.compile(r"""onclick|["']click["']|\.click\(\s*[^\s)]""", re.IGNORECASE)
_MOVES = re.compile(r"""location(?:\.href)?\s*(?:=|\.replace\(|\.assign\()\s*["']([^"']+)""")
_PRESSABLE = (
    "//*[self::a or self::button or self::input[@type!='hidden'] or @onclick][not(ancestor::noscript)]"
)
_SEARCH_BOX = "input[type=search], [role=search] input, [name=q], [name=s], [name=query], [name=search]"
_WAY_OUT = ", ".join(
    f"[{attribute}*={verb}{gap}out i]"
    for attribute in ("href", "action", "class", "id")
    for verb in ("log", "sign")
    for gap in ("", "-", "_")
)
_ALARMS = "[role=alert], [class*=error i], [id*=error i], [class*=danger i], [href^='javascript:history' i]"


def self_submitting(root: Node) -> Form | None:
    """The form that the page is there to send, as single sign-on does. A log-out button is no such form."""
    forms = [node.form() for node in root.css("form")]
    forms = [form for form in forms if form.fields and not form.prompts]
    if len(forms) != 1 or len(root.text()) > _LONGEST_NOTICE:
        return None
    code = [f"onload={node.attr('onload')}" for node in root.css("[onload]")] + _scripts(root)
    source = "\n".join(code)
    at_load = not _DEFINES.search(source) or (_AT_LOAD.search(source) and not _AT_CLICK.search(source))
    # A script that is in a file must be what sends the form, if a person has nothing to press.
    if (_SENDS_FORM.search(source) and at_load) or (root.css("script[src]") and not root.xpath(_PRESSABLE)):
        return forms[0].without_button()
    return None


class Contrast:
    """How the answer to a login differs from the page that a guest saw, whose menus it may share."""

    def __init__(self, before: Node, after: Node) -> None:
        self._before, self._after = before, after
        self.links = set(_targets(after))
        self.new_links = self.links - set(_targets(before))
        self.has_way_out = bool(after.first(_WAY_OUT))
        self.is_notice = (
            len(self.new_links) <= _MOST_NOTICE_LINKS
            and len(after.text()) - len(before.text()) < _LONGEST_NOTICE
        )

    def questions(self) -> list[str]:
        """The names of the fields in a new form that is all that the page is about."""
        known = [node.form().prompts for node in self._before.css("form")]
        for node in self._after.css("form"):
            prompts = node.form().prompts
            kinds = list(prompts.values())
            if not prompts or prompts in known or node.first(_SEARCH_BOX) or {"textarea", "file"} & {*kinds}:
                continue
            # A member's own page may well have a filter, or a form to change the password.
            is_ordinary = node.attr("method", default="").lower() != "post" or kinds.count("password") > 1
            is_code = node.first("[autocomplete=one-time-code]")
            if is_code or (self.is_notice and not (is_ordinary and self.new_links)):
                return list(prompts)
        return []

    def has_alarm(self) -> bool:
        """Some new text is marked up as an error."""
        old = {node.text() for node in self._before.css(_ALARMS)}
        return any(node.text() not in {"", *old} for node in self._after.css(_ALARMS))


def _scripts(root: Node) -> list[str]:
    return [script.text() for script in root.css("script:not([src])")]


def _targets(root: Node) -> Iterator[str]:
    """Where the page's links lead, and where its scripts send the browser."""
    yield from root.links()
    for script in _scripts(root):
        yield from filter(None, map(root.resolve, _MOVES.findall(script)))
