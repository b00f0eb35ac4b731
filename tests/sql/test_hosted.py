"""PostgreSQL as providers and administrators set it up."""

import asyncio
import shutil
import ssl
import subprocess
import sys
import traceback
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from urllib.parse import quote

import asyncpg
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from servers import PostgresServer, free_port

from getgo import HTMLTask, ItemError, RunFailed, Settings, StorageError, UsageError, arun
from getgo.backends.postgres import Postgres, connector
from getgo.backends.postgres.address import parse_address
from getgo.installed import scheme_of, without_secrets

PASSWORD = "hunter" + "2"


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """A server with TLS, where `app` needs a SCRAM password. Its `ca` names the authority's file."""
    authority = trustme.CA()
    with PostgresServer() as server:
        data = Path(server.folder, "data")
        issued = authority.issue_cert("127.0.0.1")
        for name, blob in ("server.crt", issued.cert_chain_pems[0]), ("server.key", issued.private_key_pem):
            blob.write_to_path(data / name)
            (data / name).chmod(0o600)
            shutil.chown(data / name, data.owner())
        (data / "postgresql.auto.conf").write_text("ssl = on\npassword_encryption = 'scram-sha-256'")
        (data / "pg_hba.conf").write_text(
            "hostssl all app 127.0.0.1/32 scram-sha-256\nhost all postgres 127.0.0.1/32 trust"
        )
        server.crash()
        server.start()
        admin = f"postgresql://postgres@127.0.0.1:{server.port}/postgres"
        asyncio.run(execute(admin, f"CREATE USER app PASSWORD '{PASSWORD} +#?'"))
        server.ca = tmp_path_factory.mktemp("tls") / "ca.pem"
        authority.cert_pem.write_to_path(server.ca)
        server.url = f"postgresql://app:{PASSWORD}%20+#?@127.0.0.1:{server.port}/postgres"
        yield server


async def execute(dsn, statements):
    connection = await asyncpg.connect(dsn)
    await connection.execute(statements)
    await connection.close()


async def ask(dsn, expression="current_user"):
    async with Postgres(dsn) as backend:
        return (await backend.transact(lambda db: db.fetch(f"SELECT {expression}", [()])))[0][0]


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=verify-ca&sslrootcert={ca}&channel_binding=require",
        "sslmode=verify-full&sslrootcert={ca}&channel_binding=require",
        "sslrootcert=system",
        "connect_timeout=0&channel_binding=prefer&gssencmode=disable&sslsni=1&client_encoding=LATIN1",
        "keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000",
        "pgbouncer=true&connection_limit=1&supa=base-pooler.x&ssl=true&sslmode=",
        "host=127.0.0.1,127.0.0.1&port={closed},{port}&target_session_attrs=read-write",
        "host=db.test&hostaddr=127.0.0.1",
    ],
)
async def test_what_providers_put_in_a_url_connects(hosted, query, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(hosted.ca))
    query = query.format(ca=hosted.ca, port=hosted.port, closed=free_port())
    assert await ask(f"{hosted.url}?{query}") == "app"


