-- complete: the usual case of settle for jobs with a flow, in less time. They are done at their
-- first attempt, no step follows them, and their queue has no groups.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, last_serial
-- ARGV: confirmed_serial:int
-- REPEATED: reserved, id, flow, result
-- Returns a settle_result for each job, and then 1 if any of them may have kept its result, else 0.

local is_full = is_redis_full(KEYS.last_serial)
read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
pass_memory_limit(KEYS.notify)
open_flows(server_time())

local jobs, fields = {}, {}
for i = 1, REPEATS do
    local job = repeated_args(i)
    jobs[i], job.flow = job, parse_flow(job.flow)
    if job.flow.unique then
        local count = #fields
        fields[count + 1], fields[count + 2] = 'u:' .. job.flow.unique, 'r:' .. job.id
    end
end
prefetch_fields(fields)

local results, keeps_any = {}, false
for i, job in ipairs(jobs) do
    results[i] = SETTLED_NOTHING
    if redis.call('ZREM', KEYS.reserved, job.reserved) == 1 then
        job.ending, job.text = 'done', is_full and brief_result(job.result, true) or job.result
        finish_job(job)
        results[i] = SETTLED_AS_ASKED
    end
    keeps_any = keeps_any or job.flow.keep or job.flow.root or keep_of(job.flow, job.id)
end
save_flows()
results[REPEATS + 1] = keeps_any and 1 or 0
return results
