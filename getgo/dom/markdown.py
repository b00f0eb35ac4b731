"""An element as Markdown."""

from copy import deepcopy

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.text import UNSEEN


def to_markdown(element: Element, document: Document) -> str:
    """GitHub-flavoured Markdown of what a reader sees, with links and images made absolute."""
    # The copy gets a parent, so that the element's own link is rewritten too.
    holder = Element("div", children=[deepcopy(element)])
    holder.remove(", ".join(UNSEEN))
    for selector, name in (("a[href]", "href"), ("img[src]", "src")):
        for link in holder.select(selector):
            href = link.attr(name) or ""
            link.attrs[name] = document.resolve(href) or href
    return holder.to_markdown()
