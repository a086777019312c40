-- push_once: like push, but a call that repeats an earlier one queues nothing.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- KEYS: receipt
-- ARGV: when, receipt_ms:int
-- Then come the payloads, as admit takes them.
-- Returns the receipt of the first call: each job's id, followed by '=' if it is that of the job
-- which it duplicates, and else by a newline. Returns nil as push does.

local receipt = redis.call('GET', KEYS.receipt)
if receipt then
    redis.replicate_commands() -- Redis 3.2 allows no write after PTTL without it
    -- A write, so that a wait for replicas covers the first call too.
    redis.call('PEXPIRE', KEYS.receipt, math.max(1, redis.call('PTTL', KEYS.receipt)))
    return receipt
end

local duplicates = admit(ARGV.when, ARGV, FIXED_ARGS + 1)
if not duplicates then
    return nil
end

local lines = {}
for i = FIXED_ARGS + 1, #ARGV do
    if is_payload(ARGV[i]) then
        lines[#lines + 1] = step_id(ARGV[i]) .. '\n'
    end
end
for i = 1, #duplicates, 2 do
    lines[duplicates[i] + 1] = duplicates[i + 1] .. '='
end
receipt = table.concat(lines)
redis.call('SET', KEYS.receipt, receipt, 'PX', ARGV.receipt_ms)
return receipt
