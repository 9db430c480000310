-- Counts one request, for services.count_request. An argument that does not apply is ''.
-- Returns nothing if the day's ranking must be started first. Otherwise it returns whether
-- the book's view is new, and the book's place.
local viewed, ranking, seen, waiting, unsaved, pending, present, machine = unpack(KEYS)
local viewer, network, as_guest, book, page, search, member, day, hour, now = unpack(ARGV, 1, 10)
local lifetime, max_waiting, max_seen, max_unsaved, max_viewers, max_searches, present_for,
  min_views = unpack(ARGV, 11)

if redis.call('EXISTS', machine) == 1 then return {0, 0} end
if book ~= '' and not redis.call('ZSCORE', ranking, '') then return {} end

-- A network has a few slots for each subject. A confirmed member has no network, and needs no slot.
local function take_slot(set, subject, slots)
  if network == '' then return true end
  for slot = 1, tonumber(slots) do
    if redis.call('SADD', set, network .. slot .. ':' .. subject) == 1 then return true end
  end
  return false
end

local was_guest = as_guest ~= '' and redis.call('SISMEMBER', viewed, viewer .. '<' .. as_guest) == 1

local function is_marked(set, subject)
  return redis.call('SISMEMBER', set, viewer .. ':' .. subject) == 1
end

local function mark(set, subject, slots)
  if is_marked(set, subject) then return false end
  if was_guest and redis.call('SISMEMBER', set, as_guest .. ':' .. subject) == 1 then
    redis.call('SADD', set, viewer .. ':' .. subject)
    return false
  end
  if not take_slot(set, subject, slots) then return false end
  redis.call('SADD', set, viewer .. ':' .. subject)
  redis.call('EXPIRE', set, lifetime, 'NX')
  return true
end

local function is_first(subject, slots)
  return redis.call('SCARD', seen) < tonumber(max_seen) and mark(seen, subject, slots)
end

local size = redis.call('HLEN', waiting)
if size == 0 then
  local token = redis.sha1hex(table.concat(redis.call('TIME'), ' ') .. now .. viewer)
  size = redis.call('HSET', waiting, '', token:sub(1, 32))
end
local room = tonumber(max_waiting) - size

local function add(kind, subject, is_new, reserve)
  local field = day .. ' ' .. hour .. ' ' .. kind .. ' ' .. subject
  if room <= reserve and redis.call('HEXISTS', waiting, 'raw ' .. field) == 0 then return end
  redis.call('HINCRBY', waiting, 'raw ' .. field, 1)
  if is_new then redis.call('HINCRBY', waiting, 'unique ' .. field, 1) end
end

if page ~= '' then
  add('page', page, is_first(redis.sha1hex(page):sub(1, 12), max_viewers), 0)
  if was_guest then redis.call('ZREM', present, as_guest) end
  redis.call('ZADD', present, now, viewer)
  redis.call('ZREMRANGEBYSCORE', present, 0, now - present_for)
  redis.call('EXPIRE', present, present_for)
end
-- Anyone can make up searches, so they never fill the second half of the hash. A network
-- adds only so many in a day, and counts as one person for each.
if search ~= '' then
  local subject = '?' .. redis.sha1hex(search):sub(1, 12)
  local is_repeat = redis.call('SISMEMBER', seen, network .. '1:' .. subject) == 1
  if is_repeat or take_slot(seen, '?', max_searches) then
    add('search', search, is_first(subject, 1), max_waiting / 2)
  end
end
if book == '' then return {0, 0} end

-- A member's taste affects nobody else, so it learns from a view even if the network has no slot.
if member ~= '' and not is_marked(viewed, book) then
  redis.call('ZADD', unsaved, now, day .. ' ' .. book)
  redis.call('ZREMRANGEBYRANK', unsaved, 0, -1 - max_unsaved)
  redis.call('SADD', pending, member)
end
local is_new = mark(viewed, book, max_viewers)
add('book', book, is_new, 0)
if is_new then redis.call('ZINCRBY', ranking, 1, book) end
local views = redis.call('ZSCORE', ranking, book)
local has_place = views and tonumber(views) >= tonumber(min_views)
return {is_new and 1 or 0, has_place and redis.call('ZCOUNT', ranking, '(' .. views, '+inf') + 1 or 0}
