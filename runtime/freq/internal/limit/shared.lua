-- The script of a rule is this file, then limit.lua or inflight.lua, then run.lua.
-- Times are Unix microseconds. These variables describe the key that is being run.

local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max
local format, match = string.format, string.match
local LEASE_LIFE = 10000 -- step.LeaseLife

local now
local process, limit, period, burst, ban, extend, holding, reset1, reset2 -- from the client
local finish, count, banned, paused, debt -- limit.State
local capacity -- the greatest cost that can pass