async def test_keywords_other_clients_urls_and_the_environment_connect(hosted, monkeypatch):
    pairs = f"host = 127.0.0.1 port={hosted.port} dbname=postgres user=app"
    assert (
        await ask(
            f"{pairs} password='{PASSWORD} +#?' options='-c work_mem=7MB'", "current_setting('work_mem')"
        )
        == "7MB"
    )
    assert await ask(f"jdbc:{hosted.url}?currentSchema=shop", "current_setting('search_path')") == "shop"
    assert await ask(hosted.url.replace("postgresql", "postgresql+asyncpg") + "\n") == "app"
    monkeypatch.setenv("PGPASSWORD", f"{PASSWORD} +#?")
    assert await ask(f"{pairs} channel_binding=require") == "app"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sslrootcert=system", "certificate verify failed"),
        ("sslrootcert=system&sslmode=require", "needs sslmode=verify-full"),
        ("sslmode=verify-full&sslrootcert=/no/such.pem", "sslrootcert: cannot read /no/such.pem"),
        ("sslmode=verify-full", "root certificate file"),
        ("sslmode=requier", "must be one of"),
        ("channel_binding=require&user=postgres", "asks for a SCRAM password"),
        ("channel_binding=require&password=wrong", "password authentication failed"),
        ("require_auth=scram-sha-256", "cannot do what require_auth asks for"),
        ("connect_timeout=soon", "whole number"),
        ("colour=red", "colour"),
    ],
)
async def test_a_demand_that_is_not_met_is_refused_without_the_password(hosted, query, message):
    with pytest.raises((StorageError, UsageError), match=message) as caught:
        await ask(f"{hosted.url}?{query}")
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("passed_on", [0, 1])
async def test_channel_binding_refuses_a_relay_with_a_certificate_of_its_own(hosted, passed_on):
    """Whether it opens every connection, or lets the first go through unopened."""
    inner, outer = ssl.create_default_context(cafile=hosted.ca), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(outer)
    seen = []

    async def copy(reader, writer):
        while data := await reader.read(4096):
            writer.write(data)
        writer.close()

    async def relay(reader, writer):
        up_reader, up_writer = await asyncio.open_connection("127.0.0.1", hosted.port)
        seen.append(writer)
        try:
            if len(seen) > passed_on:
                up_writer.write(await reader.readexactly(8))
                writer.write(await up_reader.readexactly(1))
                await writer.start_tls(outer)
                await up_writer.start_tls(inner, server_hostname="127.0.0.1")
            await asyncio.gather(copy(reader, up_writer), copy(up_reader, writer))
        except OSError:
            up_writer.close()

    server = await asyncio.start_server(relay, "127.0.0.1")
    url = f"{hosted.url}?sslmode=require&port={server.sockets[0].getsockname()[1]}"
    with pytest.raises(StorageError, match=["channel binding", "certificate verify failed"][passed_on]):
        await ask(f"{url}&channel_binding=require")
    assert await ask(url) == "app"
    server.close()


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_is_read_from_both_forms_and_not_shown(password):
    password = f"{PASSWORD}{password}"
    escaped = password.replace("\\", "\\\\").replace("'", "\\'")
    encoded = quote(password, safe="")
    for text in (
        f"password='{escaped}' host=db.test",
        f"postgres://me:{encoded}@db.test",
        f"postgres://db.test?password={encoded}",
    ):
        assert scheme_of(text).startswith("postgres")
        assert parse_address(text).parameters["password"] == password
        assert PASSWORD not in repr(parse_address(text)) + without_secrets(text)


@pytest.mark.parametrize(
    "path", ["host=a.test/items.csv", "date=2026-03-04/a b=c.db", "dbname=x.db", "C://a.db"]
)
def test_a_path_with_an_equals_sign_is_a_path(path):
    assert scheme_of(path) is None


@pytest.mark.parametrize(
    ("flag", "location"),
    [
        ("-o", "host=127.0.0.1 port={port} password={password}.csv"),
        ("--state", "host=127.0.0.1 port={port} password=my {password}"),
        ("-o", "Host=127.0.0.1;Port={port};Password={password};"),
        ("--state", "host=127.0.0.1;password={password}"),
        ("-o", "DATABASE_URL=postgresql://me:{password}@127.0.0.1:{port}/"),
        ("--state", "'redis://me:{password}@127.0.0.1:{port}/0'"),
    ],
)
def test_the_command_makes_no_file_of_a_connection_string(site, tmp_path, flag, location):
    (tmp_path / "r.toml").write_text(f'start = "{site.url()}"\n[[page]]\nfields = {{ name = "h1" }}')
    location = location.format(port=free_port(), password=PASSWORD)
    command = [sys.executable, "-m", "getgo", "run", "r.toml", flag, location]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode
    assert "PostgreSQL" in ran.stderr or "Redis" in ran.stderr
    assert PASSWORD not in ran.stdout + ran.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["r.toml"]


async def test_an_old_server_is_refused_at_the_start(pg, monkeypatch):
    monkeypatch.setattr(connector, "OLDEST", 99)
    with pytest.raises(UsageError, match=r"is version \d+, and getgo needs 99 or later"):
        await pg.backend.start_run(Settings())


def item_class(table, *fields):
    return make_dataclass("Book", fields, namespace={"__table__": table})


