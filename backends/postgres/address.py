"""A connection string, read as libpq reads it: a URL, or `keyword=value` pairs.

In one that is not well formed, any part may be a piece of the password, so no error here quotes it.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from getgo.errors import UsageError, nearest

_URL = re.compile(
    r"(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@/]*))?@)?"
    r"(?P<hosts>[^@/?]*)(?:/(?P<dbname>[^@?]*))?(?:\?(?P<query>.*))?",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]*))(?::(\d*))?")
_PAIR = re.compile(r"\s*(\w+)\s*=\s*(?:'((?:\\.|[^\\'])*)'|(?!')((?:\\.|[^\s\\])*))\s*")
_FORMS = (
    "cannot use that PostgreSQL URL. Write postgresql://host:port/database, with any user:password@ before "
    "the host, and percent-encode any of @ / ? # in the password. Or write host=... dbname=... as for psql, "
    "with single quotes around a value that has spaces."
)

_FOR_THE_DRIVER = """user password passfile dbname database service options application_name
    target_session_attrs sslmode sslnegotiation sslcert sslkey sslpassword sslrootcert sslcrl
    ssl_min_protocol_version ssl_max_protocol_version krbsrvname gsslib""".split()  # noqa: SIM905
_OURS = ["host", "hostaddr", "port", "connect_timeout", "channel_binding", "fallback_application_name"]
# These tune libpq or another client, and change nothing that is stored. A lost connection is replaced anyway.
_IGNORED = """keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout client_encoding
    sslcompression sslsni load_balance_hosts gssdelegation min_protocol_version max_protocol_version
    pgbouncer connection_limit pool_timeout supa workaround""".split()  # noqa: SIM905
_HARMLESS = {
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "replication": ("0", "false", "no", "off"),
    **dict.fromkeys(("require_auth", "requirepeer", "sslcrldir"), ()),
}
"""Demands that the driver cannot meet, and the values that demand nothing."""
_SYNONYMS = {("ssl", "true"): "require", ("requiressl", "1"): "require", ("requiressl", "0"): "prefer"}
_KEYWORDS = [*_FOR_THE_DRIVER, *_OURS, *_IGNORED, *_HARMLESS, "requiressl"]
_PREFIXED = "host port user password options connect_timeout sslmode sslrootcert sslcert sslkey"
_VARIABLES = {name: f"PG{name.upper()}" for name in _PREFIXED.split()} | {
    "dbname": "PGDATABASE",
    "application_name": "PGAPPNAME",
    "channel_binding": "PGCHANNELBINDING",
}
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class ServerAddress:
    label: str
    """Hosts and database, without secrets."""
    hosts: list[tuple[str | None, int | None]]
    """To try in turn. None leaves the choice to the driver."""
    timeout: int | None
    binds_channel: bool
    parameters: dict[str, str]
    """For the driver, which sends those that it does not know to the server, as settings."""

    def __repr__(self) -> str:
        return f"<{self.label}>"


def parse_address(text: str) -> ServerAddress:
    """Raises `UsageError` for a string that is not well formed, or that demands what cannot be done."""
    url = _URL.fullmatch(text := text.strip())
    given = {name: value for name, value in (_of_url(url) if url else _of_pairs(text)).items() if value}
    if any(re.search("password *=", value, re.I) for name, value in given.items() if "password" not in name):
        raise UsageError(_FORMS)
    for (name, value), mode in _SYNONYMS.items():
        if given.get(name) == value:
            given.setdefault("sslmode", mode)
            del given[name]
    for name in ("schema", "currentSchema"):  # As Prisma and JDBC write it.
        if name in given:
            given["search_path"] = given.pop(name)
    if "service" not in given:  # Its file comes before the environment, and the driver reads both.
        given = {name: os.environ[each] for name, each in _VARIABLES.items() if os.environ.get(each)} | given
    if fallback := given.get("fallback_application_name"):
        given.setdefault("application_name", fallback)
    for name, harmless in _HARMLESS.items():
        if name in given and given[name] not in harmless:
            raise UsageError(f"getgo's PostgreSQL driver cannot do what {name} asks for. Leave it out.")
    if (binding := given.get("channel_binding", "prefer")) not in ("disable", "prefer", "require"):
        raise UsageError("channel_binding is one of disable, prefer and require")
    if not re.fullmatch(r"-?\d{1,9}", timeout := given.get("connect_timeout", str(_CONNECT_SECONDS))):
        raise UsageError("connect_timeout is a whole number of seconds")

    hosts = _hosts(given.get("hostaddr") or given.get("host", ""), given.get("port", ""))
    places = ",".join(f"{host or ''}{f':{port}' if port else ''}" for host, port in hosts)
    return ServerAddress(
        label=places + (f"/{given['dbname']}" if "dbname" in given else ""),
        hosts=hosts,
        timeout=int(timeout) if int(timeout) > 0 else None,
        binds_channel=binding == "require",
        parameters={name: given[name] for name in given if name not in (*_OURS, *_IGNORED, *_HARMLESS)},
    )


def _of_url(url: re.Match[str]) -> dict[str, str]:
    hosts = [_HOST.fullmatch(each) for each in url["hosts"].split(",")]
    pairs = [each.partition("=") for each in (url["query"] or "").split("&") if each]
    if not all(hosts) or not all(equals and re.fullmatch(r"[\w.]+", name) for name, equals, _ in pairs):
        raise UsageError(_FORMS)
    given = {name: url[name] or "" for name in ("user", "password", "dbname")}
    given["host"] = ",".join(each[1] or each[2] for each in hosts if each)
    given["port"] = ",".join(each[3] or "" for each in hosts if each)
    # A plus is itself, as in libpq, except between options, where urlencode puts it for a space.
    given |= {name: value.replace("+", " ") if name == "options" else value for name, _, value in pairs}
    return {name: unquote(value) for name, value in given.items()}


def _of_pairs(text: str) -> dict[str, str]:
    given, at = dict[str, str](), 0
    while at < len(text):
        if not (pair := _PAIR.match(text, at)) or ("://" in (pair[3] or "") and "password" not in pair[1]):
            raise UsageError(_FORMS)
        if pair[1] not in _KEYWORDS:
            raise UsageError(_FORMS + nearest(pair[1], _KEYWORDS))
        given[pair[1]], at = re.sub(r"\\(.)", r"\1", pair[2] or pair[3] or ""), pair.end()
    return given


def _hosts(names: str, numbers: str) -> list[tuple[str | None, int | None]]:
    hosts, ports = names.split(","), numbers.split(",")
    if len(ports) not in (1, len(hosts)) or not all(re.fullmatch(r"\d{0,5}", each) for each in ports):
        raise UsageError(_FORMS)
    return [
        (host or None, int(port) if port else None)
        for host, port in zip(hosts, ports * len(hosts), strict=False)
    ]
