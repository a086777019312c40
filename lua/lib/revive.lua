--#include batch_marks
--#include flow_prolong

-- Takes back the failure of a job with a flow.
local function revive_flow(flow, id)
    prolong_flow(flow, id, 0)
    local batch = flow.batch and read_batch(flow.batch)
    if batch and mark_job(flow.batch, batch, flow.root or id, 'f', UNMARKED) then
        batch.failed = batch.failed - 1
    end
end
