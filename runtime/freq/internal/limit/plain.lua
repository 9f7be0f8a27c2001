
-- Redis builds a script's functions anew on every run, which takes longer than the
-- commonest request does: permits that a key in use has room for, with nothing else to
-- heed. So that is decided here, and the rest of the script is built only when needed.

local plainArg, plainList, general

local function run(key, sideKey, stored, side, arg, now)
  if arg ~= plainArg then
    plainArg, plainList = arg, cjson.decode(arg)
  end
  local rule, q = plainList[1], plainList[2]
  local plain = stored and #plainList == 2 and q[1] == 0 and #q <= 6 -- a take, with no lease or claim
    and #rule <= 7 and (rule[5] or 0) == 0 and not (side and #side > SHORT_SIDE) -- no tally, reset or calendar
  local finish, count = string.match(plain and stored or '', '^(%d+) (%d+) 0 0$')
  if finish then
    local limit, period, burst, permits, left = rule[2], rule[3], rule[4] or 0, q[2] * q[3], finish - now
    if burst == 0 and left > 0 and left <= period and count + permits <= limit then
      stored = finish .. string.format(' %d 0 0', count + permits)
      redis.call('SET', key, stored, 'KEEPTTL')
      return stored .. ';;'
    end
    local interval = math.ceil(period / limit)
    left = math.max(left, 0) + permits * interval
    if left <= burst * interval then
      stored = string.format('%d %d 0 0', now + left, math.ceil(left / interval))
      redis.call('SET', key, stored, 'PX', string.format('%d', left / 1000 + 100))
      return stored .. ';;'
    end
  end
  general = general or build()
  return general(key, sideKey, stored, side, arg, now)
end
