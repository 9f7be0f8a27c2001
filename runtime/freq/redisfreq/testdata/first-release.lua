-- One run of the limiter: the state changes of package step, in microseconds.
-- It replies with the time and the states that it found, from which the client
-- works out each verdict with the Go step.
--
-- KEYS[1], ARGV[1]  the record of the sender's last run; this run's number
-- KEYS[i], ARGV[i]  a state; a JSON array of the rule's five numbers and then
--                   three for each operation: kind, amount, detail
-- ARGV[#KEYS + 1]   how long to keep the record, in milliseconds
--
-- Reply: "run previous-run seconds microseconds,state,state,...". A state is
-- empty if its key is missing, and "!" if the key holds something else.
--
-- There are no functions, as Redis would build them anew on every run.

local TAKE, TAKE_PATIENTLY, REFUND = 0, 1, 2 -- the other kind is a pause
local EXACT = 2 ^ 53
local KEYS, ARGV, call, format, match = KEYS, ARGV, redis.call, string.format, string.match

local reply = call('MGET', unpack(KEYS))

-- The client resends a run whose reply was lost. It must not be charged again.
local previous = reply[1] and match(reply[1], '^%d+') or '0'
if previous - ARGV[1] >= 0 then
  return reply[1]
end

local time = call('TIME')
local now = time[1] * 1000000 + time[2]
reply[1] = ARGV[1] .. ' ' .. previous .. ' ' .. time[1] .. ' ' .. time[2]

local ops
for k = 2, #KEYS do
  local stored = reply[k]
  local wasFinish, wasCount, wasBanned, wasPaused = 0, 0, 0, 0
  local ours = true
  if stored then
    local f, c, b, p = match(stored, '^(%d+) (%d+) (%d+) (%d+)$')
    if f then
      wasFinish, wasCount = f + 0, c + 0
      wasBanned, wasPaused = b == '0' and 0 or b + 0, p == '0' and 0 or p + 0
    end
    ours = f and wasFinish < EXACT and wasCount < EXACT and wasBanned < EXACT and wasPaused < EXACT
  end

  if k == 2 or ARGV[k] ~= ARGV[k - 1] then
    ops = cjson.decode(ARGV[k])
  end
  local limit, period, interval, ban, extend = ops[1], ops[2], ops[3], ops[4], ops[5] == 1
  local finish, count, banned, paused = wasFinish, wasCount, wasBanned, wasPaused
  for i = 6, #ops, 3 do
    local kind, amount, detail = ops[i], ops[i + 1], ops[i + 2]

    if kind == TAKE or kind == TAKE_PATIENTLY then -- step.Take, detail times over
      for _ = 1, detail do
        local used, ending, ready = 0, now + period, 0
        if interval > 0 then
          local room = limit * interval
          finish = math.min(finish, math.max(now, paused) + room)
          ending = math.max(finish, now) + amount * interval
          ready = ending - room
          if finish > now then
            used = math.min(math.ceil((finish - now) / interval), limit)
          end
        elseif finish > now then
          finish = finish < ending and finish or ending
          used, ending = count, finish
          ready = used > limit - amount and ending or 0
        end

        if banned > now then
          if extend and kind == TAKE then
            banned = math.max(banned, now + ban)
          end
        elseif paused > now then
          break
        elseif ready <= now then
          finish, count = ending, used + amount
        elseif ban > 0 and kind == TAKE then
          banned = math.max(now + ban, ready)
        end
      end

    elseif kind == REFUND then -- step.Refund, with detail as the receipt
      if finish == detail then
        count = math.max(count - amount, 0)
        if interval > 0 then
          finish = finish - amount * interval
        elseif count == 0 then
          finish = 0
        end
      end

    else -- step.Pause
      paused = math.max(paused, now + amount)
      if interval > 0 then
        finish = math.max(finish, paused + (limit - 1) * interval)
      end
    end
  end

  local sameTimes = finish == wasFinish and banned == wasBanned and paused == wasPaused
  if ours and not (sameTimes and count == wasCount) then
    local state = banned + paused == 0 and format('%d %d 0 0', finish, count)
      or format('%d %d %d %d', finish, count, banned, paused)
    if sameTimes then
      call('SET', KEYS[k], state, 'KEEPTTL')
    else
      -- The margin is there as Redis counts from an instant a little before now.
      local ttl = format('%d', (math.max(finish, banned, paused, now) - now) / 1000 + 100)
      -- MGET reads a key of another type as missing; NX leaves such a key alone.
      ours = call('SET', KEYS[k], state, 'PX', ttl, stored and 'XX' or 'NX')
    end
  end
  reply[k] = ours and (stored or '') or '!'
end

reply = table.concat(reply, ',')
call('SET', KEYS[1], reply, 'PX', ARGV[#KEYS + 1])
return reply
