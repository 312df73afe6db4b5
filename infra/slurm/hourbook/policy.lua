-- The policy's part of a snapshot. Its keys are named as in the policy file.

local fields = require("hourbook.fields")

local text, flag, number, list, set = fields.text, fields.flag, fields.number, fields.list, fields.set
local fraction, counts = fields.fraction, fields.by_name(fields.number)

local WEIGHTS = {
  core = fraction, gpu = fraction, gpu_types = fields.by_name(fraction), node = fraction, memory_gib = fraction,
  billing = fraction, tres = fields.by_name(fraction),
}
local LINES = {
  terms = {
    default_partition = text, needs_credit = flag, is_free = flag, minutes_without_limit = number, kinds = list,
    only_more_tasks = flag, only_wider_tasks = flag,
  },
  window = { days = number, uncounted_partitions = set, stops = flag, low_qos = text },
  rate = {
    partitions = set, qos = set, accounts = fields.patterns, from_nodes = number, unit = text, round = text,
    factor = fraction, least_minutes = number,
  },
  qos_factor = { name = text, factor = fraction },
  qos = { name = text, needs_approval = flag, factor_over = number, most_minutes = number },
  node = {
    name = text, cores = number, threads_per_core = number, memory_gib = number, memory_mib = number, gpus = number,
    gpu_type = text, gpu_types = counts, tres = counts, features = set, default_cores_per_gpu = number,
    least_cores_per_gpu = number, most_cores_per_gpu = number, bundled = flag,
  },
  partition = {
    names = set, nodes = list, whole_nodes = flag, one_task_per_core = flag, default_memory_per_cpu_mib = number,
    default_memory_per_node_mib = number, default_memory_per_gpu_mib = number, most_memory_per_cpu_mib = number,
    most_minutes = number, default_minutes = number, most_nodes = number, most_nodes_per_user = number, kinds = set,
    refused_kinds = set, least_factor = number, default_gpu_type = text,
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

local function sorted_names(by_name)
  local names = {}
  for name in pairs(by_name or {}) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

local function complete_shape(shape)
  shape.mib = shape.memory_mib or shape.memory_gib and shape.memory_gib * 1024
  shape.gpu_names, shape.tres_names = sorted_names(shape.gpu_types), sorted_names(shape.tres)
end

---A rate's `summed` has the terms that add up, and its `largest`, if it has one, those of which the greatest counts.
local function read_weights(line, prefix)
  local kinds, weights = {}, {}
  for key, kind in pairs(WEIGHTS) do
    kinds[prefix .. key] = kind
  end
  for key, value in pairs(fields.read(line, kinds)) do
    weights[key:sub(#prefix + 1)] = value
  end
  return next(weights) and weights
end

local policy = {}

---@param lines string
---@return Policy
function policy.parse(lines)
  local found, all_weights = {}, {}
  for kind in pairs(LINES) do
    found[kind] = {}
  end
  for kind, line in lines:gmatch("([^\t\n]+)([^\n]*)") do
    local record = fields.read(line, LINES[kind] or error("the snapshot has an unknown line, " .. kind, 0))
    if kind == "node" then
      complete_shape(record)
    elseif kind == "rate" then
      record.summed, record.largest = read_weights(line, ""), read_weights(line, "largest_")
      all_weights[#all_weights + 1] = record.summed
      all_weights[#all_weights + 1] = record.largest
    end
    found[kind][record.name or #found[kind] + 1] = record
  end
  return {
    terms = found.terms[1], window = found.window[1], rates = found.rate, partitions = found.partition,
    qos_factors = found.qos_factor, qos = found.qos, nodes = found.node, routes = found.route,
    features = union(found.node, "features"), gpu_types = union(all_weights, "gpu_types"),
  }
end

return policy
