-- Parts waiting for a worker. Owners take turns, and so do each owner's jobs.
-- A job of several parts has one more at the end, which combines them.
-- A job with a `parent` is an errand: a large view of the parent's result, or its migration.

local function unfinished(job) return job and (job.status == 'queued' or job.status == 'running') end

local function count(metric, amount) call('HINCRBYFLOAT', key('metrics'), metric, amount or 1) end

-- Buckets are powers of four, in milliseconds.
local function observe(metric, kind, ms)
  local bucket = math.ceil(math.log(math.max(ms, 4)) / math.log(4))
  count(table.concat({metric, kind, 4 ^ bucket}, ' '))
  count(table.concat({metric, kind, 'sum'}, ' '), ms)
end

local function enqueue(job, first, last, turn)
  for part = first, last do call('RPUSH', key('job', job.id, 'todo'), part) end
  call('INCRBY', key('waiting'), last - first + 1)
  call('ZADD', key('queue', job.owner), turn, job.id)
  call('ZADD', key('owners'), 'NX', call('HGET', key('served'), job.owner) or 0, job.owner)
end

-- Tells the workers that are listening, and counts them. An ACL may forbid channels.
local function announce(a) return tonumber(redis.pcall('PUBLISH', a.work_channel, '')) or 0 end

local function dequeue(job)
  call('ZREM', key('queue', job.owner), job.id)
  if call('EXISTS', key('queue', job.owner)) == 0 then call('ZREM', key('owners'), job.owner) end
end

local function drop_parts(job)
  local todo = key('job', job.id, 'todo')
  call('DECRBY', key('waiting'), call('LLEN', todo))
  call('DEL', todo)
  dequeue(job)
end

-- A deleted dataset's rows stay only while a job still has to read them.
local function release_rows(dataset)
  local name = key('dataset', dataset)
  if call('HEXISTS', name, 'deleted') == 0 or call('EXISTS', name .. ':blobs') == 0 then return end
  for _, id in ipairs(call('SMEMBERS', name .. ':jobs')) do
    if unfinished({status = call('HGET', key('job', id), 'status')}) then return end
  end
  release(name, ERASED)
end

local OUTPUTS = {result = true, fitted = true} -- all that an ended job keeps
local SUBMITTING_MS = 60000 -- a job's sources were read no longer than this before it was made

local function conclude(job, status, failure)
  local name = key('job', job.id)
  drop_parts(job)
  call('SREM', key('unfinished', job.owner), job.id)
  save(name, {status = status, finished_at = now, error = failure and cjson.encode(failure)})
  local erased_at = tonumber(call('HGET', key('erased_at'), job.owner) or 0)
  local outlived = job.restarted or erased_at > job.created_at - SUBMITTING_MS
  release(name, outlived and OUTLIVED or SPENT, OUTPUTS)
  if job.dataset then release_rows(job.dataset) end
  start_ageing('job', job.id)
  call('XADD', name .. ':ended', '*', 'status', status) -- wakes the long polls
  call('PEXPIRE', name .. ':ended', 5000)
  local kind = job.errand or job.kind
  count(table.concat({'jobs', kind, status}, ' '))
  if failure then count(table.concat({'job_failures', kind, failure.code}, ' ')) end
  if job.started_at then observe('run', kind, math.max(0, now - job.started_at)) end
end

-- The job that a lease still holds. A lease is "job part token".
local function leased(lease)
  local job = call('ZSCORE', key('leases'), lease) and load(key('job', string.match(lease, '^%S+')))
  return unfinished(job) and job
end

local function part_of(lease) return tonumber(string.match(lease, ' (%-?%d+) ')) end

-- The job goes to the back of its owner's queue, so one that cannot finish holds up no other.
local function give_back(lease, cause, wasted_ms)
  local job = leased(lease)
  call('ZREM', key('leases'), lease)
  abandon(lease)
  if not job then return end
  enqueue(job, part_of(lease), part_of(lease), now)
  save(key('job', job.id), {spent_ms = math.max(0, job.spent_ms - (wasted_ms or 0))})
  count(table.concat({'retries', job.kind, cause}, ' '))
end

-- Running time is the time during which some part was being worked on, so that waiting for a
-- turn and outages do not count. `ms` is how long the caller has worked since it last said so.
local function spend(job, ms)
  local spent = job.spent_ms + math.max(0, math.min(ms, now - (job.spent_at or 0)))
  save(key('job', job.id), {spent_ms = spent, spent_at = now})
  return spent
end

-- The parts and pieces of an earlier format may mean something else now, so the job starts over.
local function restart(job, format)
  local name = key('job', job.id)
  for _, lease in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
    if string.match(lease, '^%S+') == job.id then call('ZREM', key('leases'), lease) end
  end
  drop_parts(job)
  for _, blob in ipairs(call('HKEYS', name .. ':blobs')) do
    if blob == 'plan' or string.match(blob, '^piece ') then release_blob(name, blob, SPENT) end
  end
  save(name, {format = format, parts = 0, parts_done = 0, progress = 0, restarted = 1})
  enqueue(job, PLANNING, PLANNING, now)
end

local function inputs_of(job, part)
  local blobs = load(key('job', job.id, 'blobs')) or {}
  if job.dataset then blobs.cohort = call('HGET', key('dataset', job.dataset, 'blobs'), 'cohort') end
  if job.parent then blobs.subject = call('HGET', key('job', job.parent, 'blobs'), 'result') end
  for name in pairs(part ~= job.parts and blobs or {}) do
    if string.match(name, '^piece ') then blobs[name] = nil end
  end
  return blobs
