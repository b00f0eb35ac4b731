"""Signs, in a page's markup, that scripts have yet to build it."""

import re
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Document as Tree
from turbohtml import Element, Text

from getgo.dom.text import UNSEEN, collapse, is_hidden, visible_text
from getgo.errors import ExtractError
from getgo.messages.bulk import excess_of
from getgo.messages.encoding import read_document
from getgo.messages.response import Response

ADVICE = 'Try render="auto" (--render auto).'
SHELL = f"The page is an empty shell, which its scripts fill in. {ADVICE}"
_FEW_LETTERS = 200
"""Less text than this, headings and the site's frame aside, is no content."""

_FRAME = frozenset({"nav", "header", "footer", "aside", "dialog"})
_TOP_HEADINGS = frozenset({"h1", "h2", "h3"})
_IGNORED_TAGS = UNSEEN - {"iframe"} | {"link", "meta", "br", "hr"}
_CONTENT_TAGS = frozenset(
    "img svg video audio canvas iframe object embed input button select textarea pre code".split()  # noqa: SIM905
)
_TEXT_TAGS = frozenset({"a", "p", "li", "dt", "tr"})
_EMPTY = "script, style, span:empty, div:empty, ul:empty"
_LINK_TARGET = ":is(section, h1, h2, h3, h4, h5, h6) > [id]:not([class]), [id].target"
_MAY_BE_GAP = (
    f":empty:not({', '.join(_IGNORED_TAGS | _CONTENT_TAGS)}, a, i, td, th, pre *, svg *, {_LINK_TARGET})"
)
_LISTS = frozenset({"main", "article", "ul", "ol", "dl", "table", "tbody"})

_RUNNABLE_TYPE = re.compile(
    r"(?i)\s*(?:module|(?:text|application)/(?:x-)?(?:java|ecma)script|text/babel|)\s*\Z"
)
_ACTS = re.compile(r"\b(?:document|import|eval|fetch|jQuery|Vue|React\w*|location|\w*[mM]ount)\b|\$[(.]")
_WRITES = re.compile(r"\.write(?:ln)?\(|innerHTML|insertAdjacent|\.(?:append|prepend|html)\(|textContent")
_COUNTS_VISITS = re.compile(r"(?i)analytics|googletag|gtag|gtm\.js|matomo|piwik|plausible|adsbygoogle|beacon")
_MOUNT = re.compile(r"(?i)(?:_+\w+|#?(?:[\w-]+[-_])?(?:app|application)|root|(?:app|react|vue)-?root|main)\Z")
_NAMED_AS_WAITING = re.compile(r"(?i)skeleton|shimmer|spinner|(?<![a-z])load(?:ing|er)(?![a-z])")
_LOADING = (
    "loading|please wait|chargement|cargando|caricamento|carregando|laden|lädt|wird geladen"
    "|загрузка|加载中|読み込み中"
)
_SAYS_LOADING = re.compile(
    rf"(?i)\W*(?:(?:{_LOADING})(?:[\w ,]{{0,30}}(?:\.\.\.|…))?|\{{\{{[^{{}}]+\}}\}})\W*\Z"
)
_NOTICE_WORDS = (*_LOADING.split("|"), "{{", "javascript")
_NEEDS_SCRIPTS = re.compile(
    r"(?i)\b(?:enable|turn on|requires?|needs?|without|aktivier\w+)\b.{0,20}javascript"
)
_DECOR = re.compile(
    r"(?i)clear|icon|spacer|separator|divider|overlay|backdrop|modal|popup|tooltip|notice|cookie|consent|share"
    r"|social|banner|advert|(?<![a-z])(?:ads?|fa|fb|gpt)(?![a-z])|anchor|toggle|arrow|menu"
    r"|hidden|sr-only|lazy|carousel|slide|cart|progress|portal|(?<![a-z])search(?!.?result)"
)
_DIGITS = re.compile(r"\d+")


class Unbuilt(NamedTuple):
    """What a page with scripts leaves open. Pages that are made from one template give equal values."""

    scripts: frozenset[str]
    gaps: frozenset[str]
    """The empty elements that a script could fill. Nearly every real page has some."""
    waiting: frozenset[str]
    """Those that say that they wait for one, by being an application's root or by showing a placeholder."""
    is_scant: bool
    """It has next to no text of its own."""
    is_shell: bool
    """It has nothing to read until its scripts have run."""


def unbuilt(tree: Tree) -> Unbuilt | None:
    """None if the page has no script that could add to it."""
    scripts, writes = set(), False
    for script in tree.select("script"):
        address = script.attr("src")
        code = address or script.text
        acts = _RUNNABLE_TYPE.match(script.attr("type") or "") and (address or _ACTS.search(code))
        if acts and not (len(code) < 1000 and _COUNTS_VISITS.search(code)):
            scripts.add(_DIGITS.sub("", address.partition("?")[0]) if address else "")
            writes = writes or (not address and _WRITES.search(code) is not None)
    body = tree.select_one("body")
    if not scripts or body is None:
        return None
    walk = _Walk()
    is_blank = not walk.shows(body, in_frame=False)
    is_scant = walk.letters < _FEW_LETTERS
    gaps = frozenset(walk.gaps | walk.waiting | ({"script"} if writes else set()))
    is_shell = is_blank or (is_scant and bool(walk.waiting))
    return Unbuilt(frozenset(scripts), gaps, frozenset(walk.waiting), is_scant, is_shell)


