"""Bold and italics. turbohtml writes them all as HTML tags once one of them is hard to mark."""

import re
from functools import partial

from turbohtml import Element, Text

# The tags, the noncharacters that stand for their ends meanwhile, and the mark. Italics go first.
_KINDS = (("i, em", "\ufdd2", "\ufdd3", "*"), ("b, strong", "\ufdd4", "\ufdd5", "**"))
_ENDS = "\ufdd2\ufdd3\ufdd4\ufdd5"
_UNMARKABLE = "br, p, div, li, dd, tr, pre, blockquote, h1, h2, h3, h4, h5, h6, hr, figure, section"


def note_emphasis(holder: Element) -> None:
    """Put each emphasis between noncharacters, for `mark_emphasis`."""
    for tags, start, end, _ in _KINDS:
        nested = f":is({tags}, pre, code, kbd, samp, tt) :is({tags})"
        for element in holder.strip_tags(nested).select(tags) if holder.select_one(tags) else ():
            text = element.text
            if text.strip() and len(element) == 1 and type(element[0]) is Text:
                element.set_text(f"{' ' * text[0].isspace()}{start}{text}{end}{' ' * text[-1].isspace()}")
            elif text.strip() and element.select_one(_UNMARKABLE) is None:
                element.insert_before(Text(" " * text[0].isspace() + start))
                element.insert_after(Text(end + " " * text[-1].isspace()))
            element.tag = "span"


def mark_emphasis(markdown: str) -> str:
    """An emphasis that no reader of Markdown would see as one, as in `**(a)**b`, is left plain."""
    for _, start, end, mark in _KINDS:
        if start in markdown:
            emphasis = re.compile(f"{start}([^{start}{end}\n]*+){end}")
            markdown = emphasis.sub(partial(_marked, mark), markdown.replace(end + start, ""))
    for each in _ENDS:
        if each in markdown:
            markdown = markdown.replace(each, "")
    return markdown


def _marked(mark: str, found: re.Match[str]) -> str:
    words = found[1].strip()
    if words[:1].isalnum() and words[-1].isalnum():
        return f"{mark}{words}{mark}"
    before = found.string[max(found.start() - 2, 0) : found.start()].rstrip(_ENDS)[-1:]
    after = found.string[found.end() : found.end() + 2].lstrip(_ENDS)[:1]
    bare = words.strip(_ENDS)
    is_stuck = (before.isalnum() and not bare[:1].isalnum()) or (after.isalnum() and not bare[-1:].isalnum())
    return words if is_stuck or not bare else f"{mark}{words}{mark}"
