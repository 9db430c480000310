-- Evaluates a tag expression over bitmaps, and counts the result's books under each other tag.
-- KEYS: the listed books; the tags by size; the prefix of the scratch keys.
-- ARGV: the prefix of the tag keys; the clauses as JSON [[[slug, negated]]];
--       a bitmap to search within, or ""; how many tags to count.
redis.set_repl(redis.REPL_NONE) -- Scratch work stays out of the append-only file.
local listed, sizes = KEYS[1], KEYS[2]
local result, clause, term = KEYS[3] .. "result", KEYS[3] .. "clause", KEYS[3] .. "term"
local prefix, clauses, within, counted = ARGV[1], cjson.decode(ARGV[2]), ARGV[3], tonumber(ARGV[4])

if redis.call("EXISTS", listed) == 0 or not redis.call("ZSCORE", sizes, "") then
  return {"unbuilt", {}}
end

local candidates = {}
if counted > 0 then
  candidates = redis.call("ZRANGE", sizes, "+inf", 1, "BYSCORE", "REV", "LIMIT", 0, counted)
end

local missing = {}
local function need(slug)
  if redis.call("EXISTS", prefix .. slug) == 0 then missing[#missing + 1] = slug end
end
for _, slug in ipairs(candidates) do need(slug) end
for _, terms in ipairs(clauses) do
  for _, pair in ipairs(terms) do
    -- A tag that no book has gets no key, and reads as the empty set.
    if redis.call("ZSCORE", sizes, pair[1]) then need(pair[1]) end
  end
end
if #missing > 0 then return {"missing", missing} end

redis.call("BITOP", "OR", result, listed)
if within ~= "" then
  redis.call("SET", term, within)
  redis.call("BITOP", "AND", result, result, term)
end
for _, terms in ipairs(clauses) do
  redis.call("DEL", clause)
  for _, pair in ipairs(terms) do
    redis.call("BITOP", "AND", term, result, prefix .. pair[1])
    -- BITOP NOT would drop the ids past the end of a short bitmap.
    if pair[2] then redis.call("BITOP", "XOR", term, result, term) end
    redis.call("BITOP", "OR", clause, clause, term)
  end
  redis.call("RENAME", clause, result)
end
redis.call("SETBIT", result, 0, 0)

local counts = {}
for _, slug in ipairs(candidates) do
  redis.call("BITOP", "AND", term, result, prefix .. slug)
  local count = redis.call("BITCOUNT", term)
  if count > 0 then
    counts[#counts + 1] = slug
    counts[#counts + 1] = count
  end
end

local bitmap = redis.call("GET", result)
redis.call("DEL", result, clause, term)
return {"found", {bitmap, counts}}
