-- A batch counts its jobs: `total`, and by ending `done`, `failed`, `cancelled` and `lost`.
-- Its `input` is 'open', 'ended' or 'cut'. Each of its `callbacks` is removed when it is pushed.

local batches = {} -- by id, so that a script decodes each once

local function read_batch(id)
    if batches[id] == nil then
        local text = read_field('b:' .. id)
        batches[id] = text and cjson.decode(text)
    end
    return batches[id]
end

local function pending_in(batch)
    return math.max(0, batch.total - batch.done - batch.failed - batch.cancelled - batch.lost)
end

local function state_of(batch)
    if batch.input == 'open' then
        return 'open'
    elseif pending_in(batch) > 0 then
        return 'running'
    elseif batch.input == 'ended' and batch.done >= batch.total then
        return 'done'
    end
    return batch.is_cancelled and 'cancelled' or 'failed'
end

local UNFINISHED = 1e13 -- added to a batch's place in the list, which is its creation time

-- An open batch whose sender has been silent for this long is shown as abandoned. Nothing acts on
-- that, as an outage or a step of the clock can cause it too. It is longer than BATCH_SILENCE_MS.
local ABANDONED_MS = 30 * 1000

-- What core/store/flow/batches.c reads.
local function batch_row(id, batch)
    local is_abandoned = batch.input == 'open' and flows.now - batch.touched > ABANDONED_MS
    return {id, batch.job, is_abandoned and 'abandoned' or state_of(batch),
        batch.input == 'cut' and 1 or 0, batch.created, batch.ended or -1, flows.now, batch.total,
        pending_in(batch), batch.done, batch.failed, batch.cancelled, batch.lost, batch.dropped}
end

-- After a failover a job may run twice, but its batch must count it once. So a batch has a
-- character for each job, by the number that ends the job's id.
local MARKS_PER_FIELD = 1024
local UNMARKED = '-'

-- By batch and page: {text = the marks as they were read, changes = the new ones by place,
-- first and last = the bounds of those places}.
local mark_pages = {}

-- Changes a job's mark from `old` to `new`, as of save_marks. Returns false if it had another.
local function mark_job(batch_id, batch, id, old, new)
    local number = tonumber(string.sub(id, -2 * JOB_NUMBER_BYTES), 16) or 0
    local place = number % MARKS_PER_FIELD + 1
    local index, pages = (number + 1 - place) / MARKS_PER_FIELD, mark_pages[batch_id] or {}
    local page = pages[index] or {
        text = read_field('m:' .. batch_id .. ':' .. index) or '', changes = {},
        first = place, last = place,
    }

    local mark = page.changes[place] or string.sub(page.text, place, place)
    if (mark == '' and UNMARKED or mark) ~= old then
        return false
    end
    if not pages[index] then
        mark_pages[batch_id], pages[index] = pages, page
        batch.last_page = math.max(batch.last_page or 0, index)
    elseif place > page.last then
        page.last = place
    elseif place < page.first then
        page.first = place
    end
    page.changes[place] = new
    return true
end

local function changed_marks(page)
    local text = page.text .. string.rep(UNMARKED, page.last - #page.text)
    local changes, pieces, count, from = page.changes, {}, 0, 1
    for place = page.first, page.last do
        local mark = changes[place]
        if mark then
            count = count + 1
            pieces[count] = from < place and string.sub(text, from, place - 1) .. mark or mark
            from = place + 1
        end
    end
    return table.concat(pieces) .. string.sub(text, from)
end

local function save_marks()
    for id, pages in pairs(mark_pages) do
        for index, page in pairs(pages) do
            write_field('m:' .. id .. ':' .. index, changed_marks(page), PENDING_MS)
        end
    end
end

local changed_batches = {}

-- The batch, for the caller to change. It has jobs that are due in `delay_ms`.
local function change_batch(id, delay_ms)
    local batch = read_batch(id)
    if batch and (delay_ms or not changed_batches[id]) then
        changed_batches[id] = math.max(changed_batches[id] or 0, delay_ms or 0)
    end
    return batch
end

-- Returns the number of jobs pushed.
local function push_callback(id, batch, name)
    local head = batch.callbacks[name]
    if not head then
        return 0
    end
    batch.callbacks[name] = nil
    local data = string.format(
        '{"batch":"%s","state":"%s","total":%d,"done":%d,"failed":%d,"cancelled":%d,"lost":%d}',
        id, state_of(batch), batch.total, batch.done, batch.failed, batch.cancelled, batch.lost)
    make_ready(this_queue, {complete_payload(head, data, flows.now)})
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

local function save_batch(id, batch, delay_ms)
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
        wake(KEYS.notify, push_callback(id, batch, verdict) + push_callback(id, batch, 'finally'))
    end
    redis.call('ZADD', KEYS.batches, batch.created + (batch.ended and 0 or UNFINISHED), id)
    write_field('b:' .. id, cjson.encode(batch), life_ms)
end

-- Ends each script that may change a flow. Batches that have finished push their callbacks.
local function save_flows()
    save_marks()
    for id, delay_ms in pairs(changed_batches) do
        save_batch(id, batches[id], delay_ms)
    end
    save_fields()
end

local MAX_UNREAD_BYTES = 64 * 1024 * 1024 -- of a batch's results

local function add_batch_result(batch_id, batch, message)
    if batch.unheard_bytes + #message > MAX_UNREAD_BYTES then
        batch.dropped = batch.dropped + 1
        return
    end
    batch.told, batch.unheard_bytes = batch.told + 1, batch.unheard_bytes + #message
    write_field('o:' .. batch_id .. ':' .. batch.told, message, result_life(batch.keep))
end

-- Returns false if the job has been counted before.
local function count_ending(batch_id, batch, id, ending)
    local pending, mark = pending_in(batch), string.sub(ending, 1, 1)
    if pending + batch.lost == 0 or not mark_job(batch_id, batch, id, UNMARKED, mark) then
        return false
    end
    batch[ending] = batch[ending] + 1
    batch.lost = pending == 0 and batch.lost - 1 or batch.lost -- one has turned up after all
    return true
end

-- For a batch whose queue is cleared: it takes no more jobs, and pushes no callbacks.
local function cancel_without_callbacks(batch)
    batch.is_cancelled, batch.callbacks = true, {}
    batch.input = batch.input == 'open' and 'cut' or batch.input
end

-- For a batch whose jobs have left its queue unreported.
local function lose_jobs_of(batch_id)
    local batch = change_batch(batch_id)
    batch.lost = batch.lost + pending_in(batch)
    return batch
end
