-- What Slurm would give a job in one place. It follows crates/reports/src/quote/allocation.rs.

local floor, ceil, max, min, NO_LIMIT = math.floor, math.ceil, math.max, math.min, math.huge

---@class Size
---@field nodes number
---@field tasks number
---@field cpus number
---@field gpus number
---@field mib number over all its nodes; 0 if the job names none

local allocation = { MOST_UNITS = 1e8 }

local function bounded(count)
  return min(count, allocation.MOST_UNITS + 1)
end

---A size of 0 limits nothing, like one that is left out.
local function count(size)
  return size ~= 0 and size or nil
end

local function how_many(there, each)
  return count(there) and count(each) and floor(there / each) or NO_LIMIT
end

local function mib_per(job, unit)
  return job.memory and job.memory.per == unit and job.memory.mib or 0
end

local function stated_tasks(job)
  return job.tasks or job.gpus and job.gpus_per_task and ceil(job.gpus / job.gpus_per_task)
end

function allocation.node_mib(shape)
  return count(shape.memory_gib) and shape.memory_gib * 1024
end

function allocation.is_whole(place, job)
  return job.exclusive or place.rules.whole_nodes
end

function allocation.nodes_needed(shape, job)
  local cores, mib = job.cpus_per_task or 1, allocation.node_mib(shape)
  local tasks_a_node = min(job.tasks_per_node or NO_LIMIT, how_many(shape.cores, cores),
    how_many(shape.gpus, job.gpus_per_task), how_many(mib, mib_per(job, "cpu") * cores))
  local gpus_a_node = min(job.gpus_per_node or count(shape.gpus) or NO_LIMIT,
    how_many(shape.cores, job.cpus_per_gpu), how_many(mib, mib_per(job, "gpu")))
  return max(1, ceil((stated_tasks(job) or 0) / max(tasks_a_node, 1)), ceil((job.gpus or 0) / max(gpus_a_node, 1)))
end

---Of a range Slurm gives as many as it can, but sbatch never asks for more nodes than tasks.
local function nodes_of(place, job)
  local needed, least, most = allocation.nodes_needed(place.shape, job), job.least_nodes, job.most_nodes
  if not least then
    return needed
  end
  local tasks = stated_tasks(job) or NO_LIMIT
  local useful = min(most, tasks, job.gpus or NO_LIMIT, count(place.rules.most_nodes) or NO_LIMIT)
  return bounded(max(useful, min(least, tasks), min(needed, most)))
end

local function mib_of(shape, memory, size)
  if not memory then
    return 0
  elseif memory.mib == 0 then
    return (allocation.node_mib(shape) or 0) * size.nodes
  end
  return memory.mib * (memory.per == "node" and size.nodes or memory.per == "cpu" and size.cpus or max(size.gpus, 1))
end

---What the flags come to, before any rounding up to bundles.
---@param place Place
---@param job Job
---@return Size
function allocation.asked(place, job)
  local shape, nodes = place.shape, nodes_of(place, job)
  local whole_nodes = allocation.is_whole(place, job) and nodes or 0
  local tasks = stated_tasks(job) or bounded(nodes * (job.tasks_per_node or 1))
  local gpus = bounded(max(job.gpus or 0, (job.gpus_per_node or 0) * nodes, (job.gpus_per_task or 0) * tasks,
    (shape.gpus or 0) * whole_nodes))

  local usual = shape.default_cores_per_gpu or not (job.tasks or job.tasks_per_node) and shape.least_cores_per_gpu
  local per_gpu = job.cpus_per_gpu or not job.cpus_per_task and usual or 0
  local cpus = bounded(max(tasks * (job.cpus_per_task or 1), per_gpu * gpus, (shape.cores or 0) * whole_nodes))
  local size = { nodes = nodes, tasks = tasks, cpus = cpus, gpus = gpus }
  size.mib = mib_of(shape, job.memory, size)
  return size
end

---@param asked Size
---@return Size
function allocation.given(shape, job, asked)
  if not (shape.bundled and count(shape.cores) and count(shape.gpus)) then
    return asked
  end
  local node_mib = allocation.node_mib(shape)
  local cores, mib = max(floor(shape.cores / shape.gpus), 1), node_mib and max(floor(node_mib / shape.gpus), 1)
  -- A bundle cannot span nodes, so what every node must have is rounded up there.
  local tasks_on_each = (job.tasks_per_node or 0) * asked.nodes == asked.tasks and job.tasks_per_node or 1
  local cores_on_each = tasks_on_each * (job.cpus_per_task or 1)
  local on_each = max(ceil(cores_on_each / cores), ceil(mib_per(job, "node") / (mib or NO_LIMIT)))
  local in_all = max(asked.gpus, ceil(asked.cpus / cores), ceil(asked.mib / (mib or NO_LIMIT)))
  local bundles = bounded(max(in_all, on_each * asked.nodes))
  local cpus = bounded(bundles * cores)
  return { nodes = asked.nodes, tasks = asked.tasks, cpus = cpus, gpus = bundles, mib = bundles * (mib or 0) }
end

return allocation
