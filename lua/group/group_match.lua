-- group_match: which of some payloads belong to a group. Changes nothing.
-- QUEUE: control
-- ARGV: name
-- Then come the payloads. In a queue with no groups, those that were dispatched to it belong to it.
-- Returns 1 or 0 for each, or for as many as it has time for.

local by = redis.call('HGET', KEYS.control, 'by') or BY_NONE
local read_name, matches = group_reader(by == BY_NONE and BY_GROUP or by), {}

for i = FIXED_ARGS + 1, #ARGV do
    matches[#matches + 1] = read_name(ARGV[i]) == ARGV.name and 1 or 0
    if php_tokens_read >= MAX_PHP_TOKENS then
        break
    end
end
return matches
