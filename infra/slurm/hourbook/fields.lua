-- The fields of a snapshot's line: `key=value`, between tabs. No name or reason can hold a tab or a line's end.

local fields = {}

---Each kind takes a value and what earlier fields of that key came to.
---@alias Kind fun(value: string, so_far: any): any

function fields.text(value)
  return value
end

function fields.flag()
  return true
end

function fields.number(value)
  return tonumber(value) or error("the snapshot has " .. value .. " in place of a number", 0)
end

---A decimal as a whole number over a power of ten, since a float cannot hold 0.1.
function fields.fraction(value)
  local whole, places = value:match("^([^.]*)%.?(.*)$")
  return { above = fields.number(whole .. places .. ".0"), below = 10 ^ #places }
end

function fields.millionths(value)
  local fraction = fields.fraction(value)
  return fraction.above * (1e6 / fraction.below)
end

function fields.list(value, list)
  list = list or {}
  list[#list + 1] = value
  return list
end

---Of names in lower case.
function fields.set(value, set)
  set = set or {}
  set[value:lower()] = true
  return set
end

---Of `NAME=SU`, in millionths.
function fields.prices(value, prices)
  local name, price = value:match("^(.*)=(.-)$")
  prices = prices or {}
  prices[name] = fields.millionths(price)
  return prices
end

---Keys that `kinds` lacks are passed over.
---@param line string
---@param kinds table<string, Kind>
---@return table
function fields.read(line, kinds)
  local record = {}
  for key, value in line:gmatch("\t([^\t=]+)=([^\t]*)") do
    record[key] = kinds[key] and kinds[key](value, record[key])
  end
  return record
end

return fields
