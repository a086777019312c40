-- stats_add: adds a row of numbers to a queue's totals, and to the present step of each ring.
-- KEYS: stats
-- ARGV: the row, how many leading numbers are maxima, how many the rings keep, seconds to live;
--       for each ring: the seconds in a step, size
-- Returns 1.
-- A ring overwrites itself, so it needs no trimming. Its steps are numbered from the Unix epoch,
-- and the field 'SECONDS:PLACE' holds 'NUMBER ROW'. core/store/queue/stats.c reads them.

--#include clock

local stats, maxima, now = KEYS[1], tonumber(ARGV[2]), server_time()

local function numbers_of(row)
    local numbers = {}
    for word in string.gmatch(row, '%d+') do
        numbers[#numbers + 1] = tonumber(word)
    end
    return numbers
end

local added = numbers_of(ARGV[1])

local function merged(row, count)
    local numbers, words = numbers_of(row), {}
    for i = 1, count do
        local old = numbers[i] or 0
        words[i] = string.format('%.0f', i <= maxima and math.max(old, added[i]) or old + added[i])
    end
    return table.concat(words, ' ')
end

local fields, steps = {'totals'}, {}
for i = 5, #ARGV, 2 do
    local number = math.floor(now / ARGV[i])
    fields[#fields + 1] = string.format('%d:%d', ARGV[i], number % ARGV[i + 1])
    steps[#fields] = number
end

local values = redis.call('HMGET', stats, unpack(fields))
local changes = {'totals', merged(values[1] or '', #added)}
for i = 2, #fields do
    local so_far = string.match(values[i] or '', string.format('^%d (.*)', steps[i])) or ''
    local row = merged(so_far, tonumber(ARGV[3]))
    changes[2 * i - 1], changes[2 * i] = fields[i], string.format('%d %s', steps[i], row)
end
redis.call('HMSET', stats, unpack(changes))
return redis.call('EXPIRE', stats, ARGV[4])
