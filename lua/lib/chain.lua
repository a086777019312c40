--#include steps
--#include flow_end

-- Ends a job's flow as end_flow does, and queues what follows it, unless `next_payload` is ''.
-- Returns the number of jobs made ready.
local function end_and_go_on(ready, steps, flow, id, ending, text, next_payload)
    local is_new = next_payload ~= '' and note_step(steps, step_id(next_payload), flows.now / 1000)

    -- A chain that has gone on before may have ended since, and must not be made pending again.
    if is_new or next_payload == '' or not (ending == 'done' and flow.goes_on) then
        end_flow(flow, id, ending, text)
    end
    if is_new then
        redis.call('RPUSH', ready, next_payload)
    end
    return is_new and 1 or 0
end
