-- The policy's part of a snapshot. Its keys are named as in the policy file.

local fields = require("hourbook.fields")

local text, flag, number, list, set = fields.text, fields.flag, fields.number, fields.list, fields.set
local millionths, fraction = fields.millionths, fields.fraction

local LINES = {
  terms = {
    default_partition = text, needs_credit = flag, is_free = flag, minutes_without_limit = number, kinds = list,
  },
  window = { days = number, uncounted_partitions = set, stops = flag, low_qos = text },
  rate = {
    partitions = set, qos = set, core = millionths, gpu = millionths, gpu_types = fields.prices, node = millionths,
    memory_gib = millionths, billing = millionths, factor = fraction,
  },
  qos_factor = { name = text, factor = fraction },
  qos = { name = text, needs_approval = flag, factor_over = number, most_minutes = number },
  node = {
    name = text, cores = number, memory_gib = number, gpus = number, gpu_type = text, features = set,
    default_cores_per_gpu = number, least_cores_per_gpu = number, most_cores_per_gpu = number, bundled = flag,
  },
  partition = {
    names = set, nodes = list, whole_nodes = flag, most_minutes = number, default_minutes = number,
    most_nodes = number, most_nodes_per_user = number, kinds = set, refused_kinds = set, least_factor = number,
  },
  route = { name = text, partitions = list },
}

---@class Policy
---@field terms table
---@field window table
---@field rates table[]
---@field partitions table[]
---@field qos_factors table<string, table>
---@field qos table<string, table>
---@field nodes table<string, table>
---@field routes table<string, table>
---@field features table<string, true> all that any node has
---@field gpu_types table<string, true> all that any rate names

local function union(records, key)
  local names = {}
  for _, record in pairs(records) do
    for name in pairs(record[key] or {}) do
      names[name] = true
    end
  end
  return names
end

local policy = {}

---@param lines string
---@return Policy
function policy.parse(lines)
  local found = {}
  for kind in pairs(LINES) do
    found[kind] = {}
  end
  for kind, line in lines:gmatch("([^\t\n]+)([^\n]*)") do
    local record = fields.read(line, LINES[kind] or error("the snapshot has an unknown line, " .. kind, 0))
    found[kind][record.name or #found[kind] + 1] = record
  end
  return {
    terms = found.terms[1], window = found.window[1], rates = found.rate, partitions = found.partition,
    qos_factors = found.qos_factor, qos = found.qos, nodes = found.node, routes = found.route,
    features = union(found.node, "features"), gpu_types = union(found.rate, "gpu_types"),
  }
end

return policy
