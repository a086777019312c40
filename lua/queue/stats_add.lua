-- stats_add: adds a row of numbers to a queue's totals, and to the present step of each ring.
-- QUEUE: stats
-- ARGV: row, maxima:int, ring_columns:int, kept_seconds:int
-- REPEATED: step_seconds:int, size:int
-- The first `maxima` numbers of the row are maxima, and the others are sums. The repeated arguments
-- describe the rings, which keep the first `ring_columns` numbers.
-- Returns 1.
-- A ring overwrites itself, so it needs no trimming. Its steps are numbered from the Unix epoch,
-- and the field 'SECONDS:PLACE' holds 'NUMBER ROW'. core/store/queue/stats.c reads them.

local stats, maxima, now = KEYS.stats, tonumber(ARGV.maxima), server_time()

local function numbers_of(row)
    local numbers = {}
    for word in string.gmatch(row, '%d+') do
        numbers[#numbers + 1] = tonumber(word)
    end
    return numbers
end

local added = numbers_of(ARGV.row)

local function merged(row, count)
    local numbers, words = numbers_of(row), {}
    for i = 1, count do
        local old = numbers[i] or 0
        words[i] = string.format('%.0f', i <= maxima and math.max(old, added[i]) or old + added[i])
    end
    return table.concat(words, ' ')
end

local fields, steps = {'totals'}, {}
for i = 1, REPEATS do
    local ring = repeated_args(i)
    local number = math.floor(now / ring.step_seconds)
    fields[#fields + 1] = string.format('%d:%d', ring.step_seconds, number % ring.size)
    steps[#fields] = number
end

local values = redis.call('HMGET', stats, unpack(fields))
local changes = {'totals', merged(values[1] or '', #added)}
for i = 2, #fields do
    local so_far = string.match(values[i] or '', string.format('^%d (.*)', steps[i])) or ''
    local row = merged(so_far, tonumber(ARGV.ring_columns))
    changes[2 * i - 1], changes[2 * i] = fields[i], string.format('%d %s', steps[i], row)
end
redis.call('HMSET', stats, unpack(changes))
return redis.call('EXPIRE', stats, ARGV.kept_seconds)
