-- A host that looked for blobs in another store would fail every job, and erase nothing.

local arguments = cjson.decode(ARGV[2])
local same_store = (call('GET', key('storage')) or arguments.storage) == arguments.storage
local answer = {refused = 'other_storage'}
if same_store then answer = ops[ARGV[1]](arguments) end
return cjson.encode(answer or cjson.null)
