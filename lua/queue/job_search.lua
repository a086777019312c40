-- job_search: one step of a search for jobs. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved
-- ARGV: place:int, cursor, due_ms:int
-- `place` and `cursor` are those of scan_queue. A search may also start at PLACE_MOVING, and that
-- step also looks where a job that is due at `due_ms` is likely to be, unless that is 0. Then come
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

-- One at a time, as their sizes are unknown until they are read.
local function note_range(place, first, last, step)
    local bytes = 0
    for index = first, last, step do
        local job = redis.call(PLACES[place].range, place_key(place), index, index)[1]
        if not job or bytes > 256 * 1024 then
            return
        end
        note(job, place)
        bytes = bytes + #job
    end
end

if tonumber(ARGV.place) == PLACE_MOVING then
    visit_moving(note)
    if ARGV.due_ms ~= '0' and not found[1] then
        local sooner = redis.call('ZCOUNT', KEYS.delayed, '-inf', ARGV.due_ms / 1000 - 0.01)
        note_range(PLACE_DELAYED, sooner, sooner + 299, 1)
        note_range(PLACE_READY, -1, -300, -1)
    end
    return {PLACE_DELAYED, '0', found}
end
local place, cursor = scan_queue(tonumber(ARGV.place), ARGV.cursor, note)
return {place or 0, cursor or '0', found}
