-- task_lock: a lock is taken, renewed, released or broken.
-- KEYS: lock, history, server
-- ARGV: action, owner, lease ms, since, abandoned expiry, settled doubt, '1' after a reconnection
-- A lock that looks free or lapsed may have a live holder, and only the caller can tell, by
-- watching. So take gets a lapsed lock only if given its expiry, and gets none on a server that may
-- have lost locks until it is given that doubt. Both come from an earlier reply.
-- renew also takes back a lock that has lapsed or that Redis has lost, unless it was taken from the
-- owner. `since` is when the owner won it.
-- Returns the holder ('' for none), the expiry of its lease if that has lapsed, the doubt, the
-- server's time in ms, since when it is held, and who had it before this call ('' for none).

--#include clock
--#include memory

local lock, server = KEYS[1], KEYS[3]
local action, owner, lease_ms, owner_since, abandoned_expiry, settled_doubt = unpack(ARGV)
local has_reconnected = ARGV[7] == '1'
local KEPT_SECONDS = 400 * 86400 -- to outlast any outage, and any likely step of the clock

local now = server_time()
local now_ms = string.format('%.0f', now * 1000)
local new_expiry = now + lease_ms / 1000
pass_memory_limit(KEYS[2])
local holder, expiry, since, ousted =
    unpack(redis.call('HMGET', lock, 'holder', 'expiry', 'since', 'ousted'))

-- A restart or a failover changes the run id, and a flush removes our note of it. Where the
-- run id is hidden, a broken connection is the only sign of the first two.
local function find_doubt()
    local info = redis.pcall('INFO', 'server')
    local run_id = type(info) == 'string' and string.match(info, 'run_id:(%w+)') or ''
    local known_id, doubt = unpack(redis.call('HMGET', server, 'run_id', 'doubt'))

    local has_changed = run_id ~= known_id
    if run_id == '' then
        has_changed = not known_id or (has_reconnected and not doubt)
    end
    if has_changed then
        doubt = run_id .. now_ms
        redis.call('HMSET', server, 'run_id', run_id, 'doubt', doubt)
    elseif doubt == settled_doubt then
        doubt = false
        redis.call('HDEL', server, 'doubt')
    end
    redis.call('EXPIRE', server, KEPT_SECONDS)
    return doubt
end

local doubt = action == 'take' and find_doubt()

local function may_hold()
    if holder == owner then
        return true
    elseif action == 'take' then
        return not doubt and (not holder or expiry == abandoned_expiry)
    end
    -- A holder from before the owner's time is back only because Redis has lost later writes.
    return ousted ~= owner and (not holder or (tonumber(since) or 0) < tonumber(owner_since))
end

local function vacate()
    if holder ~= owner then
        redis.call('HSET', lock, 'ousted', holder)
    end
    redis.call('HDEL', lock, 'holder', 'expiry', 'since')
end

if action == 'release' or action == 'break' then
    if holder and (holder == owner or action == 'break') then
        vacate()
    end
elseif may_hold() then
    if holder and holder ~= owner then
        vacate()
    end
    redis.call('HMSET', lock, 'holder', owner, 'expiry', new_expiry)
    redis.call('HSETNX', lock, 'since', action == 'renew' and owner_since or now_ms)
    since = redis.call('HGET', lock, 'since')
    redis.call('EXPIRE', lock, KEPT_SECONDS)
    return {owner, '', doubt or '', tonumber(now_ms), tonumber(since), holder or ''}
elseif holder and tonumber(expiry) > new_expiry then
    -- The clock has gone back, which must not keep a dead holder's lock for longer.
    redis.call('HSET', lock, 'expiry', new_expiry)
end
local has_lapsed = holder and tonumber(expiry) <= now
return {holder or '', has_lapsed and expiry or '', doubt or '', tonumber(now_ms), 0, ''}