@dataclass
class Titles(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store(item_class("book", "id")(root.text("h1")))


async def test_a_publication_of_all_tables_stops_nothing(dsn, site):
    site.page("/", "<h1>A</h1>")
    await execute(dsn, "CREATE PUBLICATION everything FOR ALL TABLES")
    await arun(Titles(site.url()), dsn, state=dsn, track=True)
    await execute(dsn, "ALTER TABLE getgo_heads REPLICA IDENTITY DEFAULT")  # As earlier releases left it.
    assert (await arun(Titles(site.url()), dsn, state=dsn, track=True)).items == 1
    async with Postgres(dsn) as backend:
        for price in (1, 2):
            tx = backend.begin()
            tx.store(item_class("long", "id", "price")("x" * 3000, price))
            await tx.commit()
    assert await ask(dsn, "array_agg(price) FROM long") == [2]


async def test_a_table_is_in_the_schema_that_its_name_gives(pg):
    await pg.query(
        "CREATE SCHEMA shop",
        "CREATE TABLE shop.writer (id int PRIMARY KEY)",
        "CREATE TABLE shop.book (id int PRIMARY KEY, writer int REFERENCES shop.writer)",
        "CREATE TABLE book (id int)",
        'CREATE TABLE "shop.older" (id int)',
    )
    book = item_class("shop.book", "id", "writer", "price")
    others = [item_class(name, "id")(1) for name in ("shop.writer", "shop.older", "New.Thing", "a.b.c")]
    await pg.store(book(1, 1, 5), *others)
    await pg.store(book(1, 1, 5.5))
    assert await pg.query("SELECT * FROM shop.book") == [(1, 1, 5.5)]
    assert await pg.query('SELECT * FROM "shop.older", "New"."Thing", "a.b.c"') == [(1, 1, 1)]
    assert await pg.query("SELECT * FROM book") == []
    await pg.query('DROP SCHEMA shop, "New" CASCADE')


@pytest.fixture
async def guest(dsn):
    """The URL of a role that may write the table `book`, and make nothing."""
    name = "guest_" + dsn.rpartition("/")[2]
    await execute(
        dsn,
        f"""CREATE USER {name}; REVOKE CREATE ON SCHEMA public FROM public;
        CREATE TABLE book (id text PRIMARY KEY); GRANT ALL ON book TO {name}""",
    )
    return dsn.replace("postgres@", f"{name}@")


def trigger(body, kind="TRIGGER guard BEFORE INSERT ON book"):
    return f"""CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN IF new.id = 'bad' THEN {body}; END IF; RETURN new; END $$;
        CREATE {kind} FOR EACH ROW EXECUTE FUNCTION guard()"""


@pytest.mark.parametrize(
    "guard",
    [
        "ALTER TABLE book ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON book USING (id <> 'bad')",
        trigger("RAISE insufficient_privilege"),
        trigger("ASSERT false"),
        trigger("RAISE SQLSTATE 'ZZ001'", "CONSTRAINT TRIGGER guard AFTER INSERT ON book INITIALLY DEFERRED"),
    ],
    ids=["policy", "trigger", "assertion", "deferred"],
)
async def test_a_row_that_a_policy_or_trigger_refuses_fails_alone(dsn, guest, guard):
    await execute(dsn, guard)
    async with Postgres(guest) as backend:
        bad, good = backend.begin(), backend.begin()
        bad.store(item_class("book", "id")("bad"))
        good.store(item_class("book", "id")("good"))
        with pytest.raises(ItemError, match="refused"):
            await bad.commit()
        await good.commit()
    assert await ask(dsn, "array_agg(id) FROM book") == ["good"]


async def test_a_lock_that_outlasts_the_statement_timeout_is_waited_for(pg):
    await pg.store({"n": 1})
    holder = await asyncpg.connect(pg.location)
    await holder.execute("BEGIN; LOCK items")
    tries = []

    async def let_go_at_the_fourth_try(connection):
        tries.append(1)
        if len(tries) == 4:
            await holder.close()

    async with Postgres(f"{pg.location}?options=-c%20statement_timeout%3D100") as backend:
        tx = backend.begin()
        tx.before_commit(let_go_at_the_fourth_try)
        tx.store({"n": 2})
        await tx.commit()
    assert await pg.query("SELECT sum(n) FROM items") == [(3,)]


async def test_a_role_that_may_make_nothing_is_told_two_ways_round_that_work(dsn, guest, site):
    site.page("/", "<h1>A</h1>")
    with pytest.raises(RunFailed, match=r"getgo_\*.*CREATE SCHEMA AUTHORIZATION.*--state memory"):
        await arun(Titles(site.url()), guest, state=guest)
    assert (await arun(Titles(site.url()), guest, state="memory")).items == 1
    await execute(dsn, f"CREATE SCHEMA AUTHORIZATION {await ask(guest)}; DELETE FROM book")
    await arun(Titles(site.url()), guest, state=guest)
    assert await ask(dsn, "array_agg(id) FROM public.book") == ["A"]
