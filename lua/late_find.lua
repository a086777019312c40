-- late_find: one step of a search for what became of a holder's lost jobs. Changes nothing.
-- KEYS: delayed, ready, reserved, failed, records
-- ARGV: text that the holder's leases contain, stage, cursor, id... The first stage is '0'.
-- Returns {stage, cursor, {{place, where, payload}...}} for the waiting and failed jobs with that
-- text. The stage is '' at the end. `where` is an index if the place is 'ready', and the record's
-- id if it is 'failed'.

--#include census
--#include front
--#include record_read

local ready, failed, records = KEYS[2], KEYS[4], KEYS[5]
local text, stage, cursor = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local LIKELY_PLACES, RENAMED_RECORDS = DELAYED - 1, RESERVED + 1 -- the stages around a census
local found = {}

local function consider(place, where, payload)
    if payload and string.find(payload, text, 1, true) then
        found[#found + 1] = {place, tostring(where), payload}
    end
end

local function consider_record(id)
    consider('failed', id, read_record(failed, records, id, 'payload'))
end

local function consider_records()
    for i = 4, #ARGV do
        consider_record(ARGV[i])
    end
end

if stage == LIKELY_PLACES then
    consider_records()
    for i, payload in ipairs(read_front('LRANGE', ready, 1000)) do
        consider('ready', i - 1, payload)
    end
    return {tostring(DELAYED), '0', found}
end

if stage < RENAMED_RECORDS then
    stage, cursor = take_census(KEYS, stage, cursor, function(payload, place, index)
        if place <= READY then
            consider(place == READY and 'ready' or 'delayed', index or '', payload)
        end
    end)
    if not stage or stage > READY then
        stage, cursor = RENAMED_RECORDS, '0'
    end
    return {tostring(stage), cursor, found}
end

-- A record whose id was taken has a suffix.
local is_wanted = {}
for i = 4, #ARGV do
    is_wanted[ARGV[i]] = true
end
local page = redis.call('ZSCAN', failed, cursor, 'MATCH', '*~*', 'COUNT', 200)
for i = 1, #page[2], 2 do
    if is_wanted[string.match(page[2][i], '(.*)~')] then
        consider_record(page[2][i])
    end
end
if page[1] ~= '0' then
    return {tostring(stage), page[1], found}
end
consider_records() -- they may have failed during the search
return {'', '', found}
