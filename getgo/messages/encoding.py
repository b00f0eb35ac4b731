"""Which encoding a body is in: its byte order mark, the header, its own declaration, then its content."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect  # Importing it also registers the whatwg-* codecs.

from getgo.messages.bulk import SMALL, excess_of

_BOMS = {codecs.BOM_UTF8: "UTF-8", codecs.BOM_UTF16_LE: "UTF-16LE", codecs.BOM_UTF16_BE: "UTF-16BE"}
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I | re.A)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")


def decode(body: bytes, content_type: str = "") -> str:
    """`body` as text, without its byte order mark. A byte that fits nothing becomes U+FFFD."""
    return decode_as(body, encoding_of(body, content_type))


def decode_as(body: bytes, encoding: str) -> str:
    """`body` as text, by the WHATWG decoder for `encoding`."""
    return body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")


def encoding_of(body: bytes, content_type: str) -> str:
    """The WHATWG name of the encoding of `body`. Only in HTML does a `<meta>` count."""
    if stated := stated_encoding(body, content_type):
        return stated
    if not content_type or "html" in content_type.lower():
        if not excess_of(body, html=True):
            return read_document(body, content_type).encoding or "UTF-8"
        if (opening := _parse(body[:SMALL], None)).encoding_confidence != "tentative":
            return opening.encoding or "UTF-8"
    return _xml_encoding(body) or ("UTF-8" if _mostly_utf8(body) else detect(body).encoding or "UTF-8")


def stated_encoding(body: bytes, content_type: str) -> str | None:
    """The one that a byte order mark or the header gives."""
    return _BOMS.get(body[:3]) or _BOMS.get(body[:2]) or _header_encoding(content_type)


def read_document(markup: bytes | str, content_type: str = "") -> turbohtml.Document:
    """Parse HTML. The parser finds the encoding on its way, so a page that declares one is read once."""
    document = _parse(markup, _header_encoding(content_type))
    if document.encoding_confidence == "tentative" and isinstance(markup, bytes):
        better = _xml_encoding(markup)
        if not better and document.encoding != "UTF-8" and not markup.isascii() and _mostly_utf8(markup):
            better = "UTF-8"
        if better and better != document.encoding:
            return _parse(markup, better)
    return document


def _parse(markup: bytes | str, encoding: str | None) -> turbohtml.Document:
    return turbohtml.parse(
        markup, encoding=encoding, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
    )


@lru_cache(maxsize=256)
def _header_encoding(content_type: str) -> str | None:
    charset = _CHARSET.search(content_type)
    return known_encoding(charset[1]) if charset else None


def _xml_encoding(body: bytes) -> str | None:
    declaration = _XML_DECLARATION.match(body)
    name = known_encoding(declaration[1].decode()) if declaration else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "UTF-8" if name and name.startswith("UTF-16") else name


@lru_cache(maxsize=256)
def known_encoding(label: str) -> str | None:
    """The WHATWG name for `label`, or None for one that a browser ignores."""
    with suppress(LookupError):
        return turbohtml.parse(b"", encoding=label).encoding
    return None


def _mostly_utf8(body: bytes) -> bool:
    """True unless the sequences that are not UTF-8 outnumber the non-ASCII characters that are."""
    text = body.decode(errors="ignore")
    stray = len(body.decode(errors="replace")) - len(text)
    return stray <= len(text) - len(text.encode("ascii", "ignore"))
