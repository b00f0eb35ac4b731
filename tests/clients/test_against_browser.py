"""Download names and cookies, put to a real Chromium on loopback."""

import time

from hypothesis import example, given, settings
from hypothesis import strategies as st

from getgo.fetch.cookies import CookieJar
from getgo.fetch.filenames import file_name
from getgo.messages.response import Response

PDF = "application/pdf"
URLS = [
    ("/get.php?id=1", PDF),
    ("/get.aspx?id=1", "text/csv"),
    ("/get.php?id=1", "application/octet-stream"),
    ("/get.php?id=1", "application/x-unknown"),
    ("/export.xyz?id=1", "application/zip"),
    ("/a.jpg?w=1", "image/webp"),
    ("/a.jpeg?w=1", "image/jpeg"),
    ("/a.tar.gz?sig=1", "application/gzip"),
    ("/A.PDF?v=1", PDF),
    ("/a.whl", "application/zip"),
    ("/a.csv", "text/plain"),
    ("/d/", PDF),
    ("/a%2Fb+c%20d.pdf;jsessionid=1", PDF),
]
SUGGESTIONS = [
    'filename="get.php"',
    "filename=my report.pdf",
    'FILENAME = "01/02/2026.pdf"',
    'filename="=?UTF-8?B?w6k=?= =?UTF-8?B?LnBkZg==?="',
    "filename==?iso-8859-1?Q?caf=E9_x.pdf?=",
    'filename="a%20b.pdf',
    "filename*=bogus''%C3%A9.pdf; filename=b.pdf",
    "filename*=UTF-8''%E9.pdf; filename=b.pdf",
    "filename=b.pdf; filename*=gbk''%D6%D0.pdf",
    "filename=a.pdf; filename=b.pdf",
    'filename=""',
]


def test_a_download_has_the_name_that_chromium_gives_it(tab, site):
    tab.goto(site.page("/home"))
    ours, theirs = {}, {}
    for case in [(*url, "") for url in URLS] + [("/x.php?a", PDF, each) for each in SUGGESTIONS]:
        path, media_type, suggestion = case
        headers = {"Content-Type": media_type, "Content-Disposition": "attachment; " + suggestion}
        site.page("*", "content", headers=headers)
        with tab.expect_download() as download:
            tab.evaluate("url => { location = url }", path)
        ours[case] = file_name(Response(site.url(path), 200, headers))
        theirs[case] = download.value.suggested_filename
    assert ours == theirs


@st.composite
def dates(draw):
    parts = [
        draw(st.sampled_from(["1", "15", "31"])),
        draw(st.sampled_from(["Feb", "april", "DEC", "04"])),
        draw(st.sampled_from(["17", "68", "69", "70", "0001", "1969", "2017", "2136"])),
        draw(st.sampled_from(["21:01:22", "1:2:3", "25:00:00", "21:01"])),
    ]
    text = draw(st.sampled_from([" ", "-", "/"])).join(draw(st.permutations(parts)))
    return draw(st.sampled_from(["{}", "Sat, {} GMT", '"{}"', "{} +0500"])).format(text)


@settings(max_examples=60)
@given(date=dates())
@example(date="Sat, 15-Apr-17 21:01:22")
def test_a_cookie_expires_as_in_chromium(tab, site, date):
    if tab.url != site.url():
        tab.goto(site.page("/"))
    tab.evaluate("date => { document.cookie = 'a=1; expires=' + date }", date)
    jar = CookieJar()
    jar.receive(site.url(), ["a=0", f"a=1; expires={date}"])
    lasting = [each["expires"] > time.time() for each in tab.context.cookies()]
    assert [each.expires is not None for each in jar] == lasting
