-- batch_open: a new batch, which takes jobs until it is closed.
-- KEYS: ready, notify, flows, expiries, batches
-- ARGV: id, its jobs' name, ms to keep their results (-1 to keep none), and the heads of the
--       payloads of then, catch and finally ('' for none)
-- Returns 1.

--#include clock
--#include batch_changes

local id = ARGV[1]
open_flows(3, server_time())

local callbacks = {}
for i, name in ipairs({'then', 'catch', 'finally'}) do
    callbacks[name] = ARGV[3 + i] ~= '' and ARGV[3 + i] or nil
end
batches[id] = read_batch(id) or {
    job = ARGV[2], keep = ARGV[3] ~= '-1' and tonumber(ARGV[3]) or nil,
    moved = 0, -- absent if the sender could not follow results to their own key
    created = flows.now, touched = flows.now, input = 'open', callbacks = callbacks,
    total = 0, done = 0, failed = 0, cancelled = 0, lost = 0,
    told = 0, heard = 0, unheard_bytes = 0, dropped = 0,
}
change_batch(id)
save_flows(KEYS[1], KEYS[2])
return 1
