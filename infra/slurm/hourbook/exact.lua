-- Fractions that lose nothing, so that a price rounds as the ledger's does. It follows crates/types/src/exact.rs.

local whole = require("hourbook.whole")

local add, times = whole.add, whole.times

---@class Exact
---@field above Whole
---@field below Whole

local exact = {}

---@return Exact
function exact.of(above, below)
  return { above = above, below = below or 1 }
end

exact.ZERO, exact.ONE = exact.of(0), exact.of(1)

---A decimal, or two whole numbers with a slash between them.
---@return Exact? fraction
function exact.read(text)
  local above, below = text:match("^(%d+)/(%d+)$")
  if not above then
    local before, places = text:match("^([^.]*)%.?(.*)$")
    above, below = before .. places, "1" .. ("0"):rep(#places)
  end
  return whole.read(above) and exact.of(whole.read(above), whole.read(below))
end

function exact.add(one, other)
  if one.above == 0 then
    return other
  elseif one.below == other.below then
    return exact.of(add(one.above, other.above), one.below)
  end
  return exact.of(add(times(one.above, other.below), times(other.above, one.below)), times(one.below, other.below))
end

function exact.times(one, above, below)
  return exact.of(times(one.above, above), times(one.below, below or 1))
end

function exact.max(one, other)
  return whole.is_less(times(one.above, other.below), times(other.above, one.below)) and other or one
end

---@param way "up"|"down"
function exact.to_whole(fraction, way)
  local quotient, remainder = whole.divide(fraction.above, fraction.below)
  return exact.of(way == "up" and remainder ~= 0 and add(quotient, 1) or quotient)
end

---Half to even, as a float.
function exact.rounded(fraction)
  local quotient, remainder = whole.divide(fraction.above, fraction.below)
  local twice, is_odd = times(remainder, 2), select(2, whole.divide(quotient, 2)) == 1
  local rounds_up = whole.is_less(fraction.below, twice) or is_odd and not whole.is_less(twice, fraction.below)
  return whole.approximate(rounds_up and add(quotient, 1) or quotient)
end

return exact
