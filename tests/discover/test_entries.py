import gzip
from datetime import UTC, datetime, timedelta, timezone
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.discover.entries import Entry, Unlinked, read_entries, read_listing, sitemaps_in_robots
from getgo.errors import ParseError
from getgo.messages.encoding import decode

BASE = "http://h.test/maps/s.xml"
URLSET = '<?xml version="1.0" encoding="UTF-8"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{}</urlset>'
TWO = URLSET.format("<url><loc>http://h.test/a</loc></url><url><loc>\n http://h.test/é </loc></url>")


def urls(body, content_type="", **options):
    body = body.encode() if isinstance(body, str) else body
    return [entry.url for entry in read_entries(body, BASE, content_type, **options)]


@pytest.mark.parametrize(
    "body",
    [
        TWO,
        "\r\n\n" + TWO,
        "\ufeff" + TWO,
        TWO.replace("UTF-8", "UTF-16").encode("utf-16"),
        TWO.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        TWO.replace(" xmlns=", " x="),
        gzip.compress(TWO.encode()),
        "\ufeffhttp://h.test/a \r\n\r\n# more\r\nhttp://h.test/é",
        gzip.compress("http://h.test/a\nhttp://h.test/é\n".encode()),
    ],
)
@pytest.mark.parametrize("content_type", ["", "text/html"])
def test_every_spelling_of_a_sitemap_gives_the_same_urls(body, content_type):
    assert urls(body, content_type) == ["http://h.test/a", "http://h.test/%C3%A9"]


def test_a_bare_ampersand_harms_neither_its_url_nor_the_next():
    locs = ["/a?b=1&c=2", "/a?d=1&amp;e=2", "<![CDATA[/a?f=1&g=2]]>", "/a?h=1&copy=2"]
    assert urls(URLSET.format("".join(f"<url><loc>{loc}</loc></url>" for loc in locs))) == [
        f"http://h.test/a?{query}" for query in ("b=1&c=2", "d=1&e=2", "f=1&g=2", "h=1&copy=2")
    ]


def test_the_urls_of_extensions_are_not_pages():
    image = '<i:image xmlns:i="urn:i"><i:loc>/a.png</i:loc></i:image><i:loc xmlns:i="urn:i">/b.png</i:loc>'
    assert urls(URLSET.format(f"<url>{image}<loc>/a</loc></url><url><loc/></url>")) == ["http://h.test/a"]


def test_an_index_lists_sitemaps():
    body = b"<sitemapindex><sitemap><loc>1.xml</loc><lastmod>2026</lastmod></sitemap></sitemapindex>"
    assert list(read_entries(body, BASE)) == [Entry("http://h.test/maps/1.xml", "2026", True)]


def test_fifty_thousand_urls_all_arrive():
    body = URLSET.format("".join(f"<url><loc>/p?n={number}&m=&amp;</loc></url>" for number in range(50_000)))
    assert urls(body) == [f"http://h.test/p?n={number}&m=&" for number in range(50_000)]


@given(st.lists(st.text("ab&=;/?é", max_size=12), max_size=8))
def test_escaped_urls_come_back_as_a_text_list_gives_them(tails):
    listed = [f"http://h.test/{tail}" for tail in ["", *tails]]
    assert urls(URLSET.format("".join(f"<url><loc>{escape(url)}</loc></url>" for url in listed))) == urls(
        "\n".join(listed)
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (TWO[:-20], "not well-formed"),
        ("<!DOCTYPE html><p>Not found<br>", "<html>"),
        ("<Error>denied</Error>", "<Error>"),
        ("Not found", "neither"),
        ("", "neither"),
        (gzip.compress(TWO.encode())[:-12], "cut short"),
        (gzip.compress(bytes(2_000_000)), "max_body"),
    ],
)
def test_what_is_no_whole_sitemap_is_an_error(body, message):
    with pytest.raises(ParseError, match=message):
        urls(body, limit=1_000_000)


def test_an_external_entity_reads_no_file(tmp_path):
    (file := tmp_path / "note").write_text("private")
    doctype = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{file.as_uri()}">]>'
    with pytest.raises(ParseError):
        urls(doctype + "<urlset><url><loc>/&e;</loc></url></urlset>")


def test_sitemaps_are_absolute_and_listed_once():
    body = b"\xef\xbb\xbfSitemap: /s.xml\r\nSITEMAP : http://h.test/s.xml\n"
    body += b"sitemap: http://[x]/\nSitemap: //o.test/a?b&c"
    listed = sitemaps_in_robots(decode(body, "text/plain"), "http://h.test/robots.txt")
    assert listed == ["http://h.test/s.xml", "http://o.test/a?b&c"]


def test_robots_txt_names_sitemaps():
    text = "Sitemap: /s.xml\r\n# Sitemap: /old.xml\n sitemap :http://cdn.test/t.xml # big\nSitemap:\nAllow: /"
    assert sitemaps_in_robots(text, "http://h.test/robots.txt") == [
        "http://h.test/s.xml",
        "http://cdn.test/t.xml",
    ]


