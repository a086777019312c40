-- task_control: a field of the schedule's control is set or removed.
-- KEYS: control, history
-- ARGV: field, value
-- A value of '' removes the field.
-- Returns 1 if the field is new or was removed, else 0.

pass_memory_limit(KEYS.history)
if ARGV.value == '' then
    return redis.call('HDEL', KEYS.control, ARGV.field)
end
return redis.call('HSET', KEYS.control, ARGV.field, ARGV.value)
