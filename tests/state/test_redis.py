import pytest
import redis
from servers import RedisServer, free_port

from getgo.errors import StorageError, UsageError
from getgo.protocols import Outcome
from getgo.report import LISTED, Failure
from getgo.testing.frontier_contract import ticket


async def test_a_server_that_may_evict_is_refused(state_at):
    with RedisServer("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru") as server:
        with pytest.raises(UsageError, match=r"may evict.*allkeys-lru.*noeviction"):
            await state_at("redis", server.url).open()
        with redis.Redis.from_url(server.url) as client:
            assert client.keys() == []


async def test_a_server_that_does_not_persist_is_reported(state_at, redis_url, caplog):
    with RedisServer("--appendonly", "no") as server:
        frontier = await state_at("redis", server.url).open()
        await frontier.close(False)
    assert "does not persist" in frontier.warnings[0]
    assert "does not persist" in caplog.text
    assert not (await state_at("redis", redis_url).open()).warnings


async def test_a_lost_state_does_not_pass_for_a_finished_crawl(state_at, redis_server, redis_url):
    frontier = await state_at("redis", redis_url).open()
    await frontier.add([ticket(1)])
    redis_server.emptied()
    with pytest.raises(StorageError, match="is gone"):
        await frontier.drained()


async def test_a_wrong_address_is_named_without_its_password(state_at):
    port = free_port()
    with pytest.raises(StorageError, match=f"redis://127.0.0.1:{port}/0") as caught:
        await state_at("redis", f"redis://me:secret@127.0.0.1:{port}/0?password=secret").open()
    assert "secret" not in str(caught.value)


async def test_a_user_without_the_dangerous_commands_needs_none_from_after_redis_6_0(state_at):
    with RedisServer() as server, redis.Redis.from_url(server.url, protocol=2) as admin:
        admin.execute_command("ACL", "SETUSER", "app", "on", ">secret", "~getgo:*", "+@all", "-@dangerous")
        # Redis 6.0 cannot list them, and has none.
        known = admin.execute_command("COMMAND DOCS") if admin.info()["redis_version"] >= "7" else []
        for name, about in zip(known[::2], known[1::2], strict=True):
            if about[about.index(b"since") + 1] >= b"6.2":
                admin.execute_command("ACL", "SETUSER", "app", b"-" + name)
        frontier = await state_at("redis", server.url.replace("//", "//app:secret@")).open()
        await frontier.add([*map(ticket, range(300))])
        while tickets := await frontier.claim({}):
            await frontier.commit(
                [Outcome(each, failure=Failure(each.url, "x", "y")) for each in tickets], None
            )
        totals = await frontier.totals()
        await frontier.close(True)
    assert (totals.failed, len({each.url for each in totals.failures})) == (300, min(300, LISTED))
    assert "Add +info" in frontier.warnings[0]


async def test_an_old_server_is_refused_at_the_start(state_at, redis_url, monkeypatch):
    monkeypatch.setattr("getgo.backends.state.redis.OLDEST", 99)
    with pytest.raises(UsageError, match=r"is Redis \d.*needs 99\.0 or later"):
        await state_at("redis", redis_url).open()


@pytest.mark.parametrize("option", ["colour=red", "socket_timeout=soon"])
async def test_a_wrong_option_in_the_url_is_refused(state_at, redis_url, option):
    with pytest.raises(UsageError, match="unknown option"):
        await state_at("redis", f"{redis_url}?{option}").open()
