"""Debian's HTML manuals, served by nginx on loopback under any number of path prefixes."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

# The folder, and how many copies make a run last seconds. Nothing was tuned on SQLite's.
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
    server {{ listen 127.0.0.1:{port}; {locations} }}
}}
"""


@contextmanager
def serving(folder: Path):
    """Yields each manual's name with the index URLs of its copies."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    copies = {name: [f"/{name.lower()}{n}/" for n in range(count)] for name, (_, count) in MANUALS.items()}
    locations = [
        f"location {path} {{ alias {MANUALS[name][0]}/; }}" for name in copies for path in copies[name]
    ]
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, locations=" ".join(locations)))
    with subprocess.Popen(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "/dev/null"]) as nginx:
        try:
            time.sleep(0.5)
            yield {
                name: [f"http://127.0.0.1:{port}{path}index.html" for path in copies[name]] for name in copies
            }
        finally:
            nginx.terminate()
