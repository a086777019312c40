-- task_claim: one instant of a task goes to the first who asks. Asking again is harmless.
-- KEYS: claims
-- ARGV: instant:int, owner
-- Returns the instant's owner; '' if it is too old to tell.

local now = server_time()
local owner = read_claim(KEYS.claims, ARGV.instant, now)
if not owner then
    -- This starts with a removal, so a full Redis allows it.
    write_claim(KEYS.claims, ARGV.instant, ARGV.owner, now)
end
return owner or ARGV.owner
