--#include batch
--#include batch_order
--#include flow_changes
--#include wake

local changed_batches = {}

-- The batch, for the caller to change. It has jobs that are due in `delay_ms`.
local function change_batch(id, delay_ms)
    local batch = read_batch(id)
    if batch then
        changed_batches[id] = math.max(changed_batches[id] or 0, delay_ms or 0)
    end
    return batch
end

-- Returns the number of jobs pushed. proto/envelope.c writes a payload's `head`.
local function push_callback(ready, id, batch, name)
    local head = batch.callbacks[name]
    if not head then
        return 0
    end
    batch.callbacks[name] = nil
    redis.call('RPUSH', ready, head .. string.format(
        '{"batch":"%s","state":"%s","total":%d,"done":%d,"failed":%d,"cancelled":%d,"lost":%d},'
            .. '"createdAt":%.3f,"id":"%s","attempts":0}',
        id, state_of(batch), batch.total, batch.done, batch.failed, batch.cancelled, batch.lost,
        flows.now / 1000, string.match(head, '"uuid":"(.-)"')))
    return 1
end

-- Gives a batch's marks a new life, or drops them if that is nil. Those of a batch that is too
-- large for one step keep the life that they have.
local function keep_marks(id, batch, life_ms)
    for page = 0, math.min(batch.last_page or -1, 4095) do
        local field = 'm:' .. id .. ':' .. page
        write_field(field, life_ms and read_field(field) or false, life_ms)
    end
    batch.last_page = life_ms and batch.last_page
end

local function save_batch(ready, notify, id, batch, delay_ms)
    local state = state_of(batch)
    local life_ms = field_expiry('b:' .. id) - flows.now + 1 -- the expiry is its version too

    if state == 'open' or state == 'running' then
        life_ms = math.max(PENDING_MS + delay_ms, life_ms)
        if batch.ended then
            keep_marks(id, batch, life_ms)
        end
        batch.ended = nil
    else
        if not batch.ended then
            life_ms = math.max(state == 'done' and DAY_MS or 7 * DAY_MS, batch.keep or 0)
        end
        if batch.failed + batch.lost == 0 then
            keep_marks(id, batch, nil)
        elseif not batch.ended then
            keep_marks(id, batch, life_ms)
        end
        batch.ended = batch.ended or flows.now
        local verdict = state == 'done' and 'then' or state == 'failed' and 'catch'
        wake(notify, push_callback(ready, id, batch, verdict)
            + push_callback(ready, id, batch, 'finally'))
    end
    redis.call('ZADD', flows.batches, batch.created + (batch.ended and 0 or UNFINISHED), id)
    write_field('b:' .. id, cjson.encode(batch), life_ms)
end

-- Ends each script that may change a flow. Batches that have finished push their callbacks.
local function save_flows(ready, notify)
    for id, delay_ms in pairs(changed_batches) do
        save_batch(ready, notify, id, batches[id], delay_ms)
    end
    save_fields()
end
