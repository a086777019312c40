-- late_find: one step of a search for what became of a worker's lost jobs. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved, failed, records
-- ARGV: text, stage, cursor
-- Then come the jobs' ids. `text` is a part of the owner's leases. The first stage is '0'.
-- Returns {stage, cursor, {{place, where, payload}...}} for the waiting and failed jobs with that
-- text. The stage is '' at the end. `where` is an index if the place is 'ready', and the record's
-- id if it is 'failed'.

local ready, failed, records = KEYS.ready, KEYS.failed, KEYS.records
local text, stage, cursor = ARGV.text, tonumber(ARGV.stage), ARGV.cursor
-- The stages before and after those of a scan.
local LIKELY_PLACES, RENAMED_RECORDS = PLACE_DELAYED - 1, PLACE_RESERVED + 1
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
    for i = FIXED_ARGS + 1, #ARGV do
        consider_record(ARGV[i])
    end
end

if stage == LIKELY_PLACES then
    consider_records()
    for i, payload in ipairs(read_front('LRANGE', ready, 1000)) do
        consider('ready', i - 1, payload)
    end
    return {tostring(PLACE_DELAYED), '0', found}
end

if stage < RENAMED_RECORDS then
    stage, cursor = scan_queue(stage, cursor, function(payload, place, index)
        if place <= PLACE_READY then
            consider(PLACES[place].name, index or '', payload)
        end
    end)
    if not stage or stage > PLACE_READY then
        stage, cursor = RENAMED_RECORDS, '0'
    end
    return {tostring(stage), cursor, found}
end

-- A record whose id was taken has a suffix.
local is_wanted = {}
for i = FIXED_ARGS + 1, #ARGV do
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
