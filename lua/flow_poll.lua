-- flow_poll: how a job, chain or batch is doing. A batch's results go once a waiter has heard them.
-- KEYS: ready, notify, flows, expiries, batches, the id's results
-- ARGV: id, the number of the last result heard (-1 to ask for none)
-- Returns {} if nothing is known of it. Else its version, which changes as its jobs move back, then
--   for a job:   ending, text
--   for a batch: its row, the number of the last result given, {ENDING:ID:TEXT...}

--#include clock
--#include memory
--#include batch_changes
--#include batch_row
--#include result_key
--#include result_parse

local READ_RESULT_MS = 60 * 1000 -- enough for other waiters, and for a lost reply
local ready, notify, own_key = KEYS[1], KEYS[2], KEYS[6]
local id, heard = ARGV[1], tonumber(ARGV[2])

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
    if heard >= 0 and keep == 0 and ending ~= 'pending' and expiry > 0 then
        pass_memory_limit(notify)
        move_result(field, own_key, math.min(expiry, flows.now + READ_RESULT_MS))
    end
    return {expiry, ending, text}
end

local function forget_heard(batch)
    for number = batch.heard + 1, math.min(heard, batch.told) do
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
    forget_heard(batch)
    local number, results, bytes = batch.heard, {}, 0
    while heard >= 0 and number < math.min(batch.told, batch.heard + 1000) and bytes < 2 ^ 20 do
        number = number + 1
        results[#results + 1] = read_anywhere('o:' .. id .. ':' .. number) or 'expired::'
        bytes = bytes + #results[#results]
    end
    return {field_expiry('b:' .. id), batch_row(id, batch), number, results}
end

open_flows(3, server_time())
local batch = field_expiry('b:' .. id) > flows.now and read_batch(id)
local reply = batch and poll_batch(batch) or poll_job()
if flows.change_count > 0 then
    pass_memory_limit(notify)
    save_flows(ready, notify)
end
return reply
