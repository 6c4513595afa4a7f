-- Parts waiting for a worker. Owners take turns, and so do each owner's jobs.
-- A job of several parts has one more at the end, which combines them.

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

local function dequeue(job)
  call('ZREM', key('queue', job.owner), job.id)
  if call('EXISTS', key('queue', job.owner)) == 0 then call('ZREM', key('owners'), job.owner) end
end

local function conclude(job, status, failure)
  local name = key('job', job.id)
  call('DECRBY', key('waiting'), call('LLEN', name .. ':todo'))
  call('DEL', name .. ':todo')
  dequeue(job)
  call('SREM', key('unfinished', job.owner), job.id)
  save(name, {status = status, finished_at = now, error = failure})
  release(name, SPENT, {order = true, cohort = true, result = true, fitted = true})
  start_ageing('job', job.id)
  call('XADD', name .. ':ended', '*', 'status', status) -- wakes the long polls
  call('PEXPIRE', name .. ':ended', 5000)
  count(table.concat({'jobs', job.kind, status}, ' '))
  if job.started_at then observe('run', job.kind, now - job.started_at) end
end

-- The job that a lease still holds. A lease is "job part token".
local function leased(lease)
  local job = call('ZSCORE', key('leases'), lease) and load(key('job', string.match(lease, '^%S+')))
  return unfinished(job) and job
end

local function part_of(lease) return tonumber(string.match(lease, ' (%d+) ')) end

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

function ops.claim(a)
  local owner = call('ZRANGE', key('owners'), 0, 0)[1]
  if not owner then return end
  local job = load(key('job', call('ZRANGE', key('queue', owner), 0, 0)[1]))
  local name = key('job', job.id)
  local part = call('LPOP', name .. ':todo')
  call('DECR', key('waiting'))
  call('HSET', key('served'), owner, now)
  call('ZADD', key('owners'), now, owner)
  call('ZADD', key('queue', owner), now, job.id)
  if call('EXISTS', name .. ':todo') == 0 then dequeue(job) end
  if job.status == 'queued' then
    save(name, {status = 'running', started_at = now})
    observe('wait', job.kind, now - job.created_at)
  end
  local lease = table.concat({job.id, part, a.token}, ' ')
  call('ZADD', key('leases'), now + a.lease_ms, lease)
  local blobs = load(name .. ':blobs')
  if job.dataset then blobs.cohort = call('HGET', key('dataset', job.dataset, 'blobs'), 'cohort') end
  if part ~= job.parts then blobs = {order = blobs.order, cohort = blobs.cohort} end
  return {id = lease, job = job.id, owner = owner, kind = job.kind, part = part, blobs = blobs,
          spent_ms = job.spent_ms, more = call('EXISTS', key('owners')) == 1}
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

function ops.deliver(a)
  even_if_full()
  local job = leased(a.lease)
  local refused = job and cannot_hold(a.blobs, a.max_stored_bytes)
  if refused then return decline(a.blobs, {refused = refused}) end
  call('ZREM', key('leases'), a.lease)
  if not job then return decline(a.blobs) end
  local name = key('job', job.id)
  hold(name, a.blobs)
  spend(job, a.worked_ms)
  call('HINCRBYFLOAT', name, 'progress', a.share)
  if a.blobs.result then
    conclude(job, 'succeeded')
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

function ops.give_back(a)
  even_if_full()
  give_back(a.lease, a.cause, a.wasted_ms)
end

function ops.sweep(a)
  even_if_full()
  for _, lease in ipairs(due(key('leases'), now)) do give_back(lease, 'lease_lost') end
  call('SET', key('worker'), now, 'PX', a.alive_ms)
  return {waiting = tonumber(call('GET', key('waiting')) or 0)}
end
