-- Whole numbers from 0, of any size. One under 2^53 is a float, and a greater one a list of digits, the lowest first.

local floor = math.floor
local BASE, BASE_DIGITS, LEAST_INEXACT = 1e7, 7, 2 ^ 53

---@alias Whole number|number[]

local whole = {}

---`factor` is under BASE, so that no product loses a bit.
local function add_into(sum, digits, factor, shift)
  local carry, index = 0.0, 1
  while digits[index] or carry ~= 0 do
    local total = (sum[index + shift] or 0.0) + (digits[index] or 0.0) * factor + carry
    carry = floor(total / BASE)
    sum[index + shift] = total - carry * BASE
    index = index + 1
  end
end

local function of_text(text)
  local digits = {}
  for last = #text, 1, -BASE_DIGITS do
    digits[#digits + 1] = tonumber(text:sub(math.max(last - BASE_DIGITS + 1, 1), last)) + 0.0
  end
  return digits
end

local function digits_of(number)
  return type(number) == "table" and number or of_text(("%.0f"):format(number))
end

---Without its leading zeros, and a float again if it is small.
local function tidy(digits)
  while digits[#digits] == 0 do
    digits[#digits] = nil
  end
  return digits[3] and digits or (digits[1] or 0.0) + (digits[2] or 0.0) * BASE
end

---@return Whole? number nil unless the text is all digits
function whole.read(text)
  return text:find("^%d+$") and tidy(of_text(text)) or nil
end

function whole.add(one, other)
  if type(one) == "number" and type(other) == "number" and one + other < LEAST_INEXACT then
    return one + other
  end
  local sum = {}
  add_into(sum, digits_of(one), 1, 0)
  add_into(sum, digits_of(other), 1, 0)
  return tidy(sum)
end

function whole.times(one, other)
  if type(one) == "number" and type(other) == "number" and (one + 0.0) * other < LEAST_INEXACT then
    return (one + 0.0) * other
  end
  local product, digits = {}, digits_of(one)
  for index, factor in ipairs(digits_of(other)) do
    add_into(product, digits, factor, index - 1)
  end
  return tidy(product)
end

function whole.is_less(one, other)
  if type(one) == "number" and type(other) == "number" then
    return one < other
  end
  one, other = digits_of(one), digits_of(other)
  for index = math.max(#one, #other), 1, -1 do
    if (one[index] or 0) ~= (other[index] or 0) then
      return (one[index] or 0) < (other[index] or 0)
    end
  end
  return false
end

---`other` is no greater than `one`.
local function minus(one, other)
  local rest = {}
  add_into(rest, digits_of(one), 1, 0)
  add_into(rest, digits_of(other), -1, 0)
  return tidy(rest)
end

---The nearest float to it, or to its digits from `first` up.
function whole.approximate(number, first)
  if type(number) == "number" and not first then
    return number
  end
  local digits, value = digits_of(number), 0.0
  for index = #digits, first or 1, -1 do
    value = value * BASE + digits[index]
  end
  return value
end

---@return Whole quotient
---@return Whole remainder
function whole.divide(above, below)
  if type(above) == "number" and type(below) == "number" then
    local remainder = math.fmod(above, below)
    return (above - remainder) / below, remainder
  end
  local quotient, first = 0.0, math.max(#digits_of(below) - 3, 1)
  -- Each step takes a guess that is just too low, and so gains about twelve digits.
  while not whole.is_less(above, below) do
    local guess = whole.approximate(above, first) / whole.approximate(below, first) * (1 - 1e-12)
    local step = tidy(digits_of(math.max(guess - guess % 1, 1)))
    quotient, above = whole.add(quotient, step), minus(above, whole.times(step, below))
  end
  return quotient, above
end

return whole
