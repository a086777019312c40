-- failed_export: failed jobs pass to an application's own store, each through one worker at a time.
-- QUEUE: failed, records, failed_export
-- ARGV: exported_id, offset:int, claim_ms:int, max_bytes:int
-- Removes the record `exported_id`, unless that is ''. Then claims the next from `offset` on that
-- nobody has a claim on and whose payload has at most `max_bytes`. With a `claim_ms` of 0 it only
-- looks. Each claim on a record lasts twice as long as the one before.
-- Returns {offset, id, number of this claim, summary, payload}; {offset} to go on from; or {}.

local failed, records, claims = KEYS.failed, KEYS.records, KEYS.failed_export
local offset, claim_ms = tonumber(ARGV.offset), tonumber(ARGV.claim_ms)
local max_bytes = tonumber(ARGV.max_bytes)
local PAGE_SIZE, MAX_DOUBLINGS, CLAIMS_SECONDS = 100, 9, 2 * 86400

local now = server_time()

if ARGV.exported_id ~= '' then
    remove_records(failed, records, claims, {ARGV.exported_id})
end

-- A claim is on one failure: the job may have been retried, and failed again, under the same id.
local function read_export_claim(id, failed_at)
    local at, count, ends = string.match(redis.call('HGET', claims, id) or '', '(%S+) (%d+) (%d+)')
    if at ~= failed_at then
        return 0, 0
    end
    return tonumber(count), tonumber(ends)
end

local page = redis.call('ZRANGE', failed, offset, offset + PAGE_SIZE - 1, 'WITHSCORES')
for i = 1, #page, 2 do
    local id, failed_at = page[i], page[i + 1]
    local count, ends = read_export_claim(id, failed_at)
    local payload = ends <= now and (read_record(failed, records, id, 'payload') or '')
    if payload and #payload <= max_bytes then
        if claim_ms > 0 then
            ends = now + claim_ms / 1000 * 2 ^ math.min(count, MAX_DOUBLINGS)
            redis.call('HDEL', claims, id) -- a removal first, as in pass_memory_limit
            redis.call('HSET', claims, id, string.format('%s %d %d', failed_at, count + 1, ends))
            redis.call('EXPIRE', claims, CLAIMS_SECONDS)
        end
        return {offset, id, count + 1, read_record(failed, records, id, 'summary'), payload}
    end
    offset = offset + 1
end
return #page == 2 * PAGE_SIZE and {offset} or {}
