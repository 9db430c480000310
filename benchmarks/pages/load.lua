-- For one thread of wrk. Sends a file's requests in order until the time is up, waits for every
-- answer, and prints "answers seconds wrong first-fault".
local ffi = require("ffi")
ffi.cdef [[
  struct timespec { long seconds, nanoseconds; };
  int clock_gettime(int clock, struct timespec *time);
]]
local MONOTONIC, NEVER = 1, 3600 * 1000
local clock = ffi.new("struct timespec")

local function now()
  ffi.C.clock_gettime(MONOTONIC, clock)
  return tonumber(clock.seconds) + tonumber(clock.nanoseconds) / 1e9
end

local requests, seconds, status_wanted, text_wanted = {}
local began, is_over, fault = nil, false, ""
local answered, wrong, allowed = 0, 0, 0
local sent = -1 -- wrk asks for one request to look at, and does not send it.

function init(arguments)
  for request in io.open(arguments[1], "rb"):read("*a"):gmatch("([^%z]+)") do
    requests[#requests + 1] = request
  end
  seconds, status_wanted, text_wanted = tonumber(arguments[2]), tonumber(arguments[3]), arguments[4]
end

-- wrk asks this before each request.
function delay()
  began = began or now()
  is_over = allowed == #requests or now() - began > seconds
  if is_over then return NEVER end
  allowed = allowed + 1
  return 0
end

function request()
  sent = sent + 1
  return requests[math.max(sent, 1)]
end

function response(status, headers, body)
  answered = answered + 1
  local text = headers["Location"] or headers["location"] or body or ""
  if status ~= status_wanted or not text:find(text_wanted, 1, true) then
    wrong = wrong + 1
    if wrong == 1 then fault = status .. " " .. text:sub(1, 200):gsub("%s+", " ") end
  end
  if answered == allowed and (is_over or allowed == #requests or now() - began > seconds) then
    print(string.format("%d %f %d %s", answered, now() - began, wrong, fault))
    os.exit(0)
  end
end
