-- Named references. A version's number is never used twice for a name, even after a delete.

local function version_of(owner, name, version)
  local record = key('reference', owner, name)
  version = version or call('HGET', record, 'current')
  local facts = version and call('HGET', record, version)
  if not facts then return end
  facts = cjson.decode(facts)
  facts.blob = call('HGET', record .. ':blobs', version)
  return facts
end

function ops.reference(a) return version_of(a.owner, a.name, a.version) or {refused = 'not_found'} end

function ops.publish(a)
  local current = version_of(a.owner, a.name)
  if current and current.sha256 == a.sha256 then return decline(a.blobs, current) end
  local matches = current and (a.if_match['*'] or a.if_match[tostring(current.version)])
  local refused = cannot_hold(a.blobs, a.max_stored_bytes)
  if next(a.if_match) and not matches then refused = 'version_mismatch' end
  if current and not next(a.if_match) then refused = 'name_taken' end
  if refused then return decline(a.blobs, {refused = refused}) end
  local record = key('reference', a.owner, a.name)
  local version = call('HINCRBY', key('versions', a.owner), a.name, 1)
  save(record, {current = version, [version] = cjson.encode({
    format = a.format, name = a.name, version = version, origin = a.origin, sha256 = a.sha256,
    created_at = now})})
  hold(record, {[version] = a.blobs.content})
  call('SADD', key('references', a.owner), a.name)
  local published = version_of(a.owner, a.name)
  published.is_new = not current
  return published
end

function ops.unpublish(a)
  even_if_full()
  if call('SREM', key('references', a.owner), a.name) == 0 then return {refused = 'not_found'} end
  erase(key('reference', a.owner, a.name))
end
