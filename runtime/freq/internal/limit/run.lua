-- Runs one key's requests.
--
-- The argument is a JSON array of arrays of numbers, each without the zeros at its end.
-- The first describes the rule and the process, and the others are requests.
--
-- The reply is "state;side;answers". The side is "tally offset reset limit period", or
-- nothing if none of that is news. An answer is "granted count delay mark refusal wait".
-- That of the last request is left out if it was granted in full, to be used at once.
--
-- The side key holds what the state has no place for, as a JSON array: the tally and its
-- time, and then, if any of it is set, the variables of readSide.

local TAKE, CANCEL, SETTLE, PAUSE, RESET, SET_RATE, CLAIM, WITHDRAW = 0, 1, 3, 4, 5, 6, 8, 9 -- step.Kind
local REFUSED, BANNED, PAUSED, PASSED, TOO_LARGE = 0, 1, 2, 3, 4 -- step.Outcome
local POLL_EVERY, CLAIM_LIFE = 500000, 250000 -- step.PollEvery, step.ClaimLife
local MIN_MEMORY = 2000000

local side, sideChanged -- nil until readSide

local function readSide(stored)
  if not side then
    local n = stored and match(stored, '^%[%d[%d,]*%d%]$') and not match(stored, ',,') and cjson.decode(stored) or {}
    side = {
      tally = n[1] or 0, talliedAt = n[2] or 0, written = n[3] or 0,
      offset = n[4] or 0, -- how far Redis's clock has been set back
      ruleReset = n[5] or 0, keyReset = n[6] or 0, limit = n[7] or 0, period = n[8] or 0,
      -- The claim: the place of the process that is to go next.
      claimant = n[9] or 0, priority = (n[10] or 1) - 1, since = n[11] or 0,
      cost = n[12] or 0, due = n[13] or 0, lapse = n[14] or 0,
    }
  end
end

local function writeSide(key, expiry)
  local s = side
  local text = format('[%d,%d', s.tally, s.talliedAt)
  if s.offset + s.ruleReset + s.keyReset + s.limit > 0 or s.lapse > now or banned > now or paused > now and not debt then
    text = text .. format(',%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d', now, s.offset, s.ruleReset, s.keyReset,
      s.limit, s.period, s.claimant, s.priority + 1, s.since, s.cost, s.due, s.lapse)
  end
  if s.limit > 0 then
    return redis.call('SET', key, text .. ']')
  end
  local life = max(expiry - now, period, MIN_MEMORY, s.keyReset > 0 and ban or 0)
  redis.call('SET', key, text .. ']', 'PX', format('%d', life / 1000 + 100))
end

-- yields reports whether another process has a claim that goes first.
local function yields(priority, waited)
  return side and side.lapse > now and side.claimant ~= process
    and (side.priority > priority or side.priority == priority and side.since <= now - waited)
end

local function claim(cost, priority, waited, due, lapse)
  side.claimant, side.priority, side.since, side.cost = process, priority, max(now - waited, 0), cost
  side.due, side.lapse, sideChanged = due, lapse + CLAIM_LIFE, true
end

local function withdraw()
  if side.claimant == process then
    side.claimant, side.lapse, sideChanged = 0, 0, true
  end
end

-- refuse returns why a cost cannot pass, and the least time until it could.
local function refuse(cost, mayBan, behind)
  local ready, outcome = readyAt(cost), REFUSED
  if banned > now then
    outcome = BANNED
    if extend and mayBan then
      banned = max(banned, now + ban)
    end
  elseif paused > now then
    outcome = debt and REFUSED or PAUSED
  elseif ban > 0 and mayBan and not behind then
    outcome, banned = BANNED, max(now + ban, ready)
  end
  if behind and period > 0 then
    ready = max(ready, side.due, now + 5000)
  end
  return outcome, max(ready, banned, paused, now) - now
end

