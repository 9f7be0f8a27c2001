-- Windows and spaced permits, as in limit.go. The state is "finish count banned paused".
-- A zero before a paused time marks it as a debt. Scripts that know of no debts read
-- that as a pause, and so do not forgive it.

local EXACT = 2 ^ 53
local interval, room -- of spaced permits: their distance, and that of a whole burst

local function load(stored)
  finish, count, banned, paused, debt = 0, 0, 0, 0, false
  if not stored then
    return true
  end
  local f, c, b, zero, p = match(stored, '^(%d+) (%d+) (%d+) (0?)(%d*)$')
  if not f or zero == '' and p == '' then
    return false
  end
  finish, count = f + 0, c + 0
  if b ~= '0' or p ~= '' then
    banned, paused, debt = b + 0, tonumber(p) or 0, zero == '0' and p ~= ''
  end
  return finish < EXACT and count < EXACT and banned < EXACT and paused < EXACT
end

-- save returns the state, and when it expires.
local function save()
  if banned + paused == 0 then
    return format('%d %d 0 0', finish, count), finish
  end
  return format(debt and '%d %d %d 0%d' or '%d %d %d %d', finish, count, banned, paused), max(finish, banned, paused)
end

local function clear()
  finish, count, banned, paused, debt = 0, 0, 0, 0, false
end

-- prepare comes before each request. It cuts finish to what this rate could have stored.
local function prepare()
  if burst > 0 then
    capacity, interval = burst, ceil(period / limit)
    room = burst * interval
    finish = min(finish, max(now, paused) + room)
    count = min(max(ceil((finish - now) / interval), 0), burst)
  else
    capacity = limit
    if finish <= now then
      count = 0
    elseif reset1 == 0 and finish > now + period then
      finish = now + period
    end
  end
end

local function windowEnd()
  return finish > now and finish or reset1 > now and reset1 or reset2 > now and reset2 or now + period
end

-- available returns how many permits there are, with those that are due within ahead.
local function available(ahead)
  if burst > 0 then
    return floor((now + ahead + room - max(finish, now)) / interval)
  end
  return paused > now and 0 or limit - count
end

local function readyAt(cost)
  if burst > 0 then
    return max(finish, now) + cost * interval - room
  end
  return count > limit - cost and finish or now
end

local function borrowUntil(time)
  if time > max(paused, now) then
    paused, debt = time, debt or paused <= now
  end
end

-- lease returns how many spare permits may go with those granted, of the left ones.
local function lease(spare, granted, left, ahead)
  if burst == 0 then
    return windowEnd() > now + LEASE_LIFE and min(spare, floor(left / 8)) or 0
  end
  -- Charged from the last instant at which they can be used, they come on top of no burst.
  local start = max(finish, now + LEASE_LIFE)
  local fits = floor((now + room / 2 - start) / interval) - granted
  if fits > 0 then
    finish = start
    return min(spare, fits)
  end
  -- For calls that wait, a permit used a little late is within what a late timer may add.
  return ahead > 0 and period >= 100 * LEASE_LIFE and min(spare, left) or 0
end

-- charge returns how long it is until the last of the permits is due.
local function charge(permits)
  if burst == 0 then
    finish, count = windowEnd(), count + permits
    return 0
  end
  finish, count = max(finish, now) + permits * interval, min(count + permits, burst)
  borrowUntil(finish - room)
  return finish - room - now
end

local function refund(permits, mark)
  if burst == 0 then
    if finish == mark then
      count = max(count - permits, 0)
      finish = count > 0 and finish or 0
    end
  elseif paused <= now or debt then
    local latest = finish == mark and now or max(now, finish - room)
    finish = finish - max(min(permits * interval, min(mark, finish) - latest), 0)
    paused = debt and min(paused, max(finish - room, 0)) or paused
  end
end

local function owe(permits, longest)
  if burst > 0 then
    finish = max(finish, min(max(finish, now) + permits * interval, now + room + longest))
    return borrowUntil(finish - room)
  end
  local excess = max(min(count + permits - limit, permits), 0)
  finish, count = windowEnd(), count + permits - excess
  if excess > 0 and longest > 0 then
    borrowUntil(min(max(finish, paused) + floor(excess * period / limit), finish + longest))
  end
end

local function pause(span)
  paused, debt = max(paused, now + span), false
  if burst > 0 then
    finish = max(finish, paused + room - interval)
  end
end

