import pytest
import redis
from servers import RedisServer, free_port

from getgo.errors import StorageError, UsageError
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
