-- names_add: adds to the figures of some job names.
-- KEYS: figures, names, candidates
-- ARGV: max_names:int, kept_seconds:int, rings
-- REPEATED: name, count:int, row
-- `rings` is 'STEP_SECONDS:SIZE ...', the finest first. A row is 'COLUMN:SUM ...', where a column
-- may come more than once, so rows are added by joining them. The name '' counts for no name.
-- Returns 1.
--
-- The hash has these fields for each name in `names`, and under '' for all jobs together:
--   now:NAME            'TIME ROW' for the present step of the finest ring, which starts at TIME
--   SECONDS:PLACE:NAME  the same for a step of a ring, but without `now`
--   total:NAME          '0 ROW', also without `now`
-- So most calls change one field for a name. core/store/history/name_stats.c reads them.

local figures, names, candidates = KEYS.figures, KEYS.names, KEYS.candidates
local MAX_CANDIDATES, LONG_ROW_BYTES = 1000, 2000

local now, rings = server_time(), {}
for seconds, size in string.gmatch(ARGV.rings, '(%d+):(%d+)') do
    rings[#rings + 1] = {seconds = tonumber(seconds), size = tonumber(size)}
end

local function start_of_step(ring, time)
    return time - time % ring.seconds
end

local function ring_field(ring, place, name)
    return string.format('%d:%d:', ring.seconds, place) .. name
end

local function read_row(field)
    local time, row = string.match(redis.call('HGET', figures, field) or '', '^(%d+) (.*)')
    return tonumber(time), row or ''
end

-- The same sums, with each column once.
local function compacted(row)
    local sums, words = {}, {}
    for column, sum in string.gmatch(row, '(%d+):(%S+)') do
        sums[column] = (sums[column] or 0) + sum
    end
    for column, sum in pairs(sums) do
        words[#words + 1] = string.format('%s:%.0f ', column, sum)
    end
    return table.concat(words)
end

-- What the field holds of another time is replaced.
local function add_to_field(field, time, row)
    local old_time, old_row = read_row(field)
    if old_time == time then
        row = compacted(old_row .. row)
    end
    redis.call('HSET', figures, field, string.format('%d ', time) .. row)
end

local function add_to_name(name, row)
    local present = start_of_step(rings[1], math.floor(now))
    local time, so_far = read_row('now:' .. name)
    if time and time ~= present then
        local ended = compacted(so_far)
        for _, ring in ipairs(rings) do
            local place = math.floor(time / ring.seconds) % ring.size
            add_to_field(ring_field(ring, place, name), start_of_step(ring, time), ended)
        end
        add_to_field('total:' .. name, 0, ended)
        so_far = ''
    end
    row = so_far .. row
    row = #row > LONG_ROW_BYTES and compacted(row) or row
    redis.call('HSET', figures, 'now:' .. name, string.format('%d ', present) .. row)
end

-- Its past passes to the other names in the rings, but not in the totals: those would leap.
local function drop_name(name)
    local fields = {'now:' .. name, 'total:' .. name}
    local total = select(2, read_row(fields[1])) .. select(2, read_row(fields[2]))
    add_to_field('total:', 0, (string.gsub(total, ':', ':-')))
    for _, ring in ipairs(rings) do
        for place = 0, ring.size - 1 do
            fields[#fields + 1] = ring_field(ring, place, name)
        end
    end
    redis.call('HDEL', figures, unpack(fields))
    redis.call('ZREM', names, name)
end

-- A name's weight is the count of its jobs, where each counts half as much with every day. The
-- score is the weight's binary logarithm plus the day, so scores of different times compare.
local function raised(score, count)
    local day = now / 86400
    return day + math.log(count + (score and 2 ^ (score - day) or 0)) / math.log(2)
end

-- A name takes the place of the lightest once it weighs half as much again. So names that come
-- once keep out none that comes twice, and push out none that comes once a day.
local function make_room(score)
    if redis.call('ZCARD', names) < tonumber(ARGV.max_names) then
        return true
    end
    local lightest = redis.call('ZRANGE', names, 0, 0, 'WITHSCORES')
    if 2 ^ (score - lightest[2]) < 1.5 then
        return false
    end
    drop_name(lightest[1])
    return true
end

-- Returns whether the name has figures of its own.
local function weigh(name, count)
    local old_score = redis.call('ZSCORE', names, name)
    local score = raised(old_score or redis.call('ZSCORE', candidates, name), count)
    if old_score or make_room(score) then
        redis.call('ZADD', names, score, name)
        redis.call('ZREM', candidates, name)
        return true
    end
    redis.call('ZADD', candidates, score, name)
    redis.call('ZREMRANGEBYRANK', candidates, 0, -MAX_CANDIDATES - 1)
    return false
end

-- The first write adds data, so a full Redis refuses the whole call.
local rows = {}
for i = 1, REPEATS do
    rows[i] = repeated_args(i).row
end
add_to_name('', table.concat(rows))

for i = 1, REPEATS do
    local job = repeated_args(i)
    if job.name ~= '' and weigh(job.name, job.count) then
        add_to_name(job.name, job.row)
    end
end
for _, key in ipairs({figures, names, candidates}) do
    redis.call('EXPIRE', key, ARGV.kept_seconds)
end
return 1
