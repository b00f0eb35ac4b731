"""Two small sites to practise on, with no internet: python examples/practice.py

A bookshop is at http://localhost:8000/, and a blog that answers as WordPress does at http://localhost:8001/.
The manual's examples run against them. Open /switch/sale, /switch/redesign, /switch/blocked or /switch/normal
on the shop to change it, as a real site changes overnight.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from html import escape
from typing import Any

from aiohttp import web

SHELVES = {
    "Romance": """Emma/Jane Austen, Persuasion/Jane Austen, Jane Eyre/Charlotte Brontë,
        Wuthering Heights/Emily Brontë, North and South/Elizabeth Gaskell, Middlemarch/George Eliot,
        Anna Karenina/Leo Tolstoy, The Age of Innocence/Edith Wharton""",
    "Adventure": """Moby-Dick/Herman Melville, Kim/Rudyard Kipling, Ivanhoe/Walter Scott,
        Treasure Island/R. L. Stevenson, Les Misérables/Victor Hugo, White Fang/Jack London,
        Robinson Crusoe/Daniel Defoe, The Three Musketeers/Alexandre Dumas""",
    "Mystery": """Dracula/Bram Stoker, Frankenstein/Mary Shelley, The Moonstone/Wilkie Collins,
        The Woman in White/Wilkie Collins, A Study in Scarlet/Arthur Conan Doyle, The Trial/Franz Kafka,
        The Secret Agent/Joseph Conrad, Bleak House/Charles Dickens""",
}
POSTS = {
    "Mending a spine": ("repair", "Brush thin paste under the cloth, and leave the book under a weight."),
    "Shelves that last": ("care", "Oak sags less than pine, and no shelf should span more than a metre."),
    "Damp and foxing": ("care", "Brown spots come from damp air, so keep books away from outside walls."),
    "Loose pages": ("repair", "Tip the leaf in with a line of paste no wider than a grain of rice."),
    "Reading aloud": ("reading", "Go slower than feels right, and stop while they still want more of it."),
    "Long novels": ("reading", "Thirty pages a day will see you through most of them within a month."),
}
LOGIN = """<form method="post"><input type="hidden" name="csrf" value="t0ken"><input name="user" value="">
<input type="password" name="password"><button>Log in</button></form><p>The user is ann, the password tea."""
APP = """<div id="app"></div><script>fetch("/api/products/").then(answer => answer.json()).then(data =>
app.innerHTML = data.results.map(book => `<p class="offer">${book.name}</p>`).join(""))</script>"""
WALL = '<title>One moment</title><form action="/check"><input name="code"><button>I am human</button></form>'


@dataclass
class Book:
    id: int
    sku: str
    name: str
    author: str
    genre: str
    price: str
    stock: int


def catalogue() -> list[Book]:
    rows = [
        (genre, *each.strip().split("/")) for genre, shelf in SHELVES.items() for each in shelf.split(",")
    ]
    return [
        Book(n, f"{n:03}", name, author, genre, f"{4 + n * 7 % 11}.{n * 35 % 100 + 4:02}", n * 5 % 9 + 1)
        for n, (genre, name, author) in enumerate(rows, 1)
    ]


def page(site: str, menu: str, title: str, body: str) -> web.Response:
    text = f"""<!doctype html><html lang="en"><title>{escape(title)} | {site}</title>
        <header><nav><a href="/">{site}</a> {menu}</nav></header>
        <main>{body}</main><footer>A site to practise getgo on.</footer>"""
    return web.Response(text=text, content_type="text/html")


def sitemap(request: web.BaseRequest, paths: list[str]) -> web.Response:
    entry = "<url><loc>{}{}</loc><lastmod>2026-03-{:02}</lastmod></url>"
    entries = "".join(entry.format(request.url.origin(), path, day) for day, path in enumerate(paths, 1))
    return web.Response(text=f"<urlset>{entries}</urlset>", content_type="application/xml")


class Shop:
    def __init__(self) -> None:
        self.mode = "normal"

    @property
    def books(self) -> list[Book]:
        books = catalogue()
        if self.mode != "normal":
            books[0] = replace(books[0], price="8.99")
            books[-1] = Book(25, "025", "Carmilla", "Sheridan Le Fanu", "Mystery", "6.50", 3)
        return books

    async def answer(self, request: web.BaseRequest) -> web.Response:
        books, query = self.books, request.query
        match request.path.strip("/").split("/"):
            case ["switch", "normal" | "sale" | "redesign" | "blocked" as mode]:
                self.mode = mode
                return web.Response(text=f"The shop is now in {mode} mode.", content_type="text/html")
            case _ if self.mode == "blocked":
                return web.Response(text=WALL, content_type="text/html")
            case [""]:
                return self.listing(request, "All books", books)
            case ["search"]:
                words = query.get("q", "").lower()
                found = [book for book in books if words in f"{book.name} {book.author}".lower()]
                return self.listing(request, "Search", found)
            case ["genres"]:
                items = "".join(f'<li class="genre"><a href="/genre/{name}">{name}</a>' for name in SHELVES)
                return self.page("Genres", f"<h1>Genres</h1><ul>{items}</ul>")
            case ["genre", name] if name in SHELVES:
                return self.listing(request, name, [book for book in books if book.genre == name])
            case ["p", number] if found := [book for book in books if str(book.id) == number]:
                return self.product(found[0])
            case ["samples", name]:
                return web.Response(text=f"The first page of {name}")
            case ["price"] if found := [book for book in books if book.sku == query.get("sku")]:
                return web.json_response({"price": found[0].price})
            case ["sitemap.xml"]:
                return sitemap(request, [f"/p/{book.id}" for book in books])
            case ["app"]:
                return web.Response(text=APP, content_type="text/html")
            case ["login"]:
                if dict(await request.post()) != {"csrf": "t0ken", "user": "ann", "password": "tea"}:
                    return self.page("Log in", LOGIN)
                return web.Response(status=303, headers={"Location": "/", "Set-Cookie": "session=ann"})
            case ["api", name] | ["graphql" as name]:
                return await self.api(request, name)
        return web.Response(status=404, text="Not found")

    async def api(self, request: web.BaseRequest, name: str) -> web.Response:
        rows, query = [asdict(book) for book in self.books], request.query
        sent: dict[str, Any] = await request.json() if request.body_exists else {}
        match name:
            case "products":
                first = 10 * int(query.get("page", 1)) - 10
                return web.json_response({"results": rows[first : first + 10]})
            case "offset":
                return web.json_response({"results": rows[int(query.get("offset", 0)) :][:50]})
            case "stock":
                return web.json_response({"stock": next(r["stock"] for r in rows if r["sku"] == sent["sku"])})
            case "graphql":
                first = int(sent.get("variables", {}).get("after", 0))
                edges = [{"node": row} for row in rows[first : first + 10]]
                info = {"endCursor": str(first + 10) if first + 10 < len(rows) else None}
                return web.json_response({"data": {"products": {"edges": edges, "pageInfo": info}}})
            case "token" if sent.get("key") == "tea":
                return web.json_response({"token": "ann"})
            case "orders" if "ann" in (request.cookies.get("session"), request.headers.get("X-Token")):
                first = int(query.get("cursor", 0))
                orders = [
                    {
                        "number": f"A{n}",
                        "placed": f"2026-03-0{n}",
                        "customer": {"name": "Ann"},
                        "total": 7 * n,
                    }
                    for n in range(first + 1, first + 3)
                ]
                return web.json_response({"orders": orders, "next": str(first + 2) if first < 4 else None})
        return web.json_response({"error": "log in first"}, status=401)

    def page(self, title: str, body: str) -> web.Response:
        return page("The Bookshop", '<a href="/genres/">Genres</a> <a href="/login">Log in</a>', title, body)

    def listing(self, request: web.BaseRequest, title: str, books: list[Book]) -> web.Response:
        number = int(request.query.get("page", 1))
        last = max(1, -(-len(books) // 8))
        price = "amount" if self.mode == "redesign" else "price"
        cards = "".join(
            f'<li class="product" data-sku="{book.sku}"><a class="name" href="/p/{book.id}">{book.name}</a> '
            f'<span class="author">{book.author}</span> <span class="{price}">£{book.price}</span></li>\n'
            for book in books[8 * number - 8 : 8 * number]
        )
        more = f'<a class="next" href="{escape(str(request.rel_url.update_query(page=number + 1)))}">Next</a>'
        pager = f'<p class="pager">Page {number} of {last} {more if number < last else ""}</p>'
        return self.page(title, f'<h1>{title}</h1><ul class="products">{cards}</ul>{pager}')

    def product(self, book: Book) -> web.Response:
        data = json.dumps({"@type": "Product", "sku": book.sku, "offers": {"price": book.price}})
        return self.page(
            book.name,
            f"""<h1>{book.name}</h1><p class="lead">A novel by <b class="author">{book.author}</b>.</p>
            <p class="price">£{book.price}</p><p class="stock">In stock ({book.stock} available)</p>
            <table><tr><th>Code<td class="sku">{book.sku}<tr><th>Genre<td>{book.genre}
            <tr><th>Weight<td>{200 + 15 * book.id} g</table>
            <a class="sample" href="/samples/{book.sku}.txt">Read a sample</a>
            <div class="review"><b class="stars">{book.id % 3 + 3} stars</b> <time>14/03/2026</time></div>
            <script type="application/ld+json">{data}</script>
            <script>var product = {{sku: '{book.sku}', stock: {book.stock}}};</script>""",
        )


class Blog:
    def __init__(self) -> None:
        self.titles = {f"/2026/03/{title.lower().replace(' ', '-')}/": title for title in POSTS}

    async def answer(self, request: web.BaseRequest) -> web.Response:
        match request.path.strip("/").split("/"):
            case [""] | ["page", _]:
                words = request.query.get("s", "").lower()
                found = [p for p, title in self.titles.items() if words in f"{title}{POSTS[title]}".lower()]
                return self.listing(request, found)
            case ["wp-login.php"]:
                return page("Book Notes", "", "Log in", "The blog has no members.")
            case ["tag", tag]:
                return self.listing(
                    request, [p for p, title in self.titles.items() if POSTS[title][0] == tag]
                )
            case ["sitemap.xml"]:
                return sitemap(request, list(self.titles))
            case ["wp-json", "wp", "v2", "tags"]:
                tags = dict.fromkeys(tag for tag, _ in POSTS.values())
                return self.api(
                    request, [{"name": t, "link": f"{request.url.origin()}/tag/{t}/"} for t in tags]
                )
            case ["wp-json", "wp", "v2", "posts"]:
                posts = [
                    {"id": n, "slug": path.split("/")[3], "date_gmt": f"2026-03-0{n}T09:00:00"}
                    for n, path in enumerate(self.titles, 1)
                ]
                return self.api(request, posts)
            case _ if request.path in self.titles:
                return self.post(self.titles[request.path])
        return web.Response(status=404, text="Not found")

    def api(self, request: web.BaseRequest, rows: list[Any]) -> web.Response:
        number = int(request.query.get("page", 1))
        more = {"Link": f'<{request.url.update_query(page=number + 1)}>; rel="next"'}
        return web.json_response(
            rows[4 * number - 4 : 4 * number], headers=more if rows[4 * number :] else {}
        )

    def listing(self, request: web.BaseRequest, paths: list[str]) -> web.Response:
        number = int(request.path.split("/")[2]) if request.path.startswith("/page/") else 1
        entries = "".join(
            f'<article><h2 class="entry-title"><a href="{path}">{self.titles[path]}</a></h2></article>'
            for path in paths[4 * number - 4 : 4 * number]
        )
        older = escape(str(request.rel_url.with_path(f"/page/{number + 1}/", keep_query=True)))
        more = f'<a class="next" href="{older}">Older posts</a>' if paths[4 * number :] else ""
        return page("Book Notes", "", f"Page {number}", entries + more)

    def post(self, title: str) -> web.Response:
        (tag, text), day = POSTS[title], list(POSTS).index(title) + 1
        dead_link = ' See <a href="/paste.html">our recipe for paste</a>.' if tag == "repair" else ""
        body = f"""<article><h1 class="entry-title">{title}</h1>
            <time class="published" datetime="2026-03-0{day}T09:00:00Z">{day} March 2026</time>
            <div class="entry-content"><p class="lead">{text}{dead_link}</p></div>
            <footer class="tags-links"><a href="/tag/{tag}/">{tag}</a></footer></article>"""
        return page("Book Notes", '<a rel="nofollow" href="/wp-login.php">Log in</a>', title, body)


async def serve() -> None:
    for port, site in {8000: Shop().answer, 8001: Blog().answer}.items():
        await asyncio.get_running_loop().create_server(web.Server(site), "127.0.0.1", port)
    print("The shop is at http://localhost:8000/ and the blog at http://localhost:8001/", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