def sketch_of(tree: Tree) -> object:
    """All that the gaps of a page come from, at a fraction of the cost of finding them."""
    text = (tree.select_one("body") or tree).text.lower()
    empty = [each if each.attrs else each.parent for each in tree.select(_MAY_BE_GAP)]
    return (
        tuple([each.attr("src") for each in tree.select("script")]),
        frozenset([_name_of(each) for each in empty if type(each) is Element]),
        tuple(map(text.count, _NOTICE_WORDS)),
    )


def may_be_unbuilt(response: Response) -> bool:
    """It is HTML with a script, and was not rendered."""
    return not response.rendered and response.may_be_html and _has_script(response.body)


def signs_in(response: Response) -> Unbuilt | None:
    """As `unbuilt`, for an answer. None also if it is no HTML, or was rendered."""
    if not may_be_unbuilt(response):
        return None
    if excess_of(response.body, html=True):
        return None
    return unbuilt(read_document(response.body, response.content_type))


def advice_for(signs: Unbuilt | None) -> str:
    """Sentences for an error about what a page lacks, if its scripts may be the reason; or ""."""
    if signs and signs.is_shell:
        return SHELL
    if signs and (signs.waiting or (signs.gaps and signs.is_scant)):
        return f"The page's scripts may fill it in. {ADVICE}"
    return ""


def with_advice(message: str, response: Response) -> str:
    """An error's `message`, with the advice for its page unless it has that already."""
    advice = "" if ADVICE in message or response.template else advice_for(signs_in(response))
    return f"{message.removesuffix('.')}. {advice}" if advice else message


def refuse_shell(response: Response) -> None:
    """Raise `ExtractError` if a page in which selectors found nothing is one for scripts to build."""
    if (signs := signs_in(response)) and signs.is_shell:
        error = ExtractError(f"nothing was found on {response.url}. {SHELL}")
        error.cause = "empty shell"
        raise error


class _Walk:
    """One pass over what a reader sees. The parser nests no deeper than Python recurses."""

    def __init__(self) -> None:
        self.letters = 0
        self.gaps: set[str] = set()
        self.waiting: set[str] = set()

    def shows(self, element: Element, in_frame: bool) -> bool:
        """Whether there is anything in `element` but placeholders."""
        shows = False
        for child in element:
            if type(child) is Text:
                if not (text := child.data.strip()):
                    continue
                if len(text) < _FEW_LETTERS and self._is_notice(text, element):
                    if not in_frame:
                        self.waiting.add(_name_of(element))
                    continue
                shows = True
                if not (in_frame or element.tag in _TOP_HEADINGS):
                    self.letters += len(text)
            elif type(child) is Element and (tag := child.tag) not in _IGNORED_TAGS:
                if tag in _CONTENT_TAGS:
                    self.letters += 0 if in_frame else len(child.text)
                    shows = True
                elif tag == "noscript" or (tag == "div" and is_hidden(child)):
                    # Selectors read these too, and some sites keep a whole page in one.
                    if len(text := visible_text(child, False)) > 5 * _FEW_LETTERS:
                        self.letters, shows = self.letters + len(text), True
                elif (
                    tag in _TEXT_TAGS
                    and len(text := child.text.strip()) > 50
                    and not child.select_one(_EMPTY)
                ):
                    self.letters += 0 if in_frame or _NEEDS_SCRIPTS.search(text, 0, 200) else len(text)
                    shows = True
                elif self.shows(child, in_frame or tag in _FRAME):
                    shows = True
                    if tag == "table" and not (in_frame or child.select_one("td")):
                        self.gaps.add(_name_of(child))
                elif not (in_frame or tag in _FRAME or tag in ("a", "i")):
                    self._note_gap(child)
        return shows

    def _is_notice(self, text: str, element: Element) -> bool:
        if _SAYS_LOADING.match(text) and not _DECOR.search(_name_of(element)):
            # A heading, a link or a term may well be "Loading".
            return element.tag in ("div", "p", "span", "body", "main") or not text.isalpha()
        return _NEEDS_SCRIPTS.search(text) is not None and self.letters < _FEW_LETTERS

    def _note_gap(self, element: Element) -> None:
        tag, name = element.tag, _name_of(element)
        if _DECOR.search(name) or is_hidden(element) or (tag == "span" and element.matches(_LINK_TARGET)):
            return
        if (
            _MOUNT.match(element.attr("id") or "")
            or _MOUNT.match(tag)
            or _NAMED_AS_WAITING.search(name)
            or element.attr("aria-busy") == "true"
            or "load" in (element.attr("hx-trigger") or "")
        ):
            self.waiting.add(name)
        elif tag in _LISTS or "-" in tag or (element.attrs and tag not in ("td", "th", "col", "colgroup")):
            self.gaps.add(name)


def _has_script(body: bytes) -> bool:
    return b"<script" in body or b"<script" in body.lower()


def _name_of(element: Element) -> str:
    return _name(element.tag, element.attr("id"), element.attr("class"))


@lru_cache(maxsize=4096)
def _name(tag: str, identifier: str | None, classes: str | None) -> str:
    return _DIGITS.sub("", f"{tag}#{identifier or ''}.{collapse(classes or '')}")[:100]
