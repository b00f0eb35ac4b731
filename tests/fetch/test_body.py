import gzip
import subprocess
import sys
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict

from getgo.errors import FetchError, Skip
from getgo.fetch.body import Body
from getgo.fetch.codings import zstd
from getgo.messages.request import Request
from getgo.settings import Settings

PAGE = b"".join(b"<p>%d</p>" % (n * n) for n in range(3000))
CODINGS = [
    ("gzip", gzip.compress),
    ("x-gzip", gzip.compress),
    ("GZIP", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=4)),
    ("zstd", zstd.compress),
    ("zstd", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
    ("gzip, gzip", lambda data: gzip.compress(gzip.compress(data))),
    ("deflate, zstd", lambda data: zstd.compress(zlib.compress(data))),
]


def read(coding, wire, step=2**16, **settings):
    body = Body(
        Request("http://h.test/"), Settings(**settings), 200, CIMultiDict({"Content-Encoding": coding})
    )
    for start in range(0, len(wire), step):
        body.feed(wire[start : start + step])
    return body.finish()


@given(st.sampled_from(CODINGS), st.binary(max_size=200), st.integers(1, 300), st.integers(1, 50))
def test_every_coding_is_undone_however_the_bytes_arrive(coding, data, times, step):
    name, compress = coding
    assert read(name, compress(data * times), step) == data * times


@pytest.mark.parametrize(("name", "compress"), CODINGS)
@pytest.mark.parametrize("size", [2**20, 3 * 2**20 + 1])
def test_the_limit_is_exact(name, compress, size):
    wire = compress(bytes(size))
    assert read(name, wire, max_body=size) == bytes(size)
    with pytest.raises(FetchError, match="body too large"):
        read(name, wire, max_body=size - 1)


@pytest.mark.parametrize(("name", "compress"), CODINGS)
@pytest.mark.parametrize("kept", [1, 500, -1])
def test_a_stream_cut_short_is_a_transient_error(name, compress, kept):
    with pytest.raises(FetchError, match="truncated body") as caught:
        read(name, compress(PAGE)[:kept])
    assert caught.value.transient


@pytest.mark.parametrize("tail", [b"\n", b"<!-- cached -->", bytes(64)])
@pytest.mark.parametrize("step", [1, 2**16])
def test_what_follows_a_gzip_stream_is_ignored(tail, step):
    assert read("gzip", gzip.compress(PAGE) + tail, step) == PAGE


@pytest.mark.parametrize("name", ["gzip", "identity", "UTF-8", ""])
def test_a_plain_body_under_a_wrong_label_is_kept(name):
    assert read(name, PAGE) == PAGE


@pytest.mark.parametrize("name", ["gzip", "deflate", "br", "zstd"])
def test_an_empty_body_is_whole(name):
    assert read(name, b"") == b""


def test_a_wrong_checksum_is_an_error():
    with pytest.raises(FetchError, match="bad compression"):
        read("gzip", gzip.compress(PAGE)[:-8] + bytes(8))


def test_a_huge_inner_stream_that_decodes_to_nothing_is_refused():
    with pytest.raises(FetchError, match="body too large"):
        read("gzip, gzip", gzip.compress(gzip.compress(b"") * 50_000), max_body=10_000)


@pytest.mark.parametrize(
    ("media_type", "skipped"),
    [
        ("application/pdf", True),
        ("Image/PNG; x=y", True),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", True),
        ("image/svg+xml", False),
        ("application/vnd.wap.xhtml+xml", False),
        ("application/octet-stream", False),
        ("text/plain", False),
        ("", False),
    ],
)
def test_only_binary_media_types_are_skipped_as_markup(media_type, skipped):
    request = Request("http://h.test/").derive(markup=True)
    try:
        Body(request, Settings(), 200, CIMultiDict({"Content-Type": media_type}))
    except Skip:
        assert skipped
    else:
        assert not skipped


FETCH_AND_MEASURE = """
import asyncio, sys
from getgo.errors import FetchError
from getgo.messages.request import Request
from getgo.fetch.session import Session
from getgo.settings import Settings

async def main():
    async with Session(Settings()) as session:
        for url in sys.argv[1:]:
            try:
                await session.fetch(Request(url))
            except FetchError as error:
                print(error.cause)

asyncio.run(main())
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_400_mb_page_is_refused_once_in_little_memory(site):
    megabyte, stream = bytes(10**6), brotli.Compressor(quality=2)
    bombs = {
        "gzip": gzip.compress(megabyte) * 400,
        "zstd": zstd.compress(megabyte * 100) * 4,
        "br": b"".join(stream.process(megabyte) for _ in range(400)) + stream.finish(),
    }
    urls = [site.page(f"/{name}", wire, headers={"Content-Encoding": name}) for name, wire in bombs.items()]
    *causes, peak = subprocess.check_output(
        [sys.executable, "-c", FETCH_AND_MEASURE, *urls], text=True
    ).splitlines()
    assert causes == ["body too large"] * 3 and len(site.hits) == 3
    assert int(peak) < 300_000
