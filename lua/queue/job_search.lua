-- job_search: one step of a search for jobs. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved
-- ARGV: place:int, cursor
-- `place` and `cursor` are those of scan_queue. A search may also start at PLACE_MOVING. Then come
-- the texts to look for.
-- Returns {place and cursor to go on from, or 0 and 0 at the end; {place, index, payload...}} for
-- the jobs that have any of the texts, or for all if there is none.

local found = {}

local function note(job, place, index)
    local is_match = #ARGV == FIXED_ARGS
    for i = FIXED_ARGS + 1, #ARGV do
        is_match = is_match or string.find(job, ARGV[i], 1, true)
    end
    if is_match then
        local last = #found
        found[last + 1], found[last + 2], found[last + 3] = place, index or 0, job
    end
end

if tonumber(ARGV.place) == PLACE_MOVING then
    visit_moving(note)
    return {PLACE_DELAYED, '0', found}
end
local place, cursor = scan_queue(tonumber(ARGV.place), ARGV.cursor, note)
return {place or 0, cursor or '0', found}