end

function ops.claim(a)
  even_if_full()
  local owner = call('ZRANGE', key('owners'), 0, 0)[1]
  if not owner then return end
  local job = load(key('job', call('ZRANGE', key('queue', owner), 0, 0)[1]))
  local name = key('job', job.id)
  if tonumber(job.format) < a.format then restart(job, a.format) end
  local part = call('LPOP', name .. ':todo')
  call('DECR', key('waiting'))
  call('HSET', key('served'), owner, now)
  call('ZADD', key('owners'), now, owner)
  call('ZADD', key('queue', owner), now, job.id)
  if call('EXISTS', name .. ':todo') == 0 then dequeue(job) end
  if job.status == 'queued' then
    save(name, {status = 'running', started_at = now})
    observe('wait', job.errand or job.kind, math.max(0, now - job.created_at))
  end
  local lease = table.concat({job.id, part, a.token}, ' ')
  call('ZADD', key('leases'), now + a.lease_ms, lease)
  return {id = lease, job = job.id, owner = owner, kind = job.kind, errand = job.errand,
          part = part, blobs = inputs_of(job, part), spent_ms = job.spent_ms,
          more = call('EXISTS', key('owners')) == 1}
end

function ops.renew(a)
  even_if_full()
  local job = leased(a.lease)
  if not job then
    call('ZREM', key('leases'), a.lease)
    return
  end
  call('ZADD', key('leases'), now + a.lease_ms, a.lease)
  return {spent_ms = spend(job, a.worked_ms)}
end

local function replace_outputs(job, blobs, format)
  local name = key('job', job.parent)
  release(name, ERASED)
  hold(name, blobs)
  save(name, {format = format})
  save(key('job', job.id), {lifetime_ms = 0})
end

-- Takes a piece, the result, or the plan with its number of `parts`.
function ops.deliver(a)
  even_if_full()
  local job = leased(a.lease)
  local refused = job and cannot_hold(a.blobs, job.errand and 0 or a.max_stored_bytes)
  if refused then return decline(a.blobs, {refused = refused}) end
  call('ZREM', key('leases'), a.lease)
  if not job then return decline(a.blobs) end
  local name = key('job', job.id)
  if job.errand == 'migration' then replace_outputs(job, a.blobs, a.format) else hold(name, a.blobs) end
  if job.postponements then call('DEL', key('fault')) end
  spend(job, a.worked_ms)
  call('HINCRBYFLOAT', name, 'progress', a.share)
  if a.blobs.result then
    conclude(job, 'succeeded')
  elseif a.blobs.plan then
    save(name, {parts = a.parts})
    enqueue(job, 0, math.max(0, a.parts - 1), now) -- with no parts, 0 is the one that combines
    if a.parts > 1 then announce(a) end
  elseif call('HINCRBY', name, 'parts_done', 1) == tonumber(job.parts) then
    enqueue(job, job.parts, job.parts, 0)
  end
end

-- With `max_tries`, the part's process died, and the job fails only on that try.
function ops.fail(a)
  even_if_full()
  local job = leased(a.lease)
  if job and a.max_tries and call('HINCRBY', key('job', job.id), 'tries', 1) < a.max_tries then
    return give_back(a.lease, 'process_died')
  end
  call('ZREM', key('leases'), a.lease)
  abandon(a.lease)
  if job then conclude(job, 'failed', a.error) end
end

-- The store was full, or denied access. The part waits in `postponed` for its next try.
-- Parts that meet the fault at about the same time count as one try.
function ops.postpone(a)
  even_if_full()
  local job = leased(a.lease)
  note_fault(a.error)
  if not job then return ops.fail(a) end
  local name = key('job', job.id)
  if math.abs(now - (job.postponed_at or 0)) >= a.delay_ms then
    save(name, {postponed_at = now})
    if call('HINCRBY', name, 'postponements', 1) > a.max_postponements then return ops.fail(a) end
  end
  call('ZREM', key('leases'), a.lease)
  abandon(a.lease)
  call('ZADD', key('postponed'), now + a.delay_ms, a.lease)
  count(table.concat({'retries', job.kind, a.error.code}, ' '))
end

function ops.resume(a)
  even_if_full()
  for _, lease in ipairs(due(key('postponed'), now)) do
    local job = load(key('job', string.match(lease, '^%S+')))
    call('ZREM', key('postponed'), lease)
    if unfinished(job) then enqueue(job, part_of(lease), part_of(lease), now) end
  end
  announce(a)
end

function ops.give_back(a)
  even_if_full()
  give_back(a.lease, a.cause, a.wasted_ms)
  announce(a)
end

-- After the clock is set back, a time can lie further ahead than any that is ever given.
local function cap_times(name, latest)
  for _, member in ipairs(call('ZRANGEBYSCORE', name, latest + 1, '+inf')) do
    call('ZADD', name, latest, member)
  end
end

function ops.sweep(a)
  even_if_full()
  cap_times(key('leases'), now + a.lease_ms)
  cap_times(key('postponed'), now + a.lease_ms)
  cap_times(key('trash'), now + a.grace_ms)
  cap_times(key('owners'), now)
  for _, lease in ipairs(due(key('leases'), now)) do give_back(lease, 'lease_lost') end
  call('SET', key('worker'), now, 'PX', a.alive_ms)
  local waiting = tonumber(call('GET', key('waiting')) or 0)
  if waiting > 0 then announce(a) end
  return {waiting = waiting}
end
