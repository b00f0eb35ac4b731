import pytest

from getgo.dom.parse import parse_html


@pytest.fixture(params=["html5", "lxml"])
def parse(request):
    """Parses a page with each parser in turn."""

    def parse(markup, url="http://shop.test/dir/page?old=1", content_type=""):
        doctype = "<!doctype html>" if isinstance(markup, str) else b"<!doctype html>"
        return parse_html(doctype + markup, url, content_type, request.param)

    return parse
