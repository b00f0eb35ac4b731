"""Reading the URLs that robots.txt, sitemaps and feeds list. Nothing here fetches."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from lxml import etree

from getgo.discover.dates import is_before
from getgo.dom.libxml import mend_xml
from getgo.dom.links import resolve
from getgo.errors import ParseError
from getgo.fetch.codings import CORRUPT, decoders_for
from getgo.messages.encoding import decode_as, encoding_of

_SITEMAP_LINE = re.compile(r"(?:^|[\r\n])[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE)
_ROOTS = ("urlset", "sitemapindex", "rss", "RDF", "feed")
_RECORDS = ("url", "sitemap", "item", "entry")
_DATES = ("lastmod", "updated", "modified", "pubdate", "published", "issued", "date")
_ALTERNATE = ("alternate", "http://www.iana.org/assignments/relation/alternate")
_ROOT_TAG = re.compile(r"""<!--.*?(?:-->|\Z)|<([\w.:-]++)((?>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*))>""", re.S)
_PREFIXES = (re.compile(r"<([A-Za-z][\w.-]*+):"), re.compile(r"\s([A-Za-z][\w.-]*+):[\w.-]++\s*+="))
_MOST_PREFIXES = 1000
_WESTMOST = timedelta(hours=12)
_SLICE = 2**18


class Entry(NamedTuple):
    """A listed URL. `modified` is its date as written, or ""."""

    url: str
    modified: str = ""
    is_sitemap: bool = False

    def is_older_than(self, moment: datetime) -> bool:
        """It certainly last changed before `moment`, which has a zone. A time without one is in UTC."""
        return is_before(self.modified, moment)

    def stamp(self, now: datetime) -> str | None:
        """Its date, unless that is only a day which may not be over, so that the page may change unseen."""
        is_day = 0 < len(self.modified) <= len("2026-03-04+00:00") and "T" not in self.modified
        if is_day and self.is_older_than(now + timedelta(days=2)) and not self.is_older_than(now - _WESTMOST):
            return None
        return self.modified


class Unlinked(NamedTuple):
    """An entry that gives no URL of a page. `hint` is something by which to find it."""

    hint: str


def sitemaps_in_robots(text: str, url: str) -> list[str]:
    """The absolute URLs on the `Sitemap:` lines of the robots.txt at `url`, each once."""
    return list(filter(None, dict.fromkeys(resolve(url, href) for href in _SITEMAP_LINE.findall(text))))


def read_entries(body: bytes, url: str, content_type: str = "", limit: int = 64 * 2**20) -> Iterator[Entry]:
    """The entries of a sitemap, sitemap index, text list, or RSS or Atom feed, gzipped or not, one by one.

    The content decides which it is. Raises `ParseError` for anything else, for a document that is cut
    short, and for one that unpacks to more than `limit` bytes.
    """
    return (entry for entry in read_listing(body, url, content_type, limit) if isinstance(entry, Entry))


def read_listing(body: bytes, url: str, content_type: str, limit: int) -> Iterator[Entry | Unlinked]:
    """As `read_entries`, with the entries that have no URL among them."""
    text = _text_of(_unzipped(body, url, limit), content_type)
    return _xml_entries(text, url) if text.startswith("<") else _text_entries(text, url)


def _unzipped(body: bytes, url: str, limit: int) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    (gzip,), plain = decoders_for("gzip"), bytearray()
    try:
        for start in range(0, len(body), 2**15):
            for piece in gzip.feed(body[start : start + 2**15]):
                plain += piece
                if len(plain) > limit:
                    raise ParseError(f"{url} unpacks to more than {limit:,} bytes; see max_body")
    except CORRUPT as error:
        raise ParseError(f"{url} is corrupt gzip: {error}") from None
    if not gzip.is_whole():
        raise ParseError(f"{url} is gzip that is cut short")
    return bytes(plain)


def _text_of(body: bytes, content_type: str) -> str:
    return decode_as(body, encoding_of(body, "text/xml;" + content_type.partition(";")[2])).lstrip()


def _text_entries(text: str, url: str) -> Iterator[Entry | Unlinked]:
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    if not any(map(_is_listed_url, lines)):
        raise ParseError(f"{url} is no sitemap or feed: it is neither XML nor a list of URLs")
    return (
        Entry(found) if _is_listed_url(line) and (found := resolve(url, line)) else Unlinked(line)
        for line in lines
    )


def _is_listed_url(line: str) -> bool:
    return line[:8].lower().startswith(("http://", "https://", "/"))


def _xml_entries(text: str, url: str) -> Iterator[Entry | Unlinked]:
    for record in _records(_with_prefixes_declared(text), url):
        kind = _name(record)
        dates = {_name(child).lower(): (child.text or "").strip() for child in reversed(record)}
        modified = next(filter(None, map(dates.get, _DATES)), "")
        links = _locations(record) if kind in ("url", "sitemap") else list(islice(_page_links(record), 1))
        for href, base in links:
            found = resolve((base and resolve(url, base)) or url, href)
            yield Entry(found, modified, kind == "sitemap") if found else Unlinked(href)
        if not links:
            files = record.xpath("*/@url | */@href | */@src")
            yield Unlinked(next(filter(str.strip, map(str, (*files, *record.itertext()))), f"<{kind}>"))


def _locations(record: etree._Element, name: str = "loc") -> list[tuple[str, str | None]]:
    """The text and xml:base of the children with this name. An extension's, such as image:loc, stay apart."""
    tags = (name, str(record.tag).removesuffix(_name(record)) + name)
    return [
        (href, child.base) for child in record.iterchildren(*tags) if (href := (child.text or "").strip())
    ]


