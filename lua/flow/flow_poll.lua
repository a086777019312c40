-- flow_poll: how a job, chain or batch is doing. A batch's results go once a waiter has read them.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- KEYS: results
-- ARGV: id, last_read:int
-- `last_read` is the number of the last result that the caller has, or -1 to ask for none.
-- Returns {} if nothing is known of it. Else its version, which changes as its jobs move back, then
--   for a job:   ending, text, the time for which it is delayed if that is to come or else 0
--   for a batch: its row, the number of the last result given, {ENDING:ID:TEXT...}

local READ_RESULT_MS = 60 * 1000 -- enough for other waiters, and for a lost reply
local own_key = KEYS.results
local id, last_read = ARGV.id, tonumber(ARGV.last_read)

local function read_anywhere(field)
    return read_field(field) or redis.call('HGET', own_key, field)
end

local function poll_job()
    local field = 'r:' .. id
    local keep, ending, text = parse_result(read_anywhere(field))
    local expiry = field_expiry(field)
    if not keep or expiry > 0 and expiry <= flows.now then
        return {}
    end
    if last_read >= 0 and keep == 0 and ending ~= 'pending' and expiry > 0 then
        pass_memory_limit(KEYS.notify)
        move_result(field, own_key, math.min(expiry, flows.now + READ_RESULT_MS))
    end
    local due = ending == 'pending' and pending_due(id) or 0
    return {expiry, ending, text, due > flows.now and due or 0}
end

local function delete_read_results(batch)
    for number = batch.heard + 1, math.min(last_read, batch.told) do
        local field = 'o:' .. id .. ':' .. number
        batch.unheard_bytes = batch.unheard_bytes - #(read_anywhere(field) or '')
        batch.heard = number
        write_field(field, false)
        if number <= (batch.moved or 0) then
            redis.call('HDEL', own_key, field)
        end
        change_batch(id)
    end
    if batch.heard == batch.told then
        batch.unheard_bytes = 0
    end
end

local function poll_batch(batch)
    delete_read_results(batch)
    local number, results, bytes = batch.heard, {}, 0
    local last = math.min(batch.told, batch.heard + 1000)
    while last_read >= 0 and number < last and bytes < 2 ^ 20 do
        number = number + 1
        results[#results + 1] = read_anywhere('o:' .. id .. ':' .. number) or 'expired::'
        bytes = bytes + #results[#results]
    end
    return {field_expiry('b:' .. id), batch_row(id, batch), number, results}
end

open_flows(server_time())
local batch = field_expiry('b:' .. id) > flows.now and read_batch(id)
local reply = batch and poll_batch(batch) or poll_job()
if flows.change_count > 0 then
    pass_memory_limit(KEYS.notify)
    save_flows()
end
return reply
