-- task_push: an instant of a task is claimed and its job is pushed, both or neither.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- KEYS: claims
-- ARGV: when, instant:int, owner
-- Then comes the payload. See enqueue for `when`.
-- Returns the instant's claim: "OWNER job ID", "OWNER twin ID" if the job was a duplicate of that
-- one, or '' if the instant is too old to tell. Asking again is harmless. Returns nil as push does.

local claims, instant, owner = KEYS.claims, ARGV.instant, ARGV.owner

local now = server_time()
local claim = read_claim(claims, instant, now)
if not claim then
    local duplicates = admit(ARGV.when, ARGV, FIXED_ARGS + 1)
    if not duplicates then
        return nil
    end
    local duplicate = duplicates[2]
    local id = duplicate or step_id(ARGV[FIXED_ARGS + 1])
    local is_skipped = duplicate and not new_flow(ARGV[FIXED_ARGS + 1]).debounce
    claim = owner .. (is_skipped and ' twin ' or ' job ') .. id
    write_claim(claims, instant, claim, now)
end
return claim
