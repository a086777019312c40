-- The deleted jobs that may have keys of their own, for core/store/queue/job_keys.c to see to.
local remains = {}

local function note_remains(payload)
    if string.sub(payload, -13) ~= '"attempts":0}' or string.find(payload, '"keep":', 1, true) then
        remains[#remains + 1] = payload
    end
end
