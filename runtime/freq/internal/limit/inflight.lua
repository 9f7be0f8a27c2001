-- Permits that are held. The state is "paused", and then "process permits until" for
-- each process that holds any. Every run states anew what its process holds, so a lost
-- run costs nothing for long, and a dead process's permits lapse.

local HOLD_LIFE = 10000000
local others, heldByOthers, lastLapse

local function load(stored)
  finish, banned, paused, debt = 0, 0, 0, false
  others, heldByOthers, lastLapse = '', 0, 0
  if stored then
    local p, holders = match(stored, '^(%d+)([ %d]*)$')
    if not p then
      return false
    end
    paused = p + 0
    for holder, id, permits, lapse in string.gmatch(holders, '( (%d+) (%d+) (%d+))') do
      if id + 0 ~= process and lapse + 0 > now then
        others, heldByOthers, lastLapse = others .. holder, heldByOthers + permits, max(lastLapse, lapse + 0)
      end
    end
  end
  count = heldByOthers + holding
  return paused < 2 ^ 53
end

local function save()
  if count == heldByOthers then
    return format('%d', paused) .. others, max(paused, lastLapse)
  end
  local lapse = now + HOLD_LIFE
  return format('%d %d %d %d', paused, process, count - heldByOthers, lapse) .. others, max(paused, lapse)
end

local function clear() paused = 0 end
local function prepare() capacity = limit end
local function available() return limit - count end
local function readyAt() return now end
local function lease() return 0 end
local function pause(span) paused = max(paused, now + span) end
local function refund() end
local owe = refund

local function charge(permits)
  count = count + permits
  return 0
end