@pytest.mark.parametrize(
    ("modified", "older"),
    [
        ("2026-03-03", True),
        ("2026-03-04", False),
        ("2026-02", True),
        ("2026", False),
        ("2026-03-04T11:59:59.5Z", True),
        ("2026-03-04T11:00-02:00", False),
        ("Wed, 04 Mar 2026 11:00:00 GMT", True),
        ("yesterday", False),
        ("0000-00-00", False),
        ("", False),
        ("2026-03-04-05:00", False),
        ("2026-03-03-13:00", False),
        ("2026-03-03Z", True),
        ("Wed, 04 Mar 2026 09:00:00 -05:00", False),
        ("Wed, 04 Mar 2026 09:00:00 BRT", False),
        ("Mi, 01 Mar 2026 09:00:00 CET", True),
        ("March 4, 2026 9:00 PM", False),
        ("Mon, 01 Jan 0001 00:00:00 +0000", False),
        ("1970-01-01T00:00:00Z", False),
        ("03/04/2020", False),
    ],
)
def test_only_what_is_certainly_older_is_older(modified, older):
    assert Entry("", modified).is_older_than(datetime(2026, 3, 4, 12, tzinfo=UTC)) is older


@pytest.mark.parametrize(
    "body",
    [
        """<rss xmlns:atom="urn:a"><channel><link>/home</link><image><url>/logo.png</url></image>
        <item><atom:link href="/self"/><title>A&nbsp;& B</title>
        <link>/n/1</link><pubDate>D</pubDate></item>
        <item><guid>http://h.test/n/2</guid></item>
        <item><guid isPermaLink="false">http://h.test/id</guid></item>
        </channel></rss>""",
        """<r:RDF xmlns:r="urn:r" xmlns="urn:rss" xmlns:dc="urn:dc"><channel><link>/home</link></channel>
        <item><link>/n/1</link><dc:date>D</dc:date></item><item><link>/n/2</link></item></r:RDF>""",
        """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/n/"><link href="/home"/>
        <entry><link rel="enclosure" href="a.mp3"/><link href="1"/>
        <published>C</published><updated>D</updated></entry>
        <entry><link type="application/pdf" href="2.pdf"/>
        <link rel="alternate" type="text/html" href="2"/></entry>
        </feed>""",
    ],
)
def test_feeds_list_the_links_of_their_entries(body):
    assert list(read_entries(body.encode(), BASE)) == [
        Entry("http://h.test/n/1", "D"),
        Entry("http://h.test/n/2"),
    ]


MOMENTS = st.datetimes(datetime(2026, 3, 3), datetime(2026, 3, 5)).map(lambda at: at.replace(microsecond=0))


@given(
    MOMENTS,
    MOMENTS,
    st.integers(-48, 56),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S", "%Y%m%dT%H%M%S", "%a, %d %b %y %H:%M:%S ", "%B %d, %Y %I:%M:%S %p "]
    ),
    st.sampled_from(["{}{}", "{}:{}", "GMT{}{}", "{}{} (local)"]),
)
def test_a_time_is_compared_rightly_however_it_is_written(at, since, quarters, layout, zone):
    at, since = at.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))), since.replace(tzinfo=UTC)
    offset = at.strftime("%z")
    written = at.strftime(layout) + zone.format(offset[:3], offset[3:])
    assert Entry("", written).is_older_than(since) is (at < since)


LINKED = [
    "<item><link>/p</link><media:content url='/a.mp4'/></item>",
    "<item><title dc:lang='en'>T</title><atom:link href='/p'/></item>",
    "<item rdf:about='http://h.test/p'/>",
    "<item><guid>/p</guid></item>",
    "<items><item><link>/p</link><x:item/></item></items>",
    "<entry><link rel='http://www.iana.org/assignments/relation/alternate' href='/p'/></entry>",
    "<entry><link rel='self' href='/self'/><link rel='Alternate' href='/p'/></entry>",
    "<entry><link>/p</link></entry>",
]
UNLINKED = [
    "<item><title>T</title><enclosure url='/a.mp3'/></item>",
    "<item><link> </link><guid isPermaLink='False'>http://h.test/id</guid></item>",
    "<item><link>http://[x</link></item>",
    "<entry><link rel='enclosure' href='/a.mp3'/></entry>",
    "<item/>",
]


@given(st.lists(st.sampled_from(LINKED + UNLINKED)))
def test_each_entry_of_a_feed_gives_its_page_or_is_reported(entries):
    body = (
        f"<!-- <a> --><rss v='>'><channel><image><url>/logo</url></image>{''.join(entries)}</channel></rss>"
    )
    read = [isinstance(each, Unlinked) or each.url for each in read_listing(body.encode(), BASE, "", 2**20)]
    assert read == [each in UNLINKED or "http://h.test/p" for each in entries]


def test_no_line_or_location_of_a_sitemap_vanishes():
    listed = read_listing(b"# pages\n/a\n\nh.test/b", BASE, "", 99)
    assert list(listed) == [Entry("http://h.test/a"), Unlinked("h.test/b")]
    body = URLSET.format(
        "<url><loc>/a</loc><loc>/b</loc><image:image><image:loc>/c</image:loc></image:image></url>"
    )
    assert urls(body) == ["http://h.test/a", "http://h.test/b"]
