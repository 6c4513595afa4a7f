-- Every blob is either held by a record or listed in `trash` with the time when it may go.
-- A blob is listed before it is written, so no crash leaves patient data unaccounted for.

local ERASED, SPENT = 0, 1 -- trash times: deleted by its owner; no longer needed by its job

local function owner_and_size(blob)
  local owner, size = string.match(blob, '^(.*)/(%d+)-')
  return owner, tonumber(size)
end

local function over_quota(blobs, limit)
  local owner, total = nil, 0
  for _, blob in pairs(blobs) do
    local size
    owner, size = owner_and_size(blob)
    total = total + size
  end
  return limit > 0 and total + (call('HGET', key('usage'), owner) or 0) > limit
end

-- Why these written blobs cannot be held, if there is a reason.
local function cannot_hold(blobs, limit)
  for _, blob in pairs(blobs) do
    if tonumber(call('ZSCORE', key('trash'), blob) or 0) <= now then return 'too_slow' end
  end
  return over_quota(blobs, limit) and 'max_stored_bytes'
end

local function hold(record, blobs)
  for name, blob in pairs(blobs) do
    call('HSET', record .. ':blobs', name, blob)
    call('HINCRBY', key('usage'), owner_and_size(blob))
    call('ZREM', key('trash'), blob)
  end
end

local function release(record, time, keep)
  for name, blob in pairs(load(record .. ':blobs') or {}) do
    if not (keep and keep[name]) then
      local owner, size = owner_and_size(blob)
      call('HDEL', record .. ':blobs', name)
      call('HINCRBY', key('usage'), owner, -size)
      call('ZADD', key('trash'), time, blob)
    end
  end
end

-- Turns down an operation, and lets go of the blobs that were written for it.
local function decline(blobs, answer)
  for _, blob in pairs(blobs) do call('ZADD', key('trash'), 'XX', ERASED, blob) end
  return answer
end

-- Lets go of what was being written under a lease, once a last write has had time to land.
local function abandon(lease)
  local token = string.match(lease, '%S+$')
  for _, blob in ipairs(call('ZRANGEBYSCORE', key('trash'), now, '+inf')) do
    if string.find(blob, token, 1, true) then call('ZADD', key('trash'), now + 5000, blob) end
  end
end

function ops.reserve(a)
  call('SET', key('storage'), a.storage, 'NX')
  if over_quota(a.blobs, a.max_stored_bytes) then return {refused = 'max_stored_bytes'} end
  for _, blob in pairs(a.blobs) do call('ZADD', key('trash'), now + a.grace_ms, blob) end
end

function ops.trash() return {blobs = table.concat(due(key('trash'), now), ' ')} end

function ops.purged(a)
  even_if_full()
  for _, blob in ipairs(a.blobs) do
    if tonumber(call('ZSCORE', key('trash'), blob)) ~= SPENT then call('INCR', key('erasures')) end
    call('ZREM', key('trash'), blob)
  end
end
