-- task_lock: a lock is taken, renewed, released or broken.
-- KEYS: lock, history, server
-- ARGV: action:int, owner, lease_ms:int, since_ms:int, abandoned_expiry, settled_doubt,
--       has_reconnected:int
-- A lock that looks free or lapsed may have a live holder, and only the caller can tell, by
-- watching. So LOCK_TAKE gets a lapsed lock only if it is given the lock's expiry. A server that
-- may have lost locks answers with a token, the doubt, and gives no lock until it gets that back.
-- LOCK_RENEW also takes back a lock that has lapsed or that Redis has lost, unless it was taken
-- from the owner. `since_ms` is when the owner won it.
-- Returns the holder ('' for none), the expiry of its lease if that has lapsed, the doubt, the
-- server's time in ms, since when it is held, and who had it before this call ('' for none).

local lock, server = KEYS.lock, KEYS.server
local action, owner, owner_since = tonumber(ARGV.action), ARGV.owner, ARGV.since_ms
local has_reconnected = ARGV.has_reconnected == '1'
local KEPT_SECONDS = 400 * 86400 -- to outlast any outage, and any likely step of the clock

local now = server_time()
local now_ms = string.format('%.0f', now * 1000)
local new_expiry = now + ARGV.lease_ms / 1000
pass_memory_limit(KEYS.history)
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
    elseif doubt == ARGV.settled_doubt then
        doubt = false
        redis.call('HDEL', server, 'doubt')
    end
    redis.call('EXPIRE', server, KEPT_SECONDS)
    return doubt
end

local doubt = action == LOCK_TAKE and find_doubt()

local function may_have_lock()
    if holder == owner then
        return true
    elseif action == LOCK_TAKE then
        return not doubt and (not holder or expiry == ARGV.abandoned_expiry)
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

if action == LOCK_RELEASE or action == LOCK_BREAK then
    if holder and (holder == owner or action == LOCK_BREAK) then
        vacate()
    end
elseif may_have_lock() then
    if holder and holder ~= owner then
        vacate()
    end
    redis.call('HMSET', lock, 'holder', owner, 'expiry', new_expiry)
    redis.call('HSETNX', lock, 'since', action == LOCK_RENEW and owner_since or now_ms)
    since = redis.call('HGET', lock, 'since')
    redis.call('EXPIRE', lock, KEPT_SECONDS)
    return {owner, '', doubt or '', tonumber(now_ms), tonumber(since), holder or ''}
elseif holder and tonumber(expiry) > new_expiry then
    -- The clock has gone back, which must not keep a dead holder's lock for longer.
    redis.call('HSET', lock, 'expiry', new_expiry)
end
local has_lapsed = holder and tonumber(expiry) <= now
return {holder or '', has_lapsed and expiry or '', doubt or '', tonumber(now_ms), 0, ''}
