
-- This follows an algorithm's Lua, and calls its run for each key of a batch.
--
-- KEYS[1]     what the batch is routed by: the settings, or on a sharded server the one key
-- KEYS[2]     the record of the sender's last run
-- KEYS[3...]  each key, and its side key
-- ARGV[1]     this run's number
-- ARGV[2]     how long to keep the record, in milliseconds
-- ARGV[3]     the version of the settings that the sender knows, or "*" not to look
-- ARGV[4...]  each key's argument; an empty one is not run
--
-- The reply is "run previous-run seconds microseconds," and for each key "length:reply", or
-- "!:" if it holds something else. If the settings have changed, it is "?" and the settings.

local values = redis.call('MGET', unpack(KEYS))

-- The client resends a run whose reply was lost. It must not be charged again.
local previous = values[2] and string.match(values[2], '^%d+') or '0'
if previous - ARGV[1] >= 0 then
  return values[2]
end
if ARGV[3] ~= '*' and ARGV[3] ~= string.match(values[1] or '', '^%w*') then
  return '?' .. (values[1] or '')
end

local clock = redis.call('TIME')
local time = clock[1] * 1000000 + clock[2]
local reply = {ARGV[1] .. ' ' .. previous .. ' ' .. clock[1] .. ' ' .. clock[2] .. ','}
for i = 4, #ARGV do
  local k = 2 * i - 5
  local text = ARGV[i] == '' and '' or run(KEYS[k], KEYS[k + 1], values[k], values[k + 1], ARGV[i], time)
  reply[i - 2] = text and string.format('%d:', #text) .. text or '!:'
end

reply = table.concat(reply)
redis.call('SET', KEYS[2], reply, 'PX', ARGV[2])
return reply
