-- batch_touch: the sender of an open batch shows that it is alive.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: id
-- Returns 1.

open_flows(server_time())
local batch = read_batch(ARGV.id)
if batch and batch.input == 'open' then
    change_batch(ARGV.id).touched = flows.now
    pass_memory_limit(KEYS.notify)
    save_flows()
end
return 1
