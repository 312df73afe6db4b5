-- The CPUs that Slurm gives a job: it lays tasks on them, and hands over whole cores.
-- It follows crates/reports/src/quote/cores.rs.

local counts = require("hourbook.counts")
local places = require("hourbook.places")

local bounded, floor, ceil, max, min = counts.bounded, math.floor, math.ceil, math.max, math.min

---@class Threads of one core
---@field all number
---@field used number by the job's tasks
---@field with_memory number those for which --mem-per-cpu counts
---@field of_a_task number the used threads, over all its cores, that a task keeps from others

local cores = {}

---@param place Place
---@param job Job
---@return Threads
function cores.threads(place, job, cpus_a_task)
  local all = place.shape.threads_per_core or 1
  local with_memory = min(job.threads_per_core or all, all)
  local tasks = job.tasks_per_core or place.rules.one_task_per_core and 1 or math.huge
  local used = min(with_memory, tasks * cpus_a_task)
  local of_a_task = tasks == 1 and ceil(cpus_a_task / used) * used or cpus_a_task
  return { all = all, used = used, with_memory = with_memory, of_a_task = of_a_task }
end

---Those of a node that the job's tasks can run on.
function cores.usable_cpus(place)
  return counts.stated(place.shape.cores) and floor(place.shape.cores / place.threads.all) * place.threads.used
end

---On each node.
function cores.least_cpus(place, job)
  return max(job.min_cpus or 1, place.memory.cpus_a_node)
end

function cores.with_memory(place, cpus)
  return ceil(cpus / place.threads.all) * place.threads.with_memory
end

---Each layout gives a count of tasks, their CPUs, and whether that count is final. This one is Slurm 22.05's.
local function more_tasks(place, job, asked)
  local cpus = place.memory.cpus_a_task
  return counts.placed_tasks(job, asked), cpus, job.tasks_per_node and cpus > 1 and asked.tasks > 1
end

---That of Slurm 24.11 and later.
local function wider_tasks(place, job, asked)
  local cpus, for_memory, per_node = place.memory.cpus_a_task, place.memory.cpus_a_node, job.tasks_per_node
  if for_memory > max(job.min_cpus or 1, cpus) then
    cpus = max(cpus, ceil(per_node and for_memory / per_node or bounded(for_memory * asked.nodes) / asked.tasks))
  end
  return max(asked.tasks, bounded((per_node or 0) * asked.nodes)), cpus, per_node or counts.stated_tasks(job)
end

local function cpus_under(layout, place, job, asked)
  local nodes, least_cpus = asked.nodes, cores.least_cpus(place, job)
  local tasks, cpus, is_final = layout(place, job, asked)
  tasks = max(tasks, is_final and 0 or floor(bounded(nodes * least_cpus) / cpus), nodes)
  local threads = cores.threads(place, job, cpus)
  local function cores_for(count)
    return ceil(bounded(count * threads.of_a_task) / threads.used)
  end
  local least_tasks = max(min(floor(least_cpus / cpus), floor(tasks / nodes)), 1)
  local laid
  if (job.tasks_per_node or 0) * nodes == tasks then
    laid = nodes * cores_for(job.tasks_per_node)
  elseif threads.used % cpus == 0 then
    laid = cores_for(tasks)
  else
    -- On idle nodes the first are filled, and the last keep the least that they must have.
    local most_tasks = max(place.tasks_a_node < math.huge and place.tasks_a_node or tasks, ceil(tasks / nodes))
    local spare, room = tasks - least_tasks * nodes, most_tasks - least_tasks
    local full = room > 0 and min(floor(spare / room), nodes - 1) or 0
    laid = full * cores_for(most_tasks) + cores_for(least_tasks + spare - full * room)
      + (nodes - full - 1) * cores_for(least_tasks)
  end
  local for_memory = job.tasks_per_node and place.memory.cpus_a_node or 0
  local on_each = bounded(max(least_tasks * cpus, for_memory, place.cpus_a_gpu * floor(asked.gpus / nodes)))
  local all = max(laid, nodes * ceil(on_each / threads.used), ceil(asked.cpus / threads.used))
  return bounded(bounded(all) * threads.all)
end

---The most that a release which the policy allows for would give.
---@param asked Size
function cores.in_whole_cores(terms, place, job, asked)
  if places.is_whole(place, job) and place.shape.cores then
    return asked.cpus
  end
  return max(terms.only_wider_tasks and 0 or cpus_under(more_tasks, place, job, asked),
    terms.only_more_tasks and 0 or cpus_under(wider_tasks, place, job, asked))
end

return cores