def _page_links(record: etree._Element) -> Iterator[tuple[str, str | None]]:
    """The URLs that an entry gives for its page, the best first. RSS and Atom borrow from each other."""
    yield from _locations(record, "link")
    links = sorted(record.iterchildren("{*}link"), key=lambda link: "html" not in link.get("type", "html"))
    for link in links:
        if link.get("href") and (link.get("rel") or "alternate").strip().lower() in _ALTERNATE:
            yield link.get("href", ""), link.base
    names = [str(value) for value in record.xpath("@*[local-name()='about']")]
    for guid in record.iterchildren("{*}guid"):
        if guid.get("isPermaLink", "").strip().lower() != "false":
            names.append(guid.text or "")
    yield from ((name, None) for name in map(str.strip, names) if _is_listed_url(name))


def _with_prefixes_declared(text: str) -> str:
    """`text` with a namespace on its root for each prefix that has none there, as feeds often forget one."""
    root = next((tag for tag in _ROOT_TAG.finditer(text) if tag[1]), None)
    if root is None:
        return text
    used = {found[1] for pattern in _PREFIXES for found in pattern.finditer(text)}
    missing = used - {"xml", "xmlns", *re.findall(r"xmlns:([\w.-]+)", root[2])}
    added = "".join(
        f' xmlns:{name}="urn:{name}"' for name in sorted(filter(str.isascii, missing))[:_MOST_PREFIXES]
    )
    return text[: root.end(1)] + added + text[root.end(1) :] if added else text


def _is_entry(record: etree._Element, holder: etree._Element) -> bool:
    """It is no part of another entry, nor the `url` of a feed's logo, nor an extension's element."""
    if holder.getparent() is None and _name(holder) in ("urlset", "sitemapindex"):
        return True
    above = [_name(each) for each in record.iterancestors()]
    if any(name in _RECORDS for name in above):
        return False
    if _name(record) in ("url", "sitemap") and above[-1] not in ("urlset", "sitemapindex"):
        return False
    return not record.prefix or above[0] in _ROOTS


def _records(text: str, url: str) -> Iterator[etree._Element]:
    """Each record, dropped from the tree once it has been read."""
    tags = [f"{{*}}{name}" for name in _RECORDS]
    parser = etree.XMLPullParser(["end"], tag=tags, encoding="utf-8", huge_tree=True, remove_comments=True)
    try:
        for piece in _slices(text):
            parser.feed(mend_xml(piece).encode())
            for _, record in parser.read_events():
                if (holder := record.getparent()) is not None and _is_entry(record, holder):
                    yield record
                    record.clear()
                    while record.getprevious() is not None:
                        del holder[0]
        root = _name(parser.close())
    except etree.XMLSyntaxError as error:
        if not re.search("<html|<!doctype html", text[:1024], re.IGNORECASE):
            raise ParseError(f"{url} is not well-formed XML: {error.msg}") from None
        root = "html"
    if root not in _ROOTS:
        raise ParseError(f"{url} is no sitemap or feed: its root element is <{root}>")


def _slices(text: str) -> Iterator[str]:
    """`text` in pieces that end between a sitemap's records, so that each can be mended alone."""
    start = 0
    while (end := text.find("</url>", start + _SLICE)) > 0:
        yield text[start:end]
        start = end
    yield text[start:]


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]
