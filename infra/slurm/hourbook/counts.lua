-- Counts of tasks, CPUs and GPUs.

local counts = { MOST_UNITS = 1e8 }

---Just past what a run may have, so that a product of two counts stays near the whole numbers that a float holds.
function counts.bounded(count)
  return math.min(count, counts.MOST_UNITS + 1)
end

---A size of 0 limits nothing, like one that is left out.
function counts.stated(size)
  return size ~= 0 and size or nil
end

---sbatch makes a task for each of --threads-per-core on a fixed count of nodes.
---@param job Job
function counts.stated_tasks(job)
  local is_fixed = job.least_nodes and job.least_nodes == job.most_nodes and not job.tasks_per_node
  return job.tasks or is_fixed and job.threads_per_core and counts.bounded(job.least_nodes * job.threads_per_core)
    or job.gpus and job.gpus_per_task and math.ceil(job.gpus / job.gpus_per_task)
end

---Slurm makes room for --ntasks-per-node on every node, even where the job has fewer tasks.
---@param size Size
function counts.placed_tasks(job, size)
  return math.max(size.tasks, size.tasks > 1 and counts.bounded((job.tasks_per_node or 0) * size.nodes) or 0)
end

---Without those that come with whole nodes.
function counts.named_gpus(job, size)
  local for_tasks = (job.gpus_per_task or 0) * counts.placed_tasks(job, size)
  return counts.bounded(math.max(job.gpus or 0, (job.gpus_per_node or 0) * size.nodes, for_tasks))
end

return counts
