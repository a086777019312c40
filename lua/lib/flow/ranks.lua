-- Proves that a job is still in a short queue, without reading the queue each time. For each place,
-- the field 'census:PLACE' lists the start of each job's id, in order. It is only a hint at which
-- rank to look, so it may be out of date in any way.

local LABEL_BYTES, MAX_RANKS = 8, 1100
local MIN_KEPT_RANKS, RANKS_MS = 16, 10 * 60 * 1000
local rank_bytes_left = 1024 * 1024 -- for the whole script

-- The id that a unique job holds its key under.
local function holder_id(job)
    local _, quote = string.find(job, '"root":"', 1, true)
    local is_step = quote and quote < (string.find(job, '"displayName":', 1, true) or 0)
    return is_step and string.match(job, '^[^"]*', quote + 1) or step_id(job) or ''
end

local function label_of(id)
    return string.sub('/' .. id .. '        ', 1, LABEL_BYTES)
end

local function read_ranks(place, first, last)
    return redis.call(PLACES[place].range, place_key(place), first, last)
end

-- Adds the labels of the jobs behind those that are listed, within the script's share of bytes.
local function extend_labels(place, labels)
    local added, rank, step = {labels}, #labels / LABEL_BYTES, 1
    while rank < MAX_RANKS and rank_bytes_left > 0 do
        local jobs = read_ranks(place, rank, rank + step - 1)
        for _, job in ipairs(jobs) do
            added[#added + 1] = label_of(holder_id(job))
            rank_bytes_left = rank_bytes_left - #job
        end
        if #jobs < step then
            break
        end
        rank, step = rank + step, math.min(2 * step, 64)
    end
    labels = table.concat(added)
    if added[2] and #labels >= MIN_KEPT_RANKS * LABEL_BYTES then
        write_field('census:' .. place, labels, RANKS_MS)
    end
    return labels
end

-- What was listed before, less the jobs that have left the front since.
local function recall_labels(place)
    local first = read_ranks(place, 0, 0)[1]
    local labels = first and read_field('census:' .. place)
    local start = labels and string.find(labels, label_of(holder_id(first)), 1, true)
    return start and string.sub(labels, start) or ''
end

local function is_at_its_rank(place, labels, id)
    local at = string.find(labels, label_of(id), 1, true)
    local rank = at and math.floor(at / LABEL_BYTES)
    return rank and holder_id(read_ranks(place, rank, rank)[1] or '') == id
end

-- True if the job or chain is certainly there. Otherwise it may or may not be.
local function is_ranked(id)
    flows.labels = flows.labels or {}
    local known = flows.labels
    local function is_in_any(places, read_labels)
        for _, place in ipairs(places) do
            known[place] = read_labels(place)
            if is_at_its_rank(place, known[place], id) then
                return true
            end
        end
    end

    local places = {PLACE_READY, PLACE_DELAYED, PLACE_RESERVED}
    return is_in_any(places, function(place) return known[place] or recall_labels(place) end)
        or is_in_any(places, function(place) return extend_labels(place, known[place]) end)
        or is_in_any({PLACE_RESERVED, PLACE_DELAYED, PLACE_READY},
            function(place) return extend_labels(place, '') end)
end
