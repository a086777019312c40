-- job_search: one step of a search for jobs. Changes nothing.
-- KEYS: delayed, ready, reserved, and others as for batch_cancel
-- ARGV: place and cursor (see take_census), or place 4 to look at the moving jobs first; text...
-- Returns {place and cursor to go on from, or 0 and 0 at the end; {place, index, payload...}} for
-- the jobs that have any of the texts, or for all if there is none.

--#include census
--#include moving

local found = {}

local function note(job, place, index)
    local is_match = #ARGV == 2
    for i = 3, #ARGV do
        is_match = is_match or string.find(job, ARGV[i], 1, true)
    end
    if is_match then
        local last = #found
        found[last + 1], found[last + 2], found[last + 3] = place, index or 0, job
    end
end

if tonumber(ARGV[1]) > RESERVED then
    visit_moving(KEYS, note)
    return {DELAYED, '0', found}
end
local place, cursor = take_census(KEYS, tonumber(ARGV[1]), ARGV[2], note)
return {place or 0, cursor or '0', found}
