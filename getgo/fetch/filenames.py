"""The name of a download: Chromium's, made safe whatever the server suggests."""

import mimetypes
import os
import re
import unicodedata
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from urllib.parse import unquote_to_bytes

from getgo.messages.encoding import decode, decode_as, known_encoding
from getgo.messages.response import Response

# File systems take 255 bytes, and a name that is taken gets a digest added.
_STEM_BYTES, _SUFFIX_BYTES = 160, 16
_RESERVED = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE)
_PATH = re.compile(r"^([a-z]:)?/|(^|/)\.\.?/", re.IGNORECASE)
_ENCODED_WORD = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=", re.IGNORECASE)
_PROGRAM = re.compile(r"\.(php\d?|as[hp]x?|axd|jspx?|cfm|cgi|do|action)", re.IGNORECASE)
_OFFICE = "application/vnd.openxmlformats-officedocument."
# Where Python's table depends on its version or on the machine.
_SUFFIXES = {
    "application/octet-stream": [],
    "application/epub+zip": [".epub"],
    "application/gzip": [".gz", ".tgz"],
    "application/x-gzip": [".gz", ".tgz"],
    "application/x-zip-compressed": [".zip"],
    "application/xml": [".xml"],
    "image/webp": [".webp"],
    _OFFICE + "presentationml.presentation": [".pptx"],
    _OFFICE + "spreadsheetml.sheet": [".xlsx"],
    _OFFICE + "wordprocessingml.document": [".docx"],
}


def file_name(response: Response) -> str:
    """A plain file name, from Content-Disposition or else the URL, with a suffix if one can be told."""
    media_type = response.content_type.partition(";")[0].strip().lower()
    fitting = _SUFFIXES.get(media_type, mimetypes.guess_all_extensions(media_type))
    address, query, _ = response.url.partition("?")
    suggested = safe_name(_suggested(response))
    name = suggested or safe_name(_unescaped(address.rpartition("/")[2].partition(";")[0])) or "download"
    stem, suffix = os.path.splitext(name)
    if not fitting or suffix in fitting or (suggested and suffix):
        return name
    # With a query the URL names what made the file. Servers call any text plain, so that tells nothing.
    is_made = _PROGRAM.fullmatch(suffix) or (query and media_type != "text/plain")
    return stem + fitting[0] if is_made or not suffix else name


def safe_name(text: str) -> str:
    """`text`, or the last part of it if it is a path, fit for any file system and shell; it may be ""."""
    text = unicodedata.normalize("NFC", text).replace("\\", "/")
    last = text.rpartition("/")[2] if _PATH.search(text) else text
    name = "".join(each if each.isprintable() and each not in '<>:"|?*/' else "_" for each in last)
    stem, suffix = os.path.splitext(name.lstrip(".-~ ").rstrip(". "))
    if len(suffix.encode()) > _SUFFIX_BYTES:
        stem, suffix = stem + suffix, ""
    name = (stem.encode()[:_STEM_BYTES].decode(errors="ignore") + suffix).rstrip(". ")
    return "_" + name if _RESERVED.match(name) else name


def _suggested(response: Response) -> str:
    message = Message()
    header = response.headers.get("Content-Disposition", "")[:4096]  # Parsing it is quadratic.
    message["Content-Disposition"] = decode(header.encode(errors="surrogateescape"), "text/plain")
    try:
        parameters = message.get_params([], header="Content-Disposition")
    except (TypeError, ValueError):  # It fails on parts that are numbered wrongly.
        return ""
    names = [value for key, value in parameters if key.lower() == "filename"]
    for name in names:
        # The filename* form wins, if it can be read.
        if isinstance(name, tuple) and (encoding := known_encoding((name[0] or "utf-8").strip('"'))):
            text = decode_as(name[2].encode("latin-1", "replace"), encoding).rstrip('"')
            if text and "\ufffd" not in text:
                return text
    plain = next((name for name in names if isinstance(name, str)), "").removeprefix('"')
    return _ENCODED_WORD.sub(_word, _unescaped(plain).replace("?= =?", "?==?"))


def _unescaped(text: str) -> str:
    return decode(unquote_to_bytes(text), "text/plain")


def _word(found: re.Match[str]) -> str:
    """The text of a word that is encoded as in mail, which many servers send."""
    with suppress(HeaderParseError):
        content, label = decode_header(found[0])[0]
        if encoding := known_encoding(label or ""):
            return decode_as(content, encoding)
    return found[0]
