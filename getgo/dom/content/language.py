"""The language of the content."""

import re

from getgo.dom.content.choose import Choice

_TAG = re.compile(r"\s*([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{2,8}){0,3})\s*(?:,|\Z)")
_SAMPLE = 1000
_LEAST_CONFIDENCE = 0.9


def find_language(choice: Choice) -> str | None:
    """What is declared around it or for the page, or else what its text plainly is."""
    kept = [box for box in choice.texts if box.kept and box.tag != "pre"]
    holder = choice.core.element.closest(r"[lang], [xml\:lang]")
    declared = [holder.attr("lang") or holder.attr("xml:lang")] if holder is not None else []
    for tag in (*declared, *map(choice.head.meta.get, ("content-language", "og:locale"))):
        if found := _TAG.match(tag or ""):
            return found[1].lower() + found[2].replace("_", "-")
    prose = [box for box in kept if box.tag == "p"] or kept
    return _detected(" ".join(box.text for box in prose[:50])[:_SAMPLE])


def _detected(text: str) -> str | None:
    from babel.core import get_global
    from turbohtml.detect import detect_language

    match = detect_language(text)
    if not match.language or match.confidence < _LEAST_CONFIDENCE:
        return None
    return str(get_global("language_aliases").get(match.language, match.language))
