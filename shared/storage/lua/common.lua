-- The files in this folder make one script, so each operation in `ops` is atomic.
-- A call is (operation, JSON arguments), and answers JSON. Times are Redis's, in milliseconds.

local ops = {}
local call = redis.call
local PLANNING = -1 -- the number of the part that cuts a job into its other parts
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...) return 'auxo:' .. table.concat({...}, ':') end

local function load(name)
  local flat, record = call('HGETALL', name), {}
  for i = 1, #flat, 2 do record[flat[i]] = flat[i + 1] end
  return flat[1] and record
end

local function save(name, record)
  local flat = {}
  for field, value in pairs(record) do flat[#flat + 1], flat[#flat + 2] = field, value end
  call('HSET', name, unpack(flat))
end

local function due(name, time) return call('ZRANGEBYSCORE', name, '-inf', time, 'LIMIT', 0, 500) end

-- A full Redis refuses a script whose first write adds data. One that starts with this goes on,
-- so that deleting, cancelling and failing work when space has run out.
local function even_if_full() call('DEL', key('nothing')) end
