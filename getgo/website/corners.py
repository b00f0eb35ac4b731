"""Links that lead to no further page to read: other views of one, actions, and corners without end.

The signs are those of kinds of software and of URLs. None names a site.
"""

import mimetypes
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import blake2b
from urllib.parse import unquote

from getgo.dom.node import Node

_VERBS = """edit\\w* history diff log revisions? raw info source print\\w* export\\w* search login logout
    register watch unwatch purge delete submit reply quote backlinks? recent subscribe add(?:.?to.?\\w+)?"""
_ACTION = re.compile(
    rf"""(?ix) (?: (?:ve)?action | do | act | cmd | op | mode | view ) = (?:{"|".join(_VERBS.split())}) \Z
    | (?: oldid | diff | curid | rev | redlink | printable | print | returnto | redirect_to | replytocom
        | share | add[-_]to[-_]\w+ | useskin | uselang | mobileaction | _wpnonce | ical | outlook-ical ) =
    | redirect=no \Z"""
)
_SPECIAL = re.compile(
    r"""(?ix) [/=] (?: special | spezial | spécial | especial | speciale | speciaal | specjalna | служебная
        | 特別 | 特殊 ) :
    | / (?: wp-(?:admin|login\.php|json) | xmlrpc\.php | cdn-cgi ) (?![\w-])
    | / (?: _history | _edit | _compare ) (?=[/?]|\Z)"""
)
_ORDER = re.compile(r"(?i)(?:sort|order)[-_]?(?:by|order|dir|direction)?=")
_PLACE = re.compile(r"(?i)(?:\w*(?:page|id)|p|paged|start|offset|from|after|cursor)=")
_DATED = re.compile(
    r"(?i)(?<!\d)[12]\d{3}[-/](?:0?[1-9]|1[0-2])(?!\d)|[?&][\w-]*(?:date|year|month|week|day)=|/calendar[/?.]"
)
_NO_TEXT = ("image/", "audio/", "video/", "font/", "application/zip", "application/x-tar")
_WORD = re.compile(r"[^\W\d_]+")
_FIGURE = re.compile(r"\d+[.,]\d+|(?<!\d)(?!(?:[0-3]?\d|[12]\d{3})(?!\d))\d+")
"""A number that is no day, month or year."""
_MOST_REPEATS = 3
_MOST_FILTERS = 2
_MOST_IDLE = 12
"""How many dated pages in a row may say nothing new."""
_KEPT_LOOKS, _LOOK = 4, 6

# MediaWiki gives each page the number of its namespace, in whatever language the name is.
_GENERATED = "ns-special"
_REST_OF_CATEGORY = re.compile(r"\?title=[^&]*&(?:.*&)?((?:page|subcat)from=[^&]*)")
_ABOUT_ARTICLES = frozenset({"ns-talk", "ns-2", "ns-6", "ns-8", "ns-10", "ns-14", "ns-828"})


@lru_cache(maxsize=2**14)
def is_corner(url: str) -> bool:
    """An action on a page, an old version, a generated page, or a path that a relative link has wound up."""
    address, _, query = url.partition("?")
    if _SPECIAL.search(unquote(url)) or any(map(_ACTION.match, query.split("&"))):
        return True
    names = [each for each in address.split("/")[3:] if each and not each.isdigit()]
    return len(names) > _MOST_REPEATS and max(Counter(names).values()) > _MOST_REPEATS


@lru_cache(maxsize=2**14)
def is_media(url: str) -> bool:
    """Its name is that of a picture, a film or an archive. With a colon, it is a wiki's page about one."""
    name = url.partition("?")[0].rpartition("/")[2]
    kind, packing = mimetypes.guess_type(name)
    return ":" not in unquote(name) and bool(packing or (kind or "").startswith(_NO_TEXT))


def unsorted(url: str) -> str:
    """`url` less the parameters that only put a list in another order."""
    address, mark, query = url.partition("?")
    kept = [each for each in query.split("&") if not _ORDER.match(each)] if mark else []
    return address + ("?" + "&".join(kept) if kept else "")


def adds_filter(url: str, source: str) -> bool:
    """It narrows a list that filters have narrowed already. Their combinations have no end."""
    (address, _, query), (old_address, _, old_query) = url.partition("?"), source.partition("?")
    if address != old_address or not old_query:
        return False
    new, old = ({each for each in text.split("&") if not _PLACE.match(each)} for text in (query, old_query))
    return new > old and len(new) > _MOST_FILTERS


def continued(url: str, source: str) -> str:
    """`url`; or if it goes on with a wiki's category, the same under the address of `source`.

    MediaWiki links to the rest of a long category from outside its articles' folder.
    """
    place = _REST_OF_CATEGORY.search(url) if "?" in url and "title=" not in source else None
    return f"{source.partition('?')[0]}?{place[1]}" if place else url


def wiki_role(root: Node) -> tuple[bool, bool]:
    """Whether the page is one to keep, and whether its links are to be followed."""
    classes = root.attr("body.mediawiki", "class", default="").split()
    return _GENERATED not in classes and _ABOUT_ARTICLES.isdisjoint(classes), _GENERATED not in classes


def is_dated(url: str) -> bool:
    """It may be a page of a calendar."""
    return _DATED.search(url, url.index("/", 8)) is not None


class Trail:
    """What the dated pages that led to one looked like, and how many in a row have said nothing new.

    A calendar has a page for every month there will ever be. They differ in their dates alone.
    """

    def __init__(self, packed: bytes, words: str, links: Iterable[str], language: str | None) -> None:
        said = {*_WORD.findall(words.lower()), *_FIGURE.findall(words), *links} - _date_words(
            language or "en"
        )
        look = blake2b(" ".join(sorted(said)).encode(errors="replace"), digest_size=_LOOK).digest()
        looks = [packed[place : place + _LOOK] for place in range(1, len(packed), _LOOK)]
        idle = packed[0] + 1 if look in looks else 0
        self.has_ended = idle >= _MOST_IDLE
        self.packed = bytes([idle]) + b"".join(list(dict.fromkeys([look, *looks]))[:_KEPT_LOOKS])


@cache
def _date_words(language: str) -> frozenset[str]:
    from babel import Locale, localedata

    code = language.partition("-")[0].lower()
    locales = [Locale(each) for each in {"en", code} if each.isalpha() and localedata.exists(each)]
    names = [
        name
        for locale in locales
        for table in (locale.months, locale.days)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for name in table[context][width].values()
    ]
    return frozenset(_WORD.findall(" ".join(names).lower()))
