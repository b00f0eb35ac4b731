"""Builds the catalogue in real themes, for both nights: python benchmarks/mending/themes.py FOLDER [THEME...]

It installs the generators into FOLDER with uv, npm and `apt-get download`. WordPress needs Debian's
wordpress, php-cli, php-mysql and mariadb-server, and gets a copy and a database of its own.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

from catalogue import PER_PAGE, body, products, token

# By generator: the themes that mending was tuned on, those that were set aside, and those that came last.
THEMES = {
    "pelican": ("simple notmyidea", "reflex bulrush smallweb", ""),
    "hexo": ("landscape next fluid", "butterfly icarus", "nexmoe"),
    "wordpress": ("twentytwentyone", "twentytwentytwo twentytwentythree", ""),
    "sphinx": ("alabaster furo", "classic sphinx_rtd_theme pydata_sphinx_theme sphinx_book_theme", "haiku"),
    "mkdocs": ("mkdocs material", "readthedocs terminal dracula", "cinder"),
}
PYPI = """sphinx furo sphinx-rtd-theme pydata-sphinx-theme sphinx-book-theme mkdocs mkdocs-material
    mkdocs-terminal mkdocs-dracula-theme pelican markdown pelican-theme-reflex bulrush
    pelican-theme-smallweb mkdocs-cinder pelican-webassets cssmin
    pelican-i18n-subsites setuptools<80"""
NPM = """hexo@7 hexo-generator-index hexo-generator-tag hexo-generator-category hexo-renderer-marked
    hexo-renderer-ejs hexo-renderer-pug hexo-renderer-stylus hexo-renderer-inferno"""


def call(*command, cwd=None):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def write(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def pelican(theme, rows, work, out):
    found = {
        "reflex": "from pelican.themes import reflex; THEME = reflex.path()\n"
        "JINJA_ENVIRONMENT = {'extensions': ['jinja2.ext.i18n']}\n"
        "PLUGINS = ['i18n_subsites']; CC_LICENSE = {}",
        "bulrush": "import bulrush; THEME = bulrush.PATH; JINJA_ENVIRONMENT = bulrush.ENVIRONMENT\n"
        "JINJA_FILTERS = bulrush.FILTERS; PLUGINS = ['webassets']",
        "smallweb": "from pelican.themes import smallweb; THEME = smallweb.path()\n"
        "SMALLWEB_HASHES = smallweb.hashes()",
    }
    settings = f"""{found.get(theme, f"THEME = {theme!r}")}
