--#include front
--#include places

-- Like take_census, for the jobs that run now or next. A job that is retried again and again is
-- among them at any one moment, though it may slip past a census of many steps each time.
local function visit_moving(places, visit)
    for _, place in ipairs({RESERVED, READY, DELAYED}) do
        local command = ({'ZRANGE', 'LRANGE', 'ZREVRANGE'})[place]
        local size = redis.call(place == READY and 'LLEN' or 'ZCARD', places[place])
        for i, job in ipairs(read_front(command, places[place], math.min(size, 300))) do
            visit(job, place, place == READY and i - 1 or nil)
        end
    end
end
