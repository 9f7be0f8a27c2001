-- Appends an entry to a key's log, and shortens the log if it is given a newer snapshot.
-- Snapshots and entries are bytes that only package quota reads.
--
-- stored, reply  "born position size expires\n", a snapshot of that size, and the log.
--                The position is how many bytes of log have gone into the snapshot.
--                Each entry of the log starts with its time and a blank.
-- arg            "born position size lifetime\n", a snapshot or none, and an entry or none.
--
-- Times are in microseconds and the lifetime in milliseconds. 0 stands for never.

local function split(text)
  local born, position, size, time, body = string.match(text, '^(%d+) (%d+) (%d+) (%d+)\n()')
  if born then
    local rest = body + size
    return born + 0, position + 0, time + 0, string.sub(text, body, rest - 1), string.sub(text, rest)
  end
end

local function run(key, _, stored, _, arg, now)
  local born, position, expires, snapshot, log = now, 0, now, '', ''
  if stored then
    born, position, expires, snapshot, log = split(stored)
    if not born then
      return nil
    end
  end
  local seenBorn, seen, lifetime, newer, entry = split(arg)

  -- A sender that has not seen the whole log cannot know that a shorter life will do.
  local wanted = lifetime > 0 and now + lifetime * 1000 or 0
  if seenBorn == born and seen == position + #log or wanted == 0 or expires > 0 and wanted > expires then
    expires = wanted
  end

  if newer ~= '' and seenBorn == born and seen > position and seen <= position + #log then
    -- Two statements, as miniredis would assign position before it cut the log.
    log = string.sub(log, seen - position + 1)
    position, snapshot = seen, newer
  end
  if entry ~= '' then
    log = log .. string.format('%d ', now) .. entry
  end

  local value = string.format('%d %d %d %d\n', born, position, #snapshot, expires) .. snapshot .. log
  if not stored and entry == '' then
    return value
  end
  local command = {'SET', key, value}
  if expires > 0 then
    command[4], command[5] = 'PX', string.format('%d', math.max((expires - now) / 1000, 1))
  end
  -- A key of another type was read as missing. NX leaves it alone.
  table.insert(command, stored and 'XX' or 'NX')
  return redis.call(unpack(command)) and value or nil
end
