--#include batch

-- Over BATCH_SILENCE_MS. It is only a label, which an outage or a step of the clock can bring on
-- until the next touch. Nothing acts on it.
local ABANDONED_MS = 30 * 1000

-- What core/store/flow/batches.c reads.
local function batch_row(id, batch)
    local is_abandoned = batch.input == 'open' and flows.now - batch.touched > ABANDONED_MS
    return {id, batch.job, is_abandoned and 'abandoned' or state_of(batch),
        batch.input == 'cut' and 1 or 0, batch.created, batch.ended or -1, flows.now, batch.total,
        pending_in(batch), batch.done, batch.failed, batch.cancelled, batch.lost, batch.dropped}
end
