"""The text of a PDF, read by PDFium."""

import re
from contextlib import closing
from typing import NamedTuple

import pypdfium2

from getgo.errors import Skip

_DATE = re.compile(r"(?:D:)?([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)")
_BROKEN_WORD = re.compile("[\x02\ufffe](?:\r\n)?")
_MARKUP = re.compile(r"[\\`*<\[]|(?<!\w)_|^[#>=+~|-]|&(?=#?\w+;)", re.M)


class Pdf(NamedTuple):
    title: str | None
    author: str | None
    date: str | None
    text: str
    """A line for each printed line, and a blank one between pages."""

    @property
    def markdown(self) -> str:
        return _MARKUP.sub(r"\\\g<0>", self.text)


def read_pdf(body: bytes) -> Pdf:
    """Raises `Skip` for one that is damaged, locked by a password, or only pictures."""
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            facts, pages = document.get_metadata_dict(), []
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
    except pypdfium2.PdfiumError as error:
        raise Skip("a PDF that cannot be opened", str(error)) from None
    lines = [_BROKEN_WORD.sub("", page).replace("\0", "").splitlines() for page in pages]
    if not (text := "\n\n".join(filter(None, ("\n".join(map(str.strip, each)).strip() for each in lines)))):
        raise Skip("a PDF without text")
    date = _DATE.match(facts["CreationDate"])
    return Pdf(
        facts["Title"].strip() or None,
        facts["Author"].strip() or None,
        date and "-".join(date.groups()),
        text,
    )
