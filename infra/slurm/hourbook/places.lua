-- Where a job might run: its partitions after routing, and their shapes of node.
-- It follows crates/reports/src/quote/places.rs.

---@class Place
---@field partition string?
---@field name string for messages
---@field rules table
---@field shape table
---@field memory Memory this and the rest are for one job, once `allocation.settle` has been called
---@field threads Threads
---@field gpus number? those of a node that the job could use
---@field cpus_a_gpu number
---@field tasks_a_node number
---@field nodes_needed number

---Slurm checks a job's partitions only after the hook, and waits for it meanwhile.
local MOST_PLACES = 1024

local places = {}

---@param job Job
function places.wants_gpus(job)
  return (job.gpus or job.gpus_per_node or job.gpus_per_task) ~= nil
end

function places.is_whole(place, job)
  return job.exclusive or place.rules.whole_nodes
end

---A job without GPUs is kept off nodes that have them, where it has a choice.
local function suits_gpus(place, job)
  local shape = place.shape
  if places.wants_gpus(job) then
    return shape.gpus ~= 0
  end
  local has_gpus = shape.gpus and shape.gpus > 0 or not shape.gpus and shape.gpu_type
  return shape.bundled or not (has_gpus or shape.default_cores_per_gpu)
end

function places.has_gpu_type(place, job)
  local wanted, only, several = job.gpu_type, place.shape.gpu_type, place.shape.gpu_types
  return not (wanted and (only or several)) or wanted == only or several ~= nil and several[wanted] ~= nil
end

local function has_usual_gpus(place, job)
  local usual = places.wants_gpus(job) and not job.gpu_type and place.rules.default_gpu_type
  return not usual or usual == place.shape.gpu_type or (place.shape.gpu_types or {})[usual] ~= nil
end

local function join(level, holds)
  if level.is_or then
    return level.holds or holds
  end
  return level.holds and holds
end

---Left to right, as Slurm reads it. A feature that the policy never names is taken to be everywhere.
function places.meets_constraint(place, job, policy)
  local features, level = place.shape.features or {}, { holds = true }
  for piece, sign in (job.constraint or ""):lower():gmatch("([^&,|()%[%]]*)(.?)") do
    local name = piece:match("^[^*%s]*", piece:find("%S") or 1)
    if name ~= "" then
      level.holds = join(level, features[name] or not policy.features[name])
    end
    if sign == "(" or sign == "[" then
      level = { holds = true, outer = level }
    elseif sign ~= ")" and sign ~= "]" then
      level.is_or = sign == "|"
    elseif level.outer then
      level.holds, level.outer = join(level.outer, level.holds), level.outer.outer
    end
  end
  return level.holds
end

local function rules_of(policy, partition)
  for _, rules in ipairs(policy.partitions) do
    if not rules.names or partition and rules.names[partition:lower()] then
      return rules
    end
  end
  return {}
end

local function add_shapes(found, policy, partition)
  local rules, name = rules_of(policy, partition), partition and "partition " .. partition or "the default partition"
  for index = 1, rules.nodes and #rules.nodes or 1 do
    local shape = rules.nodes and policy.nodes[rules.nodes[index]] or {}
    found[#found + 1] = { partition = partition, name = name, rules = rules, shape = shape }
  end
end

---Only if something passes, so that a refusal is about the closest place.
local function narrowed(found, test, job, policy)
  local passed = {}
  for _, place in ipairs(found) do
    passed[#passed + 1] = test(place, job, policy) and place or nil
  end
  return passed[1] and passed or found
end

---@param policy Policy
---@param job Job
---@return Place[] places never empty
function places.of(policy, job)
  local found, seen = {}, {}
  for name in (job.partition or policy.terms.default_partition or ""):gmatch("[^,%s]+") do
    local route = policy.routes[name:lower()]
    for _, target in ipairs(route and route.partitions or { name }) do
      if not seen[target] and #found < MOST_PLACES then
        seen[target] = true
        add_shapes(found, policy, target)
      end
    end
  end
  if not found[1] then
    add_shapes(found, policy, nil)
  end
  for _, test in ipairs({ places.meets_constraint, suits_gpus, places.has_gpu_type, has_usual_gpus }) do
    found = narrowed(found, test, job, policy)
  end
  return found
end

return places
