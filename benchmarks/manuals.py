"""Debian's HTML manuals, served by nginx on loopback under any number of path prefixes."""

import gzip
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import trustme

# The folder, and how many copies make a run last seconds.
MANUALS = {
    "PostgreSQL": ("/usr/share/doc/postgresql-doc-15/html", 16),
    "Python": ("/usr/share/doc/python3.11/html", 10),
    "SQLite": ("/usr/share/doc/sqlite3", 10),
}
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log /dev/null; events {{ worker_connections 4096; }}
http {{
    access_log off; sendfile on; keepalive_requests 1000000; types {{ text/html html; }}
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}{tls}; {locations} }}
}}
"""


@contextmanager
def serving(folder: Path, secure: bool = False):
    """Yields each manual's name with the index URLs of its copies.

    With `secure` they come gzipped over TLS, and trusted.pem in `folder` holds what to trust.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    copies = {name: [f"/{name.lower()}{n}/" for n in range(count)] for name, (_, count) in MANUALS.items()}
    roots = {name: zipped(root, folder / name) if secure else root for name, (root, _) in MANUALS.items()}
    locations = [f"location {path} {{ alias {roots[name]}/; }}" for name in copies for path in copies[name]]
    tls = f" ssl; gzip_static always; {certified(folder)}" if secure else ""
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, tls=tls, locations=" ".join(locations)))
    origin = f"{'https' if secure else 'http'}://127.0.0.1:{port}"
    with subprocess.Popen(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "/dev/null"]) as nginx:
        try:
            time.sleep(0.5)
            yield {name: [f"{origin}{path}index.html" for path in copies[name]] for name in copies}
        finally:
            nginx.terminate()


def zipped(root: str, copy: Path) -> Path:
    """Compressed beforehand, so that nginx takes no core from the crawlers."""
    for page in Path(root).rglob("*.html"):
        target = copy / f"{page.relative_to(root)}.gz"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.compress(page.read_bytes(), 6))
    return copy


def certified(folder: Path) -> str:
    """nginx's directives for a new certificate. The system's are trusted too, as loading them takes time."""
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    system = ssl.get_default_verify_paths().cafile
    (folder / "trusted.pem").write_bytes(
        authority.cert_pem.bytes() + (Path(system).read_bytes() if system else b"")
    )
    return "ssl_protocols TLSv1.3; ssl_certificate site.pem; ssl_certificate_key site.pem"
