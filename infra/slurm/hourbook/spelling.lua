-- Amounts and times, as `hourbook quote` writes them.

local spelling = {}

---@param millionths number
---@return string
function spelling.su(millionths)
  local digits = ("%07.0f"):format(math.abs(millionths))
  local places = digits:sub(-6):gsub("0+$", "")
  return (millionths < 0 and "-" or "") .. digits:sub(1, -7) .. (places ~= "" and "." .. places or "")
end

---@param minutes number
---@return string
function spelling.clock(minutes)
  local days = minutes >= 1440 and ("%.0f-"):format(math.floor(minutes / 1440)) or ""
  return ("%s%02.0f:%02.0f:00"):format(days, math.floor(minutes / 60) % 24, minutes % 60)
end

return spelling
