"""Reading the URLs that robots.txt, sitemaps and feeds list. Nothing here fetches."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from lxml import etree

from getgo.dom.libxml import mend_xml
from getgo.dom.links import resolve
from getgo.errors import ParseError
from getgo.fetch.codings import CORRUPT, decoders_for
from getgo.messages.encoding import decode_as, encoding_of

_SITEMAP_LINE = re.compile(r"(?:^|[\r\n])[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE)
_ROOTS = ("urlset", "sitemapindex", "rss", "RDF", "feed")
_RECORDS = ("url", "sitemap", "item", "entry")
_HOLDERS = (*_ROOTS, "channel")
_DATES = ("lastmod", "updated", "pubDate", "published", "date")
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?")
_SLICE = 2**18


class Entry(NamedTuple):
    """A listed URL. `modified` is its date as written, or ""."""

    url: str
    modified: str = ""
    is_sitemap: bool = False

    def is_older_than(self, moment: datetime) -> bool:
        """It certainly last changed before `moment`, which has a zone. A date without one is in UTC."""
        if period := _PERIOD.fullmatch(self.modified):
            given = tuple(int(part) for part in period.groups() if part)
            return given[0] > 0 and given < moment.timetuple()[: len(given)]
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            try:
                modified = parse(self.modified)
            except (ValueError, OverflowError):
                continue
            return modified.replace(tzinfo=modified.tzinfo or UTC) < moment
        return False


def sitemaps_in_robots(text: str, url: str) -> list[str]:
    """The absolute URLs on the `Sitemap:` lines of the robots.txt at `url`, each once."""
    return list(filter(None, dict.fromkeys(resolve(url, href) for href in _SITEMAP_LINE.findall(text))))


def read_entries(body: bytes, url: str, content_type: str = "", limit: int = 64 * 2**20) -> Iterator[Entry]:
    """The entries of a sitemap, sitemap index, text list, or RSS or Atom feed, gzipped or not, one by one.

    The content decides which it is. Raises `ParseError` for anything else, for a document that is cut
    short, and for one that unpacks to more than `limit` bytes.
    """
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


def _text_entries(text: str, url: str) -> Iterator[Entry]:
    lines = [line.strip() for line in text.splitlines()]
    hrefs = [line for line in lines if line[:8].lower().startswith(("http://", "https://", "/"))]
    if not hrefs:
        raise ParseError(f"{url} is no sitemap or feed: it is neither XML nor a list of URLs")
    return (Entry(found) for href in hrefs if (found := resolve(url, href)))


def _xml_entries(text: str, url: str) -> Iterator[Entry]:
    for record in _records(text, url):
        kind = _name(record)
        space = str(record.tag).removesuffix(kind)
        # An extension's elements, such as image:loc and atom:link, keep their namespace and so stay apart.
        parts = {str(child.tag).removeprefix(space): child for child in reversed(record)}
        href, base = _link(kind, record, parts)
        if href and (found := resolve((base and resolve(url, base)) or url, href)):
            dates = {name.rpartition("}")[2]: part.text for name, part in parts.items()}
            yield Entry(found, next(filter(None, map(dates.get, _DATES)), "").strip(), kind == "sitemap")


def _link(kind: str, record: etree._Element, parts: dict[str, etree._Element]) -> tuple[str, str | None]:
    """The record's URL as written, and its xml:base."""
    if kind == "entry":
        links = [link for link in record.iterfind("{*}link") if link.get("rel", "alternate") == "alternate"]
        link = min(links, key=lambda link: "html" not in link.get("type", "html"), default=None)
        return ("", None) if link is None else (link.get("href", ""), link.base)
    for name in ("link", "guid") if kind == "item" else ("loc",):
        href = (parts[name].text or "").strip() if name in parts else ""
        if href and (name != "guid" or (href[:4] == "http" and parts[name].get("isPermaLink") != "false")):
            return href, None
    return "", None


def _records(text: str, url: str) -> Iterator[etree._Element]:
    """Each record, dropped from the tree once it has been read."""
    tags = [f"{{*}}{name}" for name in _RECORDS]
    parser = etree.XMLPullParser(["end"], tag=tags, encoding="utf-8", huge_tree=True, remove_comments=True)
    try:
        for piece in _slices(text):
            parser.feed(mend_xml(piece).encode())
            for _, record in parser.read_events():
                holder = record.getparent()
                if holder is not None and _name(holder) in _HOLDERS:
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
