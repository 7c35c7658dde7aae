"""The Redis store's Lua scripts. Each is atomic, and uses the keys of one session or tenant.

The `#!lua` line makes a full Redis refuse a script that writes before it starts, not half-way.
"""

# KEYS: head, journal, events, audit.
# ARGV: revision, entry, snapshot, waiting, time, channel, notice, count of events, events, audit.
COMMIT = """#!lua
local revision = tonumber(ARGV[1])
if tonumber(redis.call('HGET', KEYS[1], 'revision')) ~= revision - 1 then return 0 end
redis.call('HSET', KEYS[1], 'revision', revision, 'changed', ARGV[5])
redis.call('RPUSH', KEYS[2], ARGV[2])
if ARGV[3] ~= '' then
  redis.call('LTRIM', KEYS[2], redis.call('HGET', KEYS[1], 'base') - revision, -1)
  redis.call('HSET', KEYS[1], 'snapshot', ARGV[3], 'base', revision)
end
if ARGV[4] == 'yes' then redis.call('HSETNX', KEYS[1], 'held_until', 0) end
if ARGV[4] == 'no' then redis.call('HDEL', KEYS[1], 'held_until', 'holder') end
for index = 9, #ARGV do
  redis.call('RPUSH', index < 9 + ARGV[8] and KEYS[3] or KEYS[4], ARGV[index])
end
redis.call('PUBLISH', ARGV[6], ARGV[7])
return 1
"""

# KEYS: head, journal. ARGV: the revision that the caller has, or -1.
LOAD = """#!lua flags=no-writes
local revision = tonumber(redis.call('HGET', KEYS[1], 'revision'))
if not revision then return false end
local from, snapshot = tonumber(ARGV[1]), ''
if from < 0 or from > revision or revision - from > redis.call('LLEN', KEYS[2]) then
  from = tonumber(redis.call('HGET', KEYS[1], 'base'))
  snapshot = redis.call('HGET', KEYS[1], 'snapshot')
end
local entries = from < revision and redis.call('LRANGE', KEYS[2], from - revision, -1) or {}
return {revision, snapshot, entries}
"""

# KEYS: head. ARGV: holder, seconds. Redis's own clock is the one that all workers share.
CLAIM = """#!lua
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local held = redis.call('HMGET', KEYS[1], 'held_until', 'holder')
if not held[1] or (held[2] ~= ARGV[1] and tonumber(held[1]) > now) then return 0 end
redis.call('HSET', KEYS[1], 'holder', ARGV[1], 'held_until', now + ARGV[2])
return 1
"""

# KEYS: head, files. ARGV: id, content, most.
PUT_FILE = """#!lua
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
local held = redis.call('HGET', KEYS[1], 'file_bytes') or 0
local total = held + #ARGV[2] - redis.call('HSTRLEN', KEYS[2], ARGV[1])
if total > tonumber(ARGV[3]) then return false end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
redis.call('HSET', KEYS[1], 'file_bytes', total)
return total
"""

# KEYS: the tenant's sessions. ARGV: most, time, session.
ADMIT = """#!lua
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], ARGV[2], ARGV[3])
return 1
"""

# KEYS: the tenant's sessions, their sizes, and the totals. ARGV: session, part, size.
SET_SIZE = """#!lua
if not redis.call('ZSCORE', KEYS[1], ARGV[1]) then return end
local field = ARGV[1] .. ':' .. ARGV[2]
local more = ARGV[3] - (redis.call('HGET', KEYS[2], field) or 0)
redis.call('HSET', KEYS[2], field, ARGV[3])
redis.call('HINCRBY', KEYS[3], ARGV[2], string.format('%d', more))
"""

# KEYS: the same. ARGV: a session that is gone, and the parts that it may have had.
RELEASE = """#!lua flags=allow-oom
redis.call('ZREM', KEYS[1], ARGV[1])
for index = 2, #ARGV do
  local field = ARGV[1] .. ':' .. ARGV[index]
  local size = redis.call('HGET', KEYS[2], field)
  if size then
    redis.call('HDEL', KEYS[2], field)
    redis.call('HINCRBY', KEYS[3], ARGV[index], string.format('%d', -size))
  end
end
"""

# KEYS: head. ARGV: its fields and their values.
CREATE = """#!lua
if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
return redis.call('HSET', KEYS[1], unpack(ARGV))
"""

# KEYS: a list. ARGV: entries to skip, most entries, the size in bytes that ends a page.
PAGE = """#!lua flags=no-writes
local entries, size, count = {}, 0, tonumber(ARGV[2])
while #entries < count and size < tonumber(ARGV[3]) do
  local entry = redis.call('LINDEX', KEYS[1], string.format('%d', ARGV[1] + #entries))
  if not entry then break end
  entries[#entries + 1], size = entry, size + #entry
end
return entries
"""

# KEYS: a number. ARGV: the least that it is to be. Returns what it then is.
RAISE = """#!lua flags=allow-oom
local number = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1]))
redis.call('SET', KEYS[1], number)
return number
"""

# KEYS: the tenant's audit, its index by session, its usage.
# ARGV: session, entries to skip, entries.
RELAY = """#!lua
local prefix = ARGV[1] .. ':'
local relayed = redis.call('ZLEXCOUNT', KEYS[2], '[' .. prefix, '(' .. ARGV[1] .. ';')
for index = 3 + relayed - ARGV[2], #ARGV do
  local id = redis.call('RPUSH', KEYS[1], ARGV[index])
  redis.call('ZADD', KEYS[2], 0, string.format('%s%015d', prefix, id))
  redis.call('HINCRBY', KEYS[3], 'audit', #ARGV[index])
end
"""

# KEYS: a sorted set. ARGV: member, score. Removes the member unless it was added again since.
FORGET = """#!lua flags=allow-oom
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) == tonumber(ARGV[2]) then
  redis.call('ZREM', KEYS[1], ARGV[1])
end
"""

# KEYS: the records. ARGV: key, old, new; an empty value stands for none.
SWAP = """#!lua
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1])
else redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
return 1
"""
