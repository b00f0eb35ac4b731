"""The Redis store's one script. ARGV is the operation, the worker, then its own arguments."""

from getgo.backends.state.records import DEEP, DONE, FAILED, LEASED, READY, SUSPECT, SUSPECTED

KEYS = ("tasks", "ready", "heads", "leased", "suspects", "failed", "written", "notes", "workers", "counts")
"""What one crawl keeps.

tasks: a hash from key to state, strikes, depth, place, host and body; once done, to state and any claimant.
ready: a sorted set of host, NUL, place and key. heads: one of place and host, for each host's first task.
written: each worker's last batch, so that one sent again after a lost reply is known.
"""

SCRIPT = f"""
local {", ".join(KEYS)} = unpack(KEYS)
local DONE, READY, LEASED, SUSPECT, DEEP, FAILED = {DONE}, {READY}, {LEASED}, {SUSPECT}, {DEEP}, {FAILED}
local call, worker = redis.call, ARGV[2]
local cursor, touched, ops = 2, {{}}, {{}}

local function take() cursor = cursor + 1; return ARGV[cursor] end
local function times(action) for _ = 1, tonumber(take()) do action(take(), take()) end end
local function host_of(task) return (struct.unpack('>Hc0', task, 23)) end
local function state_of(task) return task and task:byte(1) end
local function count(name, amount) call('HINCRBY', counts, name, amount) end

local function lane(host, limit)
  return call('ZRANGEBYLEX', ready, '[' .. host .. '\\0', '(' .. host .. '\\1', 'LIMIT', 0, limit)
end

local function change_head(host, ...)
  local first = lane(host, 1)[1]
  if first then
    local command = {{...}}
    table.insert(command, first:sub(#host + 2, #host + 17) .. host)
    call(unpack(command))
  end
end

-- A host's head is taken out before its queue first changes, and put back when the script ends.
local function queued(key, task)
  local host = host_of(task)
  if not touched[host] then touched[host] = true; change_head(host, 'ZREM', heads) end
  return host .. '\\0' .. task:sub(7, 22) .. key
end

local function unlist(key, task)
  local state = state_of(task)
  if state == READY then call('ZREM', ready, queued(key, task))
  elseif state == LEASED then call('HDEL', leased, key)
  elseif state == SUSPECT then call('ZREM', suspects, key)
  elseif state == FAILED then call('HDEL', failed, key) end
end

local function put(key, task, state, strikes)
  strikes = strikes or task:byte(2)
  call('HSET', tasks, key, string.char(state, strikes) .. task:sub(3))
  if state == READY then call('ZADD', ready, 0, queued(key, task))
  elseif state == LEASED then call('HSET', leased, key, worker)
  elseif state == SUSPECT then call('ZADD', suspects, strikes, key) end
end

local function lease(key, claimed)
  local task = call('HGET', tasks, key)
  unlist(key, task)
  put(key, task, LEASED)
  table.insert(claimed, key .. task)
end

local function lost_among(is_kept)
  local lost = {{}}
  times(function(key) if not is_kept(key) then table.insert(lost, key) end end)
  return lost
end

local function is_mine(key) return call('HGET', leased, key) == worker end

local function is_pending(key)
  local state = state_of(call('HGET', tasks, key))
  return state and state ~= DONE and state ~= FAILED
end

function ops.lost() return lost_among(is_mine) end

function ops.write()
  local batch, fenced, added, closed = take(), take() == '1', 0, 0
  if call('HGET', written, worker) ~= batch then
    local ended = cursor
    local lost = lost_among(fenced and is_mine or is_pending)
    if #lost > 0 then return lost end
    cursor = ended
    times(function(key, failure)
      local task = call('HGET', tasks, key)
      closed = closed + 1
      unlist(key, task)
      if failure == '' then return call('HSET', tasks, key, string.char(DONE)) end
      put(key, task, FAILED)
      call('HSET', failed, key, failure)
    end)
    times(function(key, task)
      if call('HEXISTS', tasks, key) == 0 then added = added + 1; put(key, task, READY) end
    end)
    times(count)
    count('pending', added - closed)
    call('HSET', written, worker, batch)
  end
  return tonumber(call('HGET', counts, 'pending'))
end

function ops.claim()
  local total, room, rooms, named, claimed = tonumber(take()), tonumber(take()), {{}}, 0, {{}}
  times(function(host, its) rooms[host] = tonumber(its); named = named + 1 end)
  for _, head in ipairs(call('ZRANGE', heads, 0, total + named)) do
    local host = head:sub(17)
    local limit = math.min(rooms[host] or room, total - #claimed)
    for _, member in ipairs(limit > 0 and lane(host, limit) or {{}}) do
      lease(member:sub(#host + 18), claimed)
    end
  end
  return claimed
end

function ops.claim_suspects()
  local claimed = {{}}
  for _, key in ipairs(call('ZRANGEBYSCORE', suspects, 0, take(), 'LIMIT', 0, take())) do
    lease(key, claimed)
  end
  return claimed
end

function ops.claim_keys()
  local won = {{}}
  times(function(key, by)
    local alias = string.char(DONE) .. by
    call('HSETNX', tasks, key, alias)
    table.insert(won, call('HGET', tasks, key) == alias and 1 or 0)
  end)
  return won
end

-- One step of a scan, so that a long queue does not stall the server. Returns the next cursor.
function ops.requeue()
  local which = take()
  local page = call('HSCAN', ({{failed = failed, deep = tasks}})[which] or leased, take(), 'COUNT', 2000)
  for at = 1, #page[2], 2 do
    local key, value = page[2][at], page[2][at + 1]
    local task = call('HGET', tasks, key)
    local was, strikes = state_of(task), nil
    if which == 'deep' then strikes = was == DEEP and task:byte(2)
    elseif which == 'failed' then strikes = was == FAILED and 0
    elseif was ~= LEASED then strikes = nil
    elseif which == 'mine' then strikes = value == worker and task:byte(2)
    else strikes = call('HEXISTS', workers, value) == 0 and task:byte(2) + 1 end
    local state = strikes and (strikes >= {SUSPECTED} and SUSPECT or READY)
    if state and state ~= was then
      unlist(key, task)
      put(key, task, state, strikes)
      if was == FAILED then count('failed', -1); count('pending', 1) end
    end
  end
  return page[1]
end

-- A note that has its new value already was set by this same call, before its reply was lost.
function ops.swap()
  local set = {{}}
  times(function(name, old)
    local new, found = take(), call('HGET', notes, name) or ''
    if found ~= old and found ~= new then return end
    if new == '' then call('HDEL', notes, name) else call('HSET', notes, name, new) end
    table.insert(set, name)
  end)
  return set
end

local function now() local time = call('TIME'); return time[1] + time[2] / 1e6 end
function ops.renew() call('HSET', workers, worker, string.format('%f', now() + take())) end
function ops.leases() return {{string.format('%f', now()), call('HGETALL', workers)}} end

local result = ops[ARGV[1]]()
for host in pairs(touched) do change_head(host, 'ZADD', heads, 0) end
return result
"""
