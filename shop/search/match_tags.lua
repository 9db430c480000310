-- Evaluates a tag expression over bitmaps. Returns the result's bitmap, or else the places in
-- KEYS of the bitmaps that must be built first.
-- KEYS: three scratch keys; the listed books; the tags.
-- ARGV: the clauses as JSON, [[[place in KEYS, negated]]].
redis.set_repl(redis.REPL_NONE) -- Scratch work stays out of the append-only file.
local result, clause, term, listed = KEYS[1], KEYS[2], KEYS[3], KEYS[4]

local missing = {}
for place = 4, #KEYS do
  if redis.call("EXISTS", KEYS[place]) == 0 then missing[#missing + 1] = place end
end
if #missing > 0 then return missing end

redis.call("BITOP", "OR", result, listed)
for _, terms in ipairs(cjson.decode(ARGV[1])) do
  redis.call("DEL", clause)
  for _, pair in ipairs(terms) do
    redis.call("BITOP", "AND", term, result, KEYS[pair[1]])
    -- BITOP NOT would drop the ids past the end of a short bitmap.
    if pair[2] then redis.call("BITOP", "XOR", term, result, term) end
    redis.call("BITOP", "OR", clause, clause, term)
  end
  redis.call("RENAME", clause, result)
end

local bitmap = redis.call("GET", result)
redis.call("DEL", result, clause, term)
return bitmap
