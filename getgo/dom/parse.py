"""From a body to its root `Node`."""

import re

from getgo.dom.document import Document
from getgo.dom.node import Node
from getgo.errors import ParseError, UsageError
from getgo.messages.bulk import SMALL, excess_of
from getgo.messages.encoding import decode_as, encoding_of, read_document, stated_encoding
from getgo.messages.response import Response
from getgo.urls import redact

# The first tag that tells a page from bare table rows, whose tags the HTML5 parser would drop.
_TELLTALE = r"""(?isx) <(?: !--.*?(?:-->|\Z) | script\b.*?(?:</script|\Z)
    | (?P<page> !doctype | html | body | table | template | textarea )
    | (?P<rows> t[rdh] | tbody | thead | tfoot | caption | colgroup ) [\s/>] )"""
_TELLTALE_TEXT, _TELLTALE_BYTES = re.compile(_TELLTALE), re.compile(_TELLTALE.encode())


def parse_html(
    markup: bytes | str, url: str = "", content_type: str = "", parser: str = "html5", rendered: bool = False
) -> Node:
    """The root of an HTML page or fragment, as a browser builds it, or as libxml2 does with `parser="lxml"`.

    In a page that was `rendered`, links keep their client-side routes.
    Raises `ParseError` for a page past the limits on its size, and where libxml2 would drop content.
    """
    _check_bulk(markup, url, content_type, html=parser == "html5")
    if parser == "html5":
        tree = read_document(markup, content_type)
        encoding = tree.encoding or "UTF-8"
        if _is_bare_rows(markup):
            text = markup if isinstance(markup, str) else decode_as(markup, encoding)
            tree = read_document("<table>" + text)
        document = Document(tree, url, encoding)
    elif parser == "lxml":
        from getgo.dom.libxml import read_html

        document = read_html(*_decoded(markup, "text/html;" + content_type.partition(";")[2]), url)
    else:
        raise UsageError(f'parser must be "html5" or "lxml", not {parser!r}')
    document.source, document.has_routes = markup, rendered
    document.settle_html()
    return Node(document.root, document)


def is_html(response: Response) -> bool:
    """Whether it says so; or, with no media type, looks so."""
    kind = response.content_type.lower()
    return "html" in kind if kind else response.body[:1024].lstrip().startswith(b"<")


def parse_page(response: Response, parser: str) -> Node:
    """The root of a response as HTML. One that has `trees` is parsed once, however many read it."""
    trees = {} if response.trees is None else response.trees
    # A plug-in may change an answer after it has been parsed.
    given = response.body, response.url, response.content_type, parser, response.rendered
    if trees.get(parser, [None])[0] != given:
        trees[parser] = given, parse_html(*given)
    root: Node = trees[parser][1]
    return root


def parse_xml(markup: bytes | str, url: str = "", content_type: str = "") -> Node:
    """The root of an XML document. A bare `&`, HTML's entities and leading blank lines are forgiven.

    Raises `ParseError` for any other fault, such as a document that is cut short.
    """
    from getgo.dom.libxml import read_xml

    _check_bulk(markup, url, content_type, html=False)
    document = read_xml(*_decoded(markup, "text/xml;" + content_type.partition(";")[2]), url)
    return Node(document.root, document)


def _check_bulk(markup: bytes | str, url: str, content_type: str, *, html: bool) -> None:
    if len(markup) <= SMALL:
        return
    encoding = None if isinstance(markup, str) else stated_encoding(markup, content_type)
    if excess := excess_of(markup, html=html, encoding=encoding):
        raise ParseError(
            f"{redact(url) or 'the page'} has {excess}, which is the limit. "
            "A TextTask can read it without building a tree."
        )


def _decoded(markup: bytes | str, content_type: str) -> tuple[str, str]:
    if isinstance(markup, str):
        return markup.removeprefix("\ufeff"), "UTF-8"
    encoding = encoding_of(markup, content_type)
    return decode_as(markup, encoding), encoding


def _is_bare_rows(markup: bytes | str) -> bool:
    tags = _TELLTALE_TEXT.finditer(markup) if isinstance(markup, str) else _TELLTALE_BYTES.finditer(markup)
    for tag in tags:
        if tag.lastgroup:
            return tag.lastgroup == "rows"
    return False
