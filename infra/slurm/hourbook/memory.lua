-- A job's memory, after a partition's defaults and its limit for each CPU, and the CPUs which that limit adds.
-- It follows crates/reports/src/quote/memory.rs.

local places = require("hourbook.places")

local bounded, ceil, max = require("hourbook.counts").bounded, math.ceil, math.max

---@class Memory
---@field per "node"|"cpu"|"gpu"|nil nil if neither the job nor its partition names any
---@field mib number
---@field cpus_a_task number
---@field cpus_a_node number those that memory for a node brings with it

local function first_named(per_gpu, per_cpu, per_node)
  return per_gpu and "gpu" or per_cpu and "cpu" or per_node and "node", per_gpu or per_cpu or per_node or 0
end

---A partition's own settings in Slurm outrank the policy's copy of them. Slurm does not show the hook the cluster's.
local function wanted(place, job, in_slurm)
  if job.memory then
    return job.memory.per, job.memory.mib
  elseif job.is_outline then
    return nil, 0
  end
  local rules = place.rules
  local per_gpu = places.wants_gpus(job) and rules.default_memory_per_gpu_mib
  if in_slurm.per_cpu or in_slurm.per_node then
    return first_named(per_gpu, in_slurm.per_cpu, in_slurm.per_node)
  end
  return first_named(per_gpu, rules.default_memory_per_cpu_mib, rules.default_memory_per_node_mib)
end

local memory = {}

---@param place Place
---@param job Job
---@return Memory
function memory.of(place, job)
  local in_slurm = job.usual_memory(place.partition)
  local per, mib = wanted(place, job, in_slurm)
  local most = in_slurm.most_per_cpu or place.rules.most_memory_per_cpu_mib
  local for_each = most and per == "cpu" and bounded(max(ceil(mib / most), 1)) or 1
  local on_node = per == "node" and not places.is_whole(place, job) and (mib > 0 and mib or place.shape.mib)
  return {
    per = per,
    mib = ceil(mib / for_each),
    cpus_a_task = bounded((job.cpus_per_task or 1) * for_each),
    cpus_a_node = most and on_node and bounded(ceil(on_node / most)) or 0,
  }
end

---0 if its memory goes by something else.
function memory.mib_per(place, per)
  return place.memory.per == per and place.memory.mib or 0
end

---Over all its nodes. `cpus` are those that come with memory.
function memory.total(place, size, cpus)
  local per, mib = place.memory.per, place.memory.mib
  if not per then
    return 0
  elseif mib == 0 then
    return (place.shape.mib or 0) * size.nodes
  end
  return (mib + 0.0) * (per == "node" and size.nodes or per == "cpu" and cpus or max(size.gpus, 1))
end

return memory
