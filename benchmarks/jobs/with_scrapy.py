"""The benchmark's job in Scrapy: with_scrapy.py OUT INDEX_URL..."""

import sys

import scrapy
from scrapy.crawler import CrawlerProcess

out, *starts = sys.argv[1:]


class Manual(scrapy.Spider):
    name = "manual"

    async def start(self):
        for url in starts:
            yield scrapy.Request(url, cb_kwargs={"prefix": url.removesuffix("index.html")})

    def parse(self, response, prefix):
        yield {
            "url": response.url,
            "title": response.css("title::text").get(""),
            "h2": [h2.xpath("string()").get() for h2 in response.css("h2")],
        }
        # Cheaper than LinkExtractor, and each link is joined once however many fragments point into it.
        for href in {href.partition("#")[0] for href in response.css("a::attr(href)").getall()}:
            if href.endswith(".html") and (url := response.urljoin(href)).startswith(prefix):
                yield scrapy.Request(url, cb_kwargs={"prefix": prefix})


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "FEEDS": {out: {"format": "jsonlines"}},
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Manual)
process.start()
