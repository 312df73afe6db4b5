-- What Slurm would give a job in one place. It follows crates/reports/src/quote/allocation.rs.

local cores = require("hourbook.cores")
local counts = require("hourbook.counts")
local memory = require("hourbook.memory")
local places = require("hourbook.places")

local bounded, stated, stated_tasks = counts.bounded, counts.stated, counts.stated_tasks
local floor, ceil, max, min, NO_LIMIT = math.floor, math.ceil, math.max, math.min, math.huge

---@class Size
---@field nodes number
---@field tasks number
---@field cpus number
---@field gpus number
---@field mib number over all its nodes; 0 if neither the job nor its partition names any

local allocation = {}

local function how_many(there, each)
  return stated(there) and stated(each) and floor(there / each) or NO_LIMIT
end

---Adds to a place what follows from the job's being there.
---@param place Place
---@param job Job
function allocation.settle(place, job)
  local shape = place.shape
  place.memory = memory.of(place, job)
  local cpus = place.memory.cpus_a_task
  place.threads = cores.threads(place, job, cpus)
  place.gpus = stated(shape.gpu_types and shape.gpu_types[job.gpu_type] or shape.gpus)

  local usual = shape.default_cores_per_gpu or not (job.tasks or job.tasks_per_node) and shape.least_cores_per_gpu
  place.cpus_a_gpu = job.cpus_per_gpu or not job.cpus_per_task and usual or 0
  local task_mib = floor((memory.mib_per(place, "cpu") + 0.0) * cpus * place.threads.with_memory / place.threads.used)
  place.tasks_a_node = max(1, min(job.tasks_per_node or NO_LIMIT, how_many(shape.mib, task_mib),
    how_many(cores.usable_cpus(place), place.threads.of_a_task), how_many(place.gpus, job.gpus_per_task)))
  local gpus_a_node = max(1, min(job.gpus_per_node or place.gpus or NO_LIMIT,
    how_many(shape.cores, job.cpus_per_gpu), how_many(shape.mib, memory.mib_per(place, "gpu"))))
  place.nodes_needed = max(1, ceil((stated_tasks(job) or 0) / place.tasks_a_node), ceil((job.gpus or 0) / gpus_a_node))
end

---Of a range Slurm gives as many as it can, but sbatch never asks for more nodes than tasks.
local function nodes_of(place, job)
  local needed, least, most = place.nodes_needed, job.least_nodes, job.most_nodes
  if not least then
    return needed
  end
  local tasks = stated_tasks(job) or NO_LIMIT
  local useful = min(most, tasks, job.gpus or NO_LIMIT, stated(place.rules.most_nodes) or NO_LIMIT)
  return bounded(max(useful, min(least, tasks), min(needed, most)))
end

---What the flags come to, before any rounding up to cores or bundles.
---@param place Place
---@param job Job
---@return Size
function allocation.asked(place, job)
  local shape, nodes = place.shape, nodes_of(place, job)
  local whole_nodes = places.is_whole(place, job) and nodes or 0
  local whole_cpus = (shape.cores or 0) * whole_nodes
  local size = { nodes = nodes, tasks = stated_tasks(job) or bounded(nodes * (job.tasks_per_node or 1)) }
  size.gpus = bounded(max(counts.named_gpus(job, size), (shape.gpus or 0) * whole_nodes))
  size.cpus = bounded(max(size.tasks * place.memory.cpus_a_task, place.cpus_a_gpu * size.gpus, whole_cpus))
  -- Of a whole node's threads, only those that the job uses come with memory. Slurm holds that against a node's before
  -- it adds the rest of a whole node's GPUs.
  local with_memory = whole_cpus > 0 and cores.with_memory(place, size.cpus) or size.cpus
  size.mib = memory.total(place, { nodes = nodes, gpus = counts.named_gpus(job, size) }, with_memory)
  return size
end

local function in_bundles(place, job, asked)
  local shape = place.shape
  if not (shape.bundled and stated(shape.cores) and stated(shape.gpus)) then
    return asked
  end
  local each, mib = max(floor(shape.cores / shape.gpus), 1), shape.mib and max(floor(shape.mib / shape.gpus), 1)
  -- A bundle cannot span nodes, so what every node must have is rounded up there.
  local tasks_on_each = (job.tasks_per_node or 0) * asked.nodes == asked.tasks and job.tasks_per_node or 1
  local cores_on_each = tasks_on_each * (job.cpus_per_task or 1)
  local on_each = max(ceil(cores_on_each / each), ceil(memory.mib_per(place, "node") / (mib or NO_LIMIT)))
  local in_all = max(asked.gpus, ceil(asked.cpus / each), ceil(asked.mib / (mib or NO_LIMIT)))
  local bundles = bounded(max(in_all, on_each * asked.nodes))
  local cpus = bounded(bundles * each)
  return { nodes = asked.nodes, tasks = asked.tasks, cpus = cpus, gpus = bundles, mib = bundles * (mib or 0) }
end

---@param asked Size
---@return Size
function allocation.given(terms, place, job, asked)
  local cpus = cores.in_whole_cores(terms, place, job, asked)
  local mib = memory.total(place, asked, cores.with_memory(place, cpus))
  return in_bundles(place, job, { nodes = asked.nodes, tasks = asked.tasks, cpus = cpus, gpus = asked.gpus, mib = mib })
end

return allocation
