-- Which group a payload belongs to. docs/groups.md lists the values of `by`.

-- cjson rounds long integers, and so would join the groups of neighbouring ids.
local function number_text(payload, name, number)
    if number % 1 ~= 0 then
        return tostring(number)
    elseif math.abs(number) >= 2 ^ 53 then
        local pattern = '"' .. string.gsub(name, '%p', '%%%0') .. '"%s*:%s*(%-?%d+)'
        for digits in string.gmatch(payload, pattern) do
            if tonumber(digits) == number then
                return digits
            end
        end
    end
    return string.format('%.0f', number)
end

local function scalar_text(payload, name, value)
    local kind = type(value)
    return kind == 'string' and value or kind == 'number' and number_text(payload, name, value)
        or kind == 'boolean' and tostring(value) or nil
end

local function member_of(value, name)
    if type(value) ~= 'table' then
        return nil
    elseif value[name] == nil and string.find(name, '^%d+$') then
        return value[name + 1]
    end
    return value[name]
end

-- Follows path[first..] through the properties of a PHP job.
local function read_property(job, path, first)
    local command, at = member_of(job.data, 'command'), 1
    if type(command) ~= 'string' then
        return nil
    end
    for i = first, #path do
        at = at and php_member(command, at, path[i])
    end
    return at and php_scalar(command, at)
end

local function read_path(payload, job, path)
    local value = job
    for _, name in ipairs(path) do
        value = member_of(value, name)
    end
    return scalar_text(payload, path[#path], value)
        or path[1] == 'data' and read_property(job, path, 2)
end

local function read_context(job, key)
    for _, part in ipairs({'data', 'hidden'}) do
        local value = member_of(member_of(job['illuminate:log:context'], part), key)
        if type(value) == 'string' then
            local model_key = string.sub(value, 1, 1) == 'O' and php_member(value, 1, 'id')
            return php_scalar(value, model_key or 1)
        end
    end
end

local function read_tag(job, prefix)
    for _, tag in ipairs(type(job.tags) == 'table' and job.tags or {}) do
        if type(tag) == 'string' and string.sub(tag, 1, #prefix) == prefix then
            return tag
        end
    end
end

local function read_group_value(payload, job, kind, rest, path)
    if kind == 'group' then
        return scalar_text(payload, 'group', job.group) or read_property(job, {'messageGroup'}, 1)
    elseif kind == 'job' then
        return scalar_text(payload, '', job.displayName) or scalar_text(payload, '', job.job)
    elseif kind == 'context' then
        return read_context(job, rest)
    elseif kind == 'tag' then
        return read_tag(job, rest)
    end
    return read_path(payload, job, path)
end

-- A value that is too long, or that no argument or variable could hold, is named by its digest.
local function group_name_of(value)
    if #value <= MAX_GROUP_BYTES and not string.find(value, '\0', 1, true) then
        return value
    end
    return string.match(string.sub(value, 1, 64), '^[ -~]*') .. '~' .. redis.sha1hex(value)
end

-- cjson refuses half of a surrogate pair, which JavaScript writes when it cuts a text in an emoji.
-- Whole pairs are hidden behind a control character while the halves are replaced.
local function decode_leniently(payload)
    local is_decoded, job = pcall(cjson.decode, payload)
    if is_decoded then
        return job
    end
    payload = string.gsub(payload, '\\u([dD][89abAB]%x%x)\\u([dD][c-fC-F])', '\1%1\1%2')
    payload = string.gsub(payload, '\\u[dD][89a-fA-F]%x%x', '\\ufffd')
    return select(2, pcall(cjson.decode, (string.gsub(payload, '\1', '\\u'))))
end

-- Returns a function from any bytes at all to the name of their group: '' if they have no value.
local function group_reader(by)
    local kind, rest = string.match(by, '^(%a*).?(.*)')
    local path = {kind == 'data' and 'data' or nil}
    for name in string.gmatch(rest, '[^.]+') do
        path[#path + 1] = name
    end

    return function(payload)
        local job = decode_leniently(payload)
        local value = type(job) == 'table' and read_group_value(payload, job, kind, rest, path)
        return value and group_name_of(value) or ''
    end
end
