-- Making and deleting datasets and jobs. A deleted dataset's record stays until its last job goes.

local function erase_if_unused(dataset)
  local name = key('dataset', dataset)
  if call('HEXISTS', name, 'deleted') == 1 and call('EXISTS', name .. ':jobs') == 0 then erase(name) end
end

local delete = {}

function delete.job(job)
  if unfinished(job) then conclude(job, 'cancelled') end
  local name = key('job', job.id)
  unlist('job', job)
  if job.parent then -- erasing the parent rewrites the log
    release(name, SPENT)
    call('DEL', name)
    call('SREM', key('job', job.parent, 'errands'), job.id)
    return
  end
  for _, id in ipairs(call('SMEMBERS', name .. ':errands')) do delete.job(load(key('job', id))) end
  erase(name)
  if job.dataset then
    call('SREM', key('dataset', job.dataset, 'jobs'), job.id)
    erase_if_unused(job.dataset)
  end
end

function delete.dataset(dataset)
  unlist('dataset', dataset)
  save(key('dataset', dataset.id), {deleted = 1})
  call('HDEL', key('dataset', dataset.id), 'label', 'summary')
  release_rows(dataset.id)
  erase_if_unused(dataset.id)
end

local function declined(a, refused)
  local answer = replayed(a)
  refused = refused or cannot_hold(a.blobs, a.max_stored_bytes)
  if answer or refused then return decline(a.blobs, answer or {refused = refused}) end
end

local function crowded(a)
  local is_full = call('SCARD', key('unfinished', a.owner)) >= a.max_unfinished_jobs
  return a.type == 'job' and is_full and 'max_unfinished_jobs'
end

-- Asked before a request is read: what it made last time, or why it cannot be taken now.
function ops.admit(a) return replayed(a) or crowded(a) and {refused = crowded(a)} end

function ops.create_dataset(a)
  local answer = declined(a)
  if answer then return answer end
  local name = create(a)
  start_ageing('dataset', a.id)
  return load(name)
end

-- A job that comes with its result has succeeded already.
function ops.create_job(a)
  local dataset = a.fields.dataset
  local answer = declined(a,
    dataset and not visible({type = 'dataset', id = dataset, owner = a.owner}) and 'not_found'
    or crowded(a))
  if answer then return answer end
  local name = create(a)
  save(name, {status = 'queued', progress = 0, spent_ms = 0})
  call('SADD', key('unfinished', a.owner), a.id)
  if dataset then call('SADD', key('dataset', dataset, 'jobs'), a.id) end
  if a.blobs.result then
    save(name, {started_at = now})
    conclude(load(name), 'succeeded')
    return load(name)
  end
  local first = a.fields.parts > 0 and 0 or PLANNING
  enqueue(a, first, a.fields.parts - 1, now)
  local job = load(name)
  job.listeners = announce(a)
  return job
end

-- An errand is in no list, and outlives neither its parent nor an hour.
local function start_errand(parent, id, errand, format)
  local job = {format = format, id = id, owner = parent.owner, created_at = now, kind = parent.kind,
               parent = parent.id, errand = errand, status = 'queued', progress = 0, spent_ms = 0,
               parts = 1, tables = '', figures = '', lifetime_ms = 3600000}
  save(key('job', id), job)
  call('SADD', key('job', parent.id, 'errands'), id)
  enqueue(job, 0, 0, 0)
end

function ops.create_view(a)
  local parent = visible({type = 'job', id = a.parent, owner = a.owner})
  if not parent then return decline(a.blobs, {refused = 'not_found'}) end
  start_errand(parent, a.id, 'view', a.format)
  hold(key('job', a.id), a.blobs)
  local job = load(key('job', a.id))
  job.listeners = announce(a)
  return job
end

-- One step of a scan of the ended jobs. Those of an earlier format lose their copies of data and
-- sources, and those of the `migrating` kinds get an errand that rewrites their outputs.
function ops.upgrade(a)
  even_if_full()
  local scanned, pending = call('ZSCAN', key('ageing', 'job'), a.cursor, 'COUNT', 200), 0
  for i = 1, #scanned[2], 2 do
    local name = key('job', scanned[2][i])
    if tonumber(call('HGET', name, 'format')) < a.format then
      local job = load(name)
      release(name, ERASED, OUTPUTS)
      if job.dataset then release_rows(job.dataset) end
      if job.status == 'succeeded' and a.migrating[job.kind] then
        local id = job.id .. '_migration'
        if call('EXISTS', key('job', id)) == 0 then start_errand(job, id, 'migration', a.format) end
        pending = pending + 1
      else
        save(name, {format = a.format})
      end
    end
  end
  if call('DEL', key('erasures')) == 1 then begin_erasure() end -- format 1's count of them
  return {cursor = scanned[1], pending = pending}
end

function ops.cancel(a)
  even_if_full()
  local job = visible(a)
  if unfinished(job) then conclude(job, 'cancelled') end
  return ops.get(a)
end

function ops.delete(a)
  even_if_full()
  local record = load(key(a.type, a.id))
  if not record or record.owner ~= a.owner or (record.deleted and not a.with_jobs) then
    return {refused = 'not_found'}
  end
  local jobs = a.with_jobs and call('SMEMBERS', key('dataset', a.id, 'jobs')) or {}
  delete[a.type](record)
  for _, id in ipairs(jobs) do delete.job(load(key('job', id))) end
  return {ids = table.concat(jobs, ' ')}
end

function ops.expire(a)
  even_if_full()
  local ids = due(key('expiry', a.type), now)
  if #ids == 0 and a.retention_ms > 0 then ids = due(key('ageing', a.type), now - a.retention_ms) end
  for _, id in ipairs(ids) do
    local record = load(key(a.type, id)) -- an errand may have just gone with its parent
    if record then delete[a.type](record) end
  end
  return {ids = table.concat(ids, ' ')}
end
