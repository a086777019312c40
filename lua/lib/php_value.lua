-- Reads single values out of what PHP's serialize() wrote. A value is named by its position.

local php_tokens_read = 0 -- by the whole script

-- Returns where the token at `at` ends, the change in depth, and its text if it is a scalar.
-- Returns nil for anything malformed.
local function php_token(text, at)
    local kind = string.sub(text, at, at)
    php_tokens_read = php_tokens_read + 1
    if kind == 's' or kind == 'E' then
        local size, first = string.match(text, '^.:(%d%d?%d?%d?%d?%d?%d?%d?):"()', at)
        return size and first + size + 2, 0, size and string.sub(text, first, first + size - 1)
    elseif kind == '}' then
        return at + 1, -1
    elseif kind == 'a' or kind == 'O' then
        return string.match(text, kind == 'a' and '^a:%d+:{()' or '^O:%d+:"[^"]*":%d+:{()', at), 1
    elseif kind == 'C' then
        local size, first = string.match(text, '^C:%d+:"[^"]*":(%d%d?%d?%d?%d?%d?%d?%d?):{()', at)
        return size and first + size + 1, 0
    end
    local value, after = string.match(text, '^%a:?([^;]*);()', at)
    if kind == 'b' then
        return after, 0, tostring(value == '1')
    end
    return after, 0, (kind == 'i' or kind == 'd') and value or nil
end

-- The text of a string, number or boolean, or the name of an enum's case; else nil.
local function php_scalar(text, at)
    local _, _, value = php_token(text, at)
    return value and string.sub(text, at, at) == 'E' and string.match(value, '[^:]*$') or value
end

local MAX_PHP_TOKENS = 8000

-- The member `name` of an array or object, whatever its visibility; or nil. Past MAX_PHP_TOKENS it
-- takes the next property of that name at any depth.
local function php_member(text, start, name)
    local at, depth = php_token(text, start)
    local is_key, last_token = true, php_tokens_read + MAX_PHP_TOKENS
    if not string.find(text, name, start, true) then
        return nil
    end
    while at and depth > 0 do
        if php_tokens_read > last_token then
            local _, last = string.find(text, name .. '";', at, true)
            return last and last + 1
        end
        local after, change, value = php_token(text, at)
        if is_key and value and (value == name or string.match(value, '^%z.*%z(.*)') == name) then
            return after
        end
        at, depth = after, depth + (change or 0)
        is_key = depth == 1 and not is_key
    end
end
