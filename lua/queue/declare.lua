-- declare: puts a worker's declaration in force, unless it must give way to the one that is.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- KEYS: retention
-- ARGV: text, is_edited:int
-- core/store/queue/settings/declaration.h describes `text`, and when one gives way. The control
-- hash has
--   declaration  the text in force
--   declared_ms  when a worker last sent that text
--   replaced     JSON: under the SHA-1 of each text that lost its place, when it was last sent
-- Returns an enum declare_result.

local HELD_MS, REMEMBERED_MS, MAX_REPLACED = 30 * 1000, 10 * 60 * 1000, 16
local NOTHING_DECLARED = '{}'

local control, now = KEYS.control, server_time()
local now_ms = math.floor(now * 1000)
local old_text, declared_ms, replaced_json =
    unpack(redis.call('HMGET', control, 'declaration', 'declared_ms', 'replaced'))

if not old_text and ARGV.text == NOTHING_DECLARED then
    return DECLARATION_KEPT
end
pass_memory_limit(KEYS.notify)
if old_text == ARGV.text then
    redis.call('HSET', control, 'declared_ms', now_ms)
    return DECLARATION_KEPT
end

local replaced, remembered = {}, 0
for digest, sent_ms in pairs(cjson.decode(replaced_json or '{}')) do
    if math.abs(now_ms - sent_ms) < REMEMBERED_MS and remembered < MAX_REPLACED then
        replaced[digest], remembered = sent_ms, remembered + 1
    end
end

local function note_replaced(text)
    replaced[redis.sha1hex(text)] = now_ms
    redis.call('HSET', control, 'replaced', cjson.encode(replaced))
end

if old_text and math.abs(now_ms - declared_ms) < HELD_MS then
    if ARGV.text == NOTHING_DECLARED then
        return DECLARATION_DEFERRED
    elseif ARGV.is_edited == '0' and replaced[redis.sha1hex(ARGV.text)] then
        note_replaced(ARGV.text)
        return DECLARATION_DEFERRED
    end
end

local DEFAULTS = {
    rate = '0', period_ms = '0', concurrency = '0', by = BY_NONE, group_rate = '0',
    group_period_ms = '0', group_concurrency = '0', is_ordered = '0',
    keep_ms = tostring(DEFAULT_KEEP_MS), keep_bytes = tostring(DEFAULT_KEEP_BYTES),
}

-- What only the old one declares goes back to its default, and what neither does stays as it is.
local function changes_between(old, new)
    local settings = {}
    for name, default in pairs(DEFAULTS) do
        settings[name] = new and new[name] or old and old[name] and default
            or name == 'by' and '' or '-1'
    end
    return settings
end

local function declare_own_limits(set, old, new)
    for name in pairs(old) do
        new[name] = new[name] or {}
    end
    for name, own in pairs(new) do
        set_own_limits(set, name, changes_between(old[name], own))
    end
end

local old, new = cjson.decode(old_text or NOTHING_DECLARED), cjson.decode(ARGV.text)
local settings = changes_between(old, new)
write_retention(settings.keep_ms, settings.keep_bytes)
set_queue_limits(settings)
if set_grouping(settings) then
    set_group_limits(settings)
    local set = open_groups(group_keys(0), now)
    declare_own_limits(set, old.groups or {}, new.groups or {})
    begin_audit(set)
    save_groups(set)
end
wake_for_new_limits()

if ARGV.text == NOTHING_DECLARED then
    redis.call('HDEL', control, 'declaration', 'declared_ms', 'replaced')
    return DECLARATION_APPLIED
elseif old_text then
    note_replaced(old_text)
end
redis.call('HMSET', control, 'declaration', ARGV.text, 'declared_ms', now_ms)
return DECLARATION_APPLIED
