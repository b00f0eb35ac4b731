"""Blocks of code, with their language and without their line numbers."""

import re
from functools import lru_cache
from itertools import islice

from turbohtml import Element, Text

from getgo.dom.text import collapse

# How the common highlighters and site generators name the language in a class.
_IN_CLASS = re.compile(
    r"""(?x) (?:^|\s) (?: language- | lang- | mw-highlight-lang- | highlight-(?:source-|text-)? | brush:\s*
        | gatsby-code- | sp-(?=javascript|typescript)
        | (?:sourceCode|highlight|hljs)\s+(?=[\w+\#]+\s*$) ) ([\w+\#]+(?:-(?:session|repl|c)\b)?)"""
)
_in_class = lru_cache(maxsize=256)(_IN_CLASS.findall)
_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = {
    "none",
    "default",
    "plain",
    "plaintext",
    "text",
    "txt",
    "notranslate",
    "highlight",
    "hljs",
    "rouge",
}
_NO_LANGUAGE |= {"sourcecode", "undefined", "auto", "container", "wrap", "wrapper", "chroma", "code"}
_GUTTERS = (
    "td:is(.gutter, .linenos, .rouge-gutter, .lntd:first-child:not(:last-child), .hljs-ln-numbers, .blob-num)"
)
_NUMBERS = "[class*=l]:is(.linenos, .lineno, .ln, .lnt, .line-number, .line-numbers-rows, .linenumber)"
# Hexo puts a figure, a table, its body, a row and a cell around its <pre>.
_MOST_WRAPPERS = 5


def label_code(element: Element, copy: Element) -> None:
    """Give each `<pre>` in `copy` the language that it, its code or its wrappers state in `element`."""
    blocks = (
        element.iter_elements("pre", include_self=True),
        list(copy.iter_elements("pre", include_self=True)),
    )
    for original, block in zip(*blocks, strict=True):
        language = _language(original)
        block.attrs["class"] = f"language-{language}" if language else ""


def tidy_code(holder: Element) -> None:
    if holder.select_one("td[class]"):
        holder.remove(_GUTTERS)
    # Sphinx sets a signature in italics and spans, and its `*args` would be full of backslashes.
    for signature in holder.select("dt.sig"):
        text = collapse(signature.remove(".viewcode-link").text)
        signature.clear()
        signature.append(Element("code", children=[Text(text)]))
    for block in holder.select("pre"):
        block.remove(_NUMBERS)
        for code in block.select("code"):
            code.attrs["class"] = block.attr("class") or ""
        # Some highlighters break their lines only by a style.
        lines = block.select("span.line")
        if lines and "\n" not in block.text.strip() and block.select_one("br, div") is None:
            for line in lines[:-1]:
                line.append(Text("\n"))


def _language(block: Element) -> str:
    for place, each in enumerate([block.select_one("code"), block, *islice(block.ancestors, _MOST_WRAPPERS)]):
        # Further out, a language is that of the prose.
        if not isinstance(each, Element) or (
            place > 1 and each.tag in ("body", "main", "article", "section")
        ):
            if place:
                break
            continue
        classes = each.attr("class") or ""
        if place < 4 or "highlight" in classes:
            stated = [each.attr("data-language"), each.attr("data-lang"), *_in_class(classes)]
            for name in [*stated, each.attr("lang") if place == 1 else None]:
                if name and _NAME.fullmatch(name) and name.lower() not in _NO_LANGUAGE:
                    return name.lower()
    return ""
