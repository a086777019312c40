-- batch_open: a new batch, which takes jobs until it is closed.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: id, job_name, keep_ms:int
-- Then come the heads of the payloads of then, catch and finally ('' for none). The jobs' results
-- are kept for `keep_ms`, or not at all if that is -1.
-- Returns 1.

local id = ARGV.id
open_flows(server_time())

local callbacks = {}
for i, name in ipairs({'then', 'catch', 'finally'}) do
    callbacks[name] = ARGV[FIXED_ARGS + i] ~= '' and ARGV[FIXED_ARGS + i] or nil
end
batches[id] = read_batch(id) or {
    job = ARGV.job_name, keep = ARGV.keep_ms ~= '-1' and tonumber(ARGV.keep_ms) or nil,
    moved = 0, -- absent if the sender could not follow results to their own key
    created = flows.now, touched = flows.now, input = 'open', callbacks = callbacks,
    total = 0, done = 0, failed = 0, cancelled = 0, lost = 0,
    told = 0, heard = 0, unheard_bytes = 0, dropped = 0,
}
change_batch(id)
save_flows()
return 1