-- take returns the permits granted, and the answer unless that goes without saying.
local function take(q, last)
  local cost, times, ahead, priority, spare, more, waited = q[2], q[3], q[5] or 0, q[6] or 0, q[7] or 0, q[8] or 0, q[9] or 0
  if cost > capacity then
    return 0, format('0 0 0 0 %d 0 ', TOO_LARGE)
  end
  local wanted, granted, delay, behind = cost * times + more, 0, 0, yields(priority, waited)
  if banned <= now and (paused <= now or debt) then
    local left = behind and available(0) - side.cost or available(ahead)
    if left >= cost then
      granted = left >= wanted and wanted or left - left % cost
      if spare > 0 and granted == wanted and not behind then
        granted = granted + lease(spare, granted, left - granted, ahead)
      end
      delay = charge(granted)
    end
  end

  local outcome, wait = PASSED, 0
  if granted < wanted then
    outcome, wait = refuse(cost, q[4] == 1 and granted < cost * times, behind)
    if q[10] and not behind then
      claim(min(wanted - granted, 2 ^ 53), priority, granted > 0 and 0 or waited, now + wait, now + min(wait, POLL_EVERY) + ahead)
    end
  elseif q[10] then
    withdraw()
  end
  if last and granted == wanted and delay <= 0 then
    return granted, ''
  end
  return granted, format('%d %d %d %d %d %d ', granted, count, delay, finish, outcome, wait)
end

local function update(kind, q)
  local amount = q[2] or 0
  if kind == CANCEL or kind == SETTLE then
    if amount > 0 then
      owe(amount, q[4] or 0)
    elseif kind == SETTLE or finish == q[3] then
      refund(0 - amount, q[3] or 0)
    end
  elseif kind == PAUSE then
    pause(q[4] or 0)
  elseif kind == RESET then
    clear()
    side.keyReset, sideChanged = max(now, side.keyReset + 1), true
  elseif kind == SET_RATE then
    side.limit, side.period, sideChanged = amount, q[3] or 0, true
  elseif kind == CLAIM and not yields(q[6] or 0, q[9] or 0) then
    claim(amount, q[6] or 0, q[9] or 0, now, now + POLL_EVERY)
  elseif kind == WITHDRAW then
    withdraw()
  end
end

local lastArg, list

local function run(key, sideKey, stored, storedSide, arg, time)
  if arg ~= lastArg then
    lastArg, list = arg, cjson.decode(arg)
  end
  local rule = list[1]
  local report, ruleReset = rule[5], rule[9] or 0
  process, burst, ban, extend, holding = rule[1], rule[4] or 0, rule[6] or 0, rule[7] == 1, rule[8] or 0
  now, reset1, reset2, side, sideChanged = time, rule[10] or 0, rule[11] or 0, nil, false
  if ruleReset > 0 or storedSide and #storedSide > SHORT_SIDE then
    readSide(storedSide)
    if side.written - time > side.offset then
      side.offset, sideChanged = side.written - time, true
    end
    now = time + side.offset
  end
  if not load(stored) then
    return nil
  end
  if ruleReset > 0 and ruleReset > side.ruleReset then
    clear()
    side.ruleReset, sideChanged = ruleReset, true
  end

  local wasFinish, wasBanned, wasPaused, total, answers = finish, banned, paused, 0, {}
  limit, period = rule[2], rule[3] or 0
  for i = 2, #list do
    local q = list[i]
    if q[1] ~= TAKE or q[10] then
      readSide(storedSide)
    end
    if side and side.limit > 0 then
      limit, period = side.limit, side.period
    elseif side then
      limit, period = rule[2], rule[3] or 0
    end
    prepare()
    if q[1] == TAKE then
      local granted, answer = take(q, i == #list)
      total, answers[#answers + 1] = total + granted, answer
    else
      update(q[1], q)
    end
  end

  answers = table.concat(answers)
  local state, expiry = save()
  if state ~= stored and (stored or expiry > now) then
    if stored and period > 0 and not sideChanged and finish == wasFinish and banned == wasBanned and paused == wasPaused then
      redis.call('SET', key, state, 'KEEPTTL')
    else
      -- The margin is there as Redis counts from an instant a little before now.
      local life = format('%d', max(expiry - now, 0) / 1000 + 100)
      -- MGET reads a key of another type as missing; NX leaves such a key alone.
      if not redis.call('SET', key, state, 'PX', life, stored and 'XX' or 'NX') then
        return nil
      end
      if banned > now or paused > now and not debt then
        readSide(storedSide)
      end
      sideChanged = side ~= nil
    end
  end
  if report and report > 0 then
    readSide(storedSide)
    local faded = side.tally * math.exp(min(side.talliedAt - now, 0) / max(period, MIN_MEMORY))
    side.tally, side.talliedAt, sideChanged = min(floor(faded + 1000 * (report - 1 + total)), 2 ^ 62), now, true
  end
  if not side then
    return state .. ';;' .. answers
  end
  if sideChanged then
    writeSide(sideKey, expiry)
  end
  return format('%s;%d %d %d %d %d;%s', state, side.tally, side.offset, side.keyReset, side.limit, side.period, answers)
end
