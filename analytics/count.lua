-- Counts all that one request adds, in one step. A subject that it lacks is ''.
-- Returns nothing if the day's ranking must be started first, and otherwise whether the
-- book's view is new, and its place.
local viewed, ranking, seen, waiting, unsaved, tasters = unpack(KEYS)
local viewer, network, book, page, search, member, day, hour, now = unpack(ARGV, 1, 9)
local lifetime, max_waiting, max_seen, max_unsaved, max_viewers, max_searches = unpack(ARGV, 10)

if book ~= '' and not redis.call('ZSCORE', ranking, '') then return {} end

-- A stranger's network has only so many places for each subject. A confirmed member needs none.
local function take_place(set, subject, places)
  if network == '' then return true end
  for place = 1, tonumber(places) do
    if redis.call('SADD', set, network .. place .. ':' .. subject) == 1 then return true end
  end
  return false
end

local function is_marked(set, subject)
  return redis.call('SISMEMBER', set, viewer .. ':' .. subject) == 1
end

local function mark(set, subject, places)
  if is_marked(set, subject) or not take_place(set, subject, places) then return false end
  redis.call('SADD', set, viewer .. ':' .. subject)
  redis.call('EXPIRE', set, lifetime, 'NX')
  return true
end

local function is_first(subject, places)
  return redis.call('SCARD', seen) < tonumber(max_seen) and mark(seen, subject, places)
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

if page ~= '' then add('page', page, is_first(redis.sha1hex(page):sub(1, 12), max_viewers), 0) end
-- Anyone can make up searches, so they never take the last half of the room. A network of
-- strangers adds only so many in a day, and counts as one person for each.
if search ~= '' then
  local subject = '?' .. redis.sha1hex(search):sub(1, 12)
  local is_repeat = redis.call('SISMEMBER', seen, network .. '1:' .. subject) == 1
  if is_repeat or take_place(seen, '?', max_searches) then
    add('search', search, is_first(subject, 1), max_waiting / 2)
  end
end
if book == '' then return {0, 0} end

-- A member's taste is their own, so it learns from a view that the ranking has no place for.
if member ~= '' and not is_marked(viewed, book) then
  redis.call('ZADD', unsaved, now, day .. ' ' .. book)
  redis.call('ZREMRANGEBYRANK', unsaved, 0, -1 - max_unsaved)
  redis.call('SADD', tasters, member)
end
local is_new = mark(viewed, book, max_viewers)
add('book', book, is_new, 0)
if is_new then redis.call('ZINCRBY', ranking, 1, book) end
local views = redis.call('ZSCORE', ranking, book)
return {is_new and 1 or 0, views and redis.call('ZCOUNT', ranking, '(' .. views, '+inf') + 1 or 0}
