// The benchmark's job on net/http and goquery: with_go OUT INDEX_URL...
package main

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"
)

const inFlight = 32

type page struct {
	URL   string   `json:"url"`
	Title string   `json:"title"`
	H2    []string `json:"h2"`
}

type crawler struct {
	client  *http.Client
	slots   chan struct{}
	pending sync.WaitGroup
	lock    sync.Mutex
	seen    map[string]bool
	out     *json.Encoder
}

func (c *crawler) follow(url, prefix string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if !c.seen[url] {
		c.seen[url] = true
		c.pending.Add(1)
		go c.visit(url, prefix)
	}
}

func (c *crawler) visit(url, prefix string) {
	defer c.pending.Done()
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	response, err := c.client.Get(url)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		io.Copy(io.Discard, response.Body)
		return
	}
	doc, err := goquery.NewDocumentFromReader(response.Body)
	check(err)
	headings := doc.Find("h2").Map(func(_ int, h2 *goquery.Selection) string { return h2.Text() })
	item := page{url, doc.Find("title").First().Text(), append([]string{}, headings...)}
	joined := map[string]bool{}
	doc.Find("a[href]").Each(func(_ int, a *goquery.Selection) {
		href, _, _ := strings.Cut(a.AttrOr("href", ""), "#")
		if joined[href] || !strings.HasSuffix(href, ".html") {
			return
		}
		joined[href] = true
		if link, err := response.Request.URL.Parse(href); err == nil && strings.HasPrefix(link.String(), prefix) {
			c.follow(link.String(), prefix)
		}
	})
	c.lock.Lock()
	defer c.lock.Unlock()
	check(c.out.Encode(item))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	file, err := os.Create(os.Args[1])
	check(err)
	buffered := bufio.NewWriter(file)
	c := &crawler{
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}},
		slots:  make(chan struct{}, inFlight),
		seen:   map[string]bool{},
		out:    json.NewEncoder(buffered),
	}
	for _, url := range os.Args[2:] {
		c.follow(url, strings.TrimSuffix(url, "index.html"))
	}
	c.pending.Wait()
	check(buffered.Flush())
	check(file.Close())
}
