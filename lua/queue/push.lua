-- push: new jobs become ready or delayed, unless they are unique and already queued.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- ARGV: when
-- Then come the payloads. See enqueue for `when`, and admit for the reply.

local first_job = FIXED_ARGS + 1

-- A call builds every function that is defined before it returns, so the usual cases come first.
local has_flow = split_new_payload(ARGV[first_job])
if not has_flow and ARGV.when == '' then
    enqueue_ready(ARGV, first_job)
    return {}
end
--#link
if has_flow and ARGV.when == '' and admit_if_only_kept(ARGV, first_job) then
    return {}
end
--#link
if not has_flow then
    enqueue(ARGV.when, ARGV, first_job)
    return {}
end
--#link
return admit(ARGV.when, ARGV, first_job)
