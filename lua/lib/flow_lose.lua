--#include batch_changes
--#include result
--#include result_life

-- These are for jobs that have left their queue without a word.

local function lose_result(id)
    local keep, ending = read_result(id)
    if ending == 'pending' then
        write_result(id, keep, 'lost', '', result_life(keep))
    end
end

local function lose_jobs_of(batch_id)
    local batch = change_batch(batch_id)
    batch.lost = batch.lost + pending_in(batch)
    return batch
end
