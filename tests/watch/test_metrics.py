import asyncio
import socket

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers import free_port

from getgo import RunFailed, UsageError, arun, start
from getgo.testing import RecordingStorer


async def scraped(port, until):
    """The samples by name and label, once `until` holds of them."""
    while True:
        await asyncio.sleep(0.02)
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as answer:
                families = text_string_to_metric_families(await answer.text())
        except aiohttp.ClientConnectorError:
            continue
        samples = {" ".join([s.name, *s.labels.values()]): s.value for each in families for s in each.samples}
        if until(samples):
            return samples


async def test_a_running_crawl_is_measured_on_loopback_only(site, title):
    port = free_port()
    urls = [site.page("/", "<h1>a</h1>"), site.page("/no", "no", status=403), site.page("/slow", wait=120)]
    crawl = start([title(url) for url in urls], RecordingStorer(), metrics=port)
    samples = await scraped(port, lambda found: found["getgo_queue_length"] == 1)
    assert samples["getgo_pages_total done"] == samples["getgo_items_total"] == 1
    assert samples["getgo_pages_total failed"] == samples["getgo_failures_total HTTP 403"] == 1
    assert (samples["getgo_response_bytes_total"], samples["getgo_fetch_seconds_count"]) == (12, 2)
    with socket.socket() as other:
        other.bind(("127.0.0.2", port))  # This fails if the endpoint listens on every address.
    crawl.stop()
    with pytest.raises(RunFailed):
        await crawl


async def test_counts_go_on_over_the_runs_of_a_repeating_crawl(site, title):
    port = free_port()
    crawl = start([title(site.page("/", "<h1>"))], RecordingStorer(), metrics=port, repeat=0.1)
    assert await scraped(port, lambda found: found["getgo_items_total"] >= 3)
    crawl.stop()
    await crawl


async def test_the_port_is_free_again_when_the_run_returns(site, title):
    port, task = free_port(), title(site.page("/", "<h1>"))
    for _ in range(2):
        assert (await arun(task, RecordingStorer(), metrics=f"127.0.0.1:{port}")).done == 1


def test_a_port_that_is_taken_is_a_wrong_call(site, titles):
    with pytest.raises(UsageError, match="metrics cannot be served"):
        titles(site.url(), metrics=site.port)
    assert site.hits == []


@pytest.mark.parametrize("address", ["web", "70000", "0", "http://127.0.0.1:9100"])
def test_a_wrong_address_is_refused(site, titles, address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        titles(site.url(), metrics=address)
