-- The failed store: a sorted set of ids by time, and a hash with three fields for each id.
-- A job that failed while Redis was full has no history.
-- Gives the fields of a record's summary, history and payload.
local function record_fields(id)
    return 's:' .. id, 'h:' .. id, 'p:' .. id
end
