import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.errors import UsageError
from getgo.fetch import cookies
from getgo.fetch.cookies import CookieJar
from getgo.messages.request import Request


def sent(set_cookies, to, by="https://www.h.test/a/b"):
    jar = CookieJar()
    jar.receive(by, set_cookies)
    return jar.header_for(to)


@pytest.mark.parametrize(
    "pair", ['q="v w"', 'j={"a":1}', "b=x/y+z==", "c=a,b", "u=é中", "nameless", "e=", "big=" + "x" * 5000]
)
async def test_a_cookie_from_an_address_goes_back_byte_for_byte(site, open_session, pair):
    session = await open_session()
    await session.fetch(Request(site.page("/", headers={"Set-Cookie": pair + "; Path=/"})))
    await session.fetch(Request(site.page("/n")))
    assert site.hits[1].headers["Cookie"] == pair


@pytest.mark.parametrize(
    ("attributes", "to", "expected"),
    [
        ("", "https://www.h.test/a", True),
        ("", "http://www.h.test:81/a/c?x", True),
        ("", "https://www.h.test/ab", False),
        ("", "https://www.h.test/", False),
        ("path=/", "https://x.www.h.test/", False),
        ("Path=/; Domain=.H.test", "https://x.h.test/", True),
        ("Path=/; Domain=h.test", "https://xh.test/", False),
        ("Path=/; Domain=other.test", "https://other.test/", False),
        ("Path=/; Secure", "http://www.h.test/", False),
        ("Expires=Tue, 01 Jan 2136 00:00:00 -0000", "https://www.h.test/a", True),
        ("Expires=Tue, 01 Jan 2036 00:00:00 -0000", "https://www.h.test/a", True),
        ("Expires=Thu, 01-Jan-1970 00:00:01 GMT", "https://www.h.test/a", False),
        ("Expires=Thursday, 01-Jan-70 00:00:01 GMT", "https://www.h.test/a", False),
        ("Expires=never", "https://www.h.test/a", True),
        ("Max-Age=0; Expires=Tue, 01 Jan 2136 00:00:00 GMT", "https://www.h.test/a", False),
        ("Max-Age=" + "9" * 5000, "https://www.h.test/a", True),
    ],
)
def test_attributes_decide_where_a_cookie_goes(attributes, to, expected):
    assert sent([f"a=1; {attributes}"], to) == "a=1" * expected


@pytest.mark.parametrize("suffix", ["co.uk", "github.io", "com"])
def test_no_cookie_is_set_for_a_public_suffix(suffix):
    assert sent([f"a=1; Domain={suffix}"], f"https://b.{suffix}/", by=f"https://a.{suffix}/") == ""


def test_an_address_has_no_parent_domain():
    assert sent(["a=1; Domain=0.0.1"], "http://127.0.0.1/", by="http://127.0.0.1/") == ""


def test_cookies_are_replaced_deleted_and_ordered_by_path():
    headers = ["a=1; Path=/", "b=1; Path=/", "c=1; Path=/a", "a=2; Path=/", "b=; Path=/; Max-Age=-1"]
    assert sent(headers, "https://www.h.test/a") == "c=1; a=2"


def test_plain_http_cannot_set_or_replace_a_secure_cookie():
    jar = CookieJar()
    jar.receive("https://h.test/", ["a=1; Secure", "__Host-b=1; Secure; Path=/; Domain=h.test"])
    jar.receive("http://h.test/", ["a=2", "c=1; Secure", "__Secure-d=1"])
    assert jar.header_for("https://h.test/") == "a=1"


def test_the_jar_is_bounded_and_keeps_what_is_in_use(monkeypatch):
    monkeypatch.setattr(cookies, "_MOST_DOMAINS", 5)
    jar = CookieJar()
    jar.receive("https://h.test/", ["login=1; HttpOnly", *[f"t{n}=1" for n in range(500)]])
    for n in range(20):
        jar.receive(f"https://{n}.test/", ["a=1"])
        assert jar.get("login", "https://h.test") == "1"
    assert len(list(jar)) == 180 + 4


@given(
    st.lists(
        st.text(st.sampled_from("a=; \r\n\0é") | st.characters()) | st.text().map("a=1;expires=".__add__)
    )
)
def test_any_set_cookie_gives_a_header_that_can_be_sent(headers):
    url = "https://www.h.test/a/b"
    assert Request(url, headers={"Cookie": sent(headers, url)}).headers["Cookie"].count(";") <= len(headers)


def test_a_cookie_can_be_set_and_read_and_does_not_show_its_value():
    jar = CookieJar()
    jar.set("a", "s3cret", "https://H.test")
    assert (jar.get("a"), jar.get("a", "https://h.test/x"), jar.get("a", "https://o.test")) == (
        "s3cret",
        "s3cret",
        None,
    )
    assert "s3cret" not in repr(list(jar))
    with pytest.raises(UsageError):
        jar.set("a", "1\r\nX: y", "https://h.test")


COOKIES_TXT = """# Netscape HTTP Cookie File

.h.test\tTRUE\t/\tFALSE\t0\twide\tv w
#HttpOnly_www.h.test\tFALSE\t/\tTRUE\t4102444800\tlogin\t"x"
www.h.test\tFALSE\t/\tFALSE\t4102444800.5\tempty\t
www.h.test\tFALSE\t/\tFALSE\t\tsession\t1
www.h.test\tFALSE\t/\tFALSE\t1\told\t1
"""


@pytest.mark.parametrize(
    "saved",
    [
        COOKIES_TXT,
        "\ufeff" + COOKIES_TXT.replace("\n", "\r\n"),
        COOKIES_TXT.replace("\t\t", "\t0\t").replace("\t", "    "),
        COOKIES_TXT.replace("TRUE", "true").replace("\n", " \n\n").partition("\n")[2],
    ],
)
def test_cookies_txt_is_read_as_people_save_it(tmp_path, saved):
    (tmp_path / "c.txt").write_bytes(saved.encode())
    jar = CookieJar()
    jar.load(tmp_path / "c.txt")
    assert jar.header_for("https://www.h.test/") == 'login="x"; empty=; session=1; wide=v w'


def test_a_file_in_another_format_is_refused_by_line_without_quoting_it(tmp_path):
    (tmp_path / "c.txt").write_text('\n[{"value": "s3cret"}]')
    with pytest.raises(UsageError, match=r"c\.txt, line 2") as caught:
        CookieJar().load(tmp_path / "c.txt")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("column", "url"),
    [
        ("h.test:8080\tFALSE", "http://h.test:8080/"),
        (".H.test:8080\tTRUE", "http://www.h.test:8080/"),
        ("[::1]:8080\tFALSE", "http://[::1]:8080/"),
        ("::1\tFALSE", "http://[::1]/"),
        ("bücher.test\tFALSE", "http://bücher.test/"),
    ],
)
def test_cookies_txt_may_spell_a_host_as_wget_or_curl_does(tmp_path, column, url):
    (tmp_path / "c.txt").write_bytes(f"{column}\t/\tFALSE\t0\ta\t1".encode())
    jar = CookieJar()
    jar.load(tmp_path / "c.txt")
    assert jar.get("a", url) == "1"


def test_deleting_a_domains_cookie_spares_the_hosts_own():
    assert sent(["a=1", "a=; Domain=www.h.test; Max-Age=0", "=b=2"], "https://www.h.test/a") == "a=1"
