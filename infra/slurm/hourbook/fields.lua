-- The fields of a snapshot's line: `key=value`, between tabs. No name or reason can hold a tab or a line's end.

local exact = require("hourbook.exact")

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

---A float cannot hold 0.1.
function fields.fraction(value)
  return exact.read(value) or error("the snapshot has " .. value .. " in place of a price", 0)
end

---Of an amount, which has six decimals at most.
function fields.millionths(value)
  local before, places = value:match("^([^.]*)%.?(.*)$")
  return fields.number(before .. places .. ("0"):rep(6 - #places) .. ".0")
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

---For `NAME=VALUE`, with values of that kind.
---@param kind Kind
---@return Kind
function fields.by_name(kind)
  return function(field, values)
    local name, value = field:match("^(.*)=(.-)$")
    values = values or {}
    values[name] = kind(value)
    return values
  end
end

---Of names in which `*` stands for any letters and `?` for one, as Lua's patterns.
function fields.patterns(value, list)
  local wildcards = { ["*"] = ".*", ["?"] = "[^\128-\191][\128-\191]*" }
  local pattern = value:gsub("%*+", "*"):gsub("[%^$()%%.%[%]*+?-]", function(sign)
    return wildcards[sign] or "%" .. sign
  end)
  return fields.list("^" .. pattern .. "$", list)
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
