-- Making and deleting datasets and jobs. A deleted dataset's rows stay until its last job goes.

local function erase_if_unused(dataset)
  local name = key('dataset', dataset)
  if call('HEXISTS', name, 'deleted') == 1 and call('EXISTS', name .. ':jobs') == 0 then erase(name) end
end

local delete = {}

function delete.job(job)
  if unfinished(job) then conclude(job, 'cancelled') end
  unlist('job', job)
  erase(key('job', job.id))
  if job.dataset then
    call('SREM', key('dataset', job.dataset, 'jobs'), job.id)
    erase_if_unused(job.dataset)
  end
end

function delete.dataset(dataset)
  unlist('dataset', dataset)
  save(key('dataset', dataset.id), {deleted = 1})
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
  enqueue(a, 0, a.fields.parts - 1, now)
  return load(name)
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
  for _, id in ipairs(ids) do delete[a.type](load(key(a.type, id))) end
  return {ids = table.concat(ids, ' ')}
end
