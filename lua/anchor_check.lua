-- Goes before every script behind Codis, and takes off the keys and arguments that
-- core/redis/topology/codis_anchor.h adds.
-- KEYS: the anchors, then the script's own
-- ARGV: the script's own, then 1 if some key has no hash tag, and the number of anchors
do
    local is_here = true
    for _ = 1, tonumber(table.remove(ARGV)) do
        is_here = redis.call('EXISTS', table.remove(KEYS, 1)) == 1 and is_here
    end
    -- Codis holds a call back only while its first key is in transit, and others may be.
    if table.remove(ARGV) == '1' then
        local transfer = redis.pcall('slotsmgrt-async-status')
        is_here = is_here and not (transfer and type(transfer[#transfer]) == 'table')
    end
    if not is_here then
        return {err = 'NOANCHOR the keys may be on another server'}
    end
end