SITENAME = 'Shop'; AUTHOR = 'Shop'; TIMEZONE = 'UTC'; DEFAULT_PAGINATION = {PER_PAGE}; FEED_ALL_ATOM = None
ARTICLE_URL = 'p/{{slug}}/'; ARTICLE_SAVE_AS = 'p/{{slug}}/index.html'
PAGINATION_PATTERNS = [
    (1, '{{url}}', '{{save_as}}'),
    (2, '{{base_name}}/page/{{number}}/', '{{base_name}}/page/{{number}}/index.html')
]"""
    head = "Title: {title}\nDate: {date}\nAuthor: {author}\nCategory: {category}\nSlug: {slug}\n"
    posts = {
        f"content/{row['slug']}.md": f"{head.format(**row)}Tags: {', '.join(row['tags'])}\n\n{body(row)}"
        for row in rows
    }
    write(work / "source", posts | {"pelicanconf.py": settings})
    call(work / "venv/bin/pelican", "content", "-q", "-o", out, cwd=work / "source")


def hexo(theme, rows, work, out):
    home = work / "hexo"
    if not (home / "node_modules").exists():
        write(home, {"package.json": '{"hexo": {"version": "7.3.0"}}'})
        themes = [f"hexo-theme-{each}" for each in " ".join(THEMES["hexo"]).split()]
        call("npm", "install", "--silent", "--ignore-scripts", "--force", *NPM.split(), *themes, cwd=home)
    posts = {}
    for row in rows:
        head = {name: row[name] for name in ("title", "author", "tags")}
        head |= {"date": f"{row['date']} 12:00:00", "updated": "2025-09-01", "categories": [row["category"]]}
        posts[f"_posts/{row['slug']}.md"] = f"---\n{json.dumps(head)}\n---\n{body(row)}\n<!-- more -->\nMore."
    write(home / "source", posts)
    settings = {"title": "Shop", "author": "Shop", "language": "en", "permalink": "p/:title/", "theme": theme}
    settings |= {"url": "http://shop.test", "index_generator": {"per_page": PER_PAGE, "order_by": "-date"}}
    # Style sheets are slow to build, and the benchmark reads none.
    shutil.rmtree(home / f"node_modules/hexo-theme-{theme}/source/css", ignore_errors=True)
    (home / "_config.yml").write_text(json.dumps(settings))
    for command in ("clean", "generate"):
        call(home / "node_modules/.bin/hexo", command, "--silent", cwd=home)
    shutil.move(home / "public", out)


def sphinx(theme, rows, work, out):
    cell = "   * - :doc:`p/{slug}`\n     - {category}\n     - {0}\n"
    index = (
        "Shop\n====\n\n.. list-table::\n   :header-rows: 1\n\n   * - Name\n     - Category\n     - Price\n"
    )
    index += "".join(cell.format(token(row), **row) for row in rows)
    index += "\n.. toctree::\n   :hidden:\n\n" + "".join(f"   p/{row['slug']}\n" for row in rows)
    page = "{title}\n{0}\n\n:Author: {author}\n:Date: {date:%d %B %Y}\n:Category: {category}\n\n{1}"
    pages = {f"p/{row['slug']}.rst": page.format("=" * 70, body(row), **row) for row in rows}
    write(work / "source", pages | {"index.rst": index, "conf.py": f"project='Shop'; html_theme={theme!r}"})
    call(work / "venv/bin/sphinx-build", "-Q", "-b", "dirhtml", work / "source", out)


def mkdocs(theme, rows, work, out):
    item = "- [{title}](p/{slug}.md), *{category}*: {0}\n"
    index = "# Shop\n\n" + "".join(item.format(token(row), **row) for row in rows)
    page = (
        "# {title}\n\n| | |\n|-|-|\n| Category | {category} |\n| By | {author} |\n| Added | {date} |\n\n{0}"
    )
    pages = {f"docs/p/{row['slug']}.md": page.format(body(row), **row) for row in rows}
    settings = {"site_name": "Shop", "theme": theme, "markdown_extensions": [{"toc": {"permalink": True}}]}
    write(work / "source", pages | {"docs/index.md": index, "mkdocs.yml": json.dumps(settings)})
    call(work / "venv/bin/mkdocs", "build", "-q", "-d", out, cwd=work / "source")


_WP_CONFIG = """<?php
define('DB_NAME', 'shop'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:%s');
define('WP_HOME', '%s'); define('WP_SITEURL', WP_HOME); $table_prefix = 'wp_';
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
if (!defined('ABSPATH')) define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';"""
_WP_FILL = """<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require 'wp-load.php'; require 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error('offline'));
wp_install('Shop', 'admin', 'admin@shop.test', true, '', 'unused'); wp_delete_post(1, true);
update_option('posts_per_page', $argv[2]); $wp_rewrite->set_permalink_structure('/p/%postname%/');
switch_theme($argv[1]); flush_rewrite_rules(false);
foreach (json_decode($argv[3]) as $row) {
    $user = username_exists($row->author) ?: wp_create_user($row->author, 'unused');
    wp_insert_post(['post_title' => $row->title, 'post_name' => $row->slug, 'post_author' => $user,
        'post_date' => "$row->date 12:00:00", 'post_category' => [wp_create_category($row->category)],
        'tags_input' => $row->tags, 'post_content' => $row->body, 'post_status' => 'publish']);
}"""


@contextmanager
def serving(command, family, address):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket(family) as probe:
                    if not probe.connect_ex(address):
                        break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def wordpress(theme, rows, work, out):
    home, data, plug = work / "wordpress", work / "mariadb", str(work / "mariadb.sock")
    if not home.exists():
        shutil.copytree("/usr/share/wordpress", home, ignore=shutil.ignore_patterns("wp-config.php", ".ht*"))
        call(
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={data}",
            "--auth-root-authentication-method=normal",
        )
    if not (home / "wp-content/themes" / theme).exists():
        call("apt-get", "download", "-qq", f"wordpress-theme-{theme}", cwd=work)
        call("dpkg", "-x", next(work.glob(f"wordpress-theme-{theme}_*.deb")), work / "deb")
        shutil.move(work / "deb/usr/share/wordpress/wp-content/themes" / theme, home / "wp-content/themes")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    origin = "http://{}:{}".format(*address)
    (home / "wp-config.php").write_text(_WP_CONFIG % (plug, origin))
    (home / "fill.php").write_text(_WP_FILL)
    database = ["mariadbd", "--no-defaults", f"--datadir={data}", f"--socket={plug}", "--skip-networking"]
    with ExitStack() as servers:
        servers.enter_context(serving([*database, f"--user={os.getuid()}"], socket.AF_UNIX, plug))
        call(
            "mariadb", "--no-defaults", "-S", plug, "-e", "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop"
        )
        posts = json.dumps([row | {"body": body(row)} for row in rows], default=str)
        call("php", "fill.php", theme, PER_PAGE, posts, cwd=home)
        php = ["php", "-d", "opcache.enable_cli=1", "-S", origin.removeprefix("http://"), "-t", home]
        servers.enter_context(serving(php, socket.AF_INET, address))
        paths = ["", *(f"page/{number}/" for number in range(2, (len(rows) - 1) // PER_PAGE + 2))]
        paths += [f"p/{row['slug']}/" for row in rows]
        pages = {f"{path}index.html": urlopen(f"{origin}/{path}").read().decode() for path in paths}
    write(out, {name: page.replace(origin, "http://shop.test") for name, page in pages.items()})


def build(work, only):
    if not (work / "venv").exists():
        call("uv", "venv", "-q", work / "venv")
    call("uv", "pip", "install", "-q", "-p", work / "venv", *PYPI.split())
    for generator in (pelican, hexo, wordpress, sphinx, mkdocs):
        for theme in " ".join(THEMES[generator.__name__]).split():
            for night in (1, 2):
                out = work / "sites" / theme / str(night)
                if theme in only or not (only or (out / "index.html").exists()):
                    shutil.rmtree(out, ignore_errors=True)
                    out.parent.mkdir(parents=True, exist_ok=True)
                    try:
                        generator(theme, products(night), work, out)
                    except (subprocess.CalledProcessError, OSError) as error:
                        print(f"{theme} was not built: {str(error)[-200:]}", flush=True)
                        break


if __name__ == "__main__":
    build(Path(sys.argv[1]).resolve(), sys.argv[2:])
