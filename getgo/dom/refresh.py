"""Redirects that a page makes with `<meta http-equiv="refresh">`."""

import re

from getgo.dom.links import WEB
from getgo.dom.parse import parse_html

_PROMPT = 1
"""Seconds within which any page's refresh is a redirect."""
_PATIENT = 10
"""Seconds within which it is one from a page that holds only a short notice."""
_LONGEST_NOTICE = 300
"""The most characters in such a notice."""
_AFTER_HEAD = 4096

# A page that loads a script may build its content from it.
_OWN_CONTENT = (
    "//script[@src] | //body//text()[normalize-space()]"
    "[not(ancestor::noscript or ancestor::script or ancestor::style)]"
)
_HINT = re.compile(rb"""-equiv\s*=\s*["']?refresh""", re.I)
_DIRECTIVE = re.compile(r"\s*(?=[0-9.])([0-9]*)[0-9.]*+(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(.*)", re.I | re.S)


def meta_refresh(body: bytes, url: str, content_type: str = "") -> str | None:
    """The http or https URL, without fragment, that this HTML page promptly sends a browser on to.

    None for a reload, a slow refresh, and one in the `<noscript>` of a page with content of its own.
    """
    # This runs on every page, so only the head and what closely follows it are searched.
    head_end = body.find(b"</head>")
    if not _HINT.search(body, 0, len(body) if head_end < 0 else head_end + _AFTER_HEAD):
        return None
    root = parse_html(body, url, content_type)
    has_content = bool(root.xpath(_OWN_CONTENT))
    for meta in root.css('meta[http-equiv="refresh" i][content]'):
        directive = _DIRECTIVE.match(meta.attr("content"))
        if directive is None:
            continue
        if has_content and meta.xpath("ancestor::noscript"):
            continue
        delay, href = float(directive[1] or 0), directive[2]
        if href.startswith(("'", '"')):
            href = href[1:].partition(href[0])[0]
        if not href or delay > (_PATIENT if len(root.text()) <= _LONGEST_NOTICE else _PROMPT):
            return None
        target = (root.resolve(href) or "").partition("#")[0]
        return target if target.startswith(WEB) and target != url.partition("#")[0] else None
    return None
