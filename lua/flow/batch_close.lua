-- batch_close: a batch takes no more jobs, and so may finish. Safe to repeat.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: id, why
-- `why` is 'ended' or 'cut' for an input that came to its end or did not, or 'cancelled'.
-- Returns 1, or 0 if there is no such batch.

open_flows(server_time())
local batch = change_batch(ARGV.id)
if not batch then
    return 0
end

if ARGV.why == 'cancelled' and not batch.ended then
    batch.is_cancelled = true
end
if batch.input == 'open' then
    batch.input = ARGV.why == 'ended' and 'ended' or 'cut'
end
pass_memory_limit(KEYS.notify)
save_flows()
return 1
