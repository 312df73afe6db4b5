-- Whether a job fits the nodes of one place. It follows crates/reports/src/quote/fit.rs.

local cores = require("hourbook.cores")
local counts = require("hourbook.counts")
local places = require("hourbook.places")

local ceil, max, min = math.ceil, math.max, math.min

local function overfull(trial, job)
  local place, shape, asked, before = trial.place, trial.place.shape, trial.asked, #trial.reasons
  local function check(there, wanted, unit)
    if there and wanted > there then
      trial:object("A node of %s has %.0f %s, and the job asks for %.0f on one; ask for less on each.",
        place.name, there, unit, wanted)
    end
  end
  local for_tasks = max(ceil(asked.tasks / asked.nodes) * place.memory.cpus_a_task, cores.least_cpus(place, job))
  local usable = cores.usable_cpus(place)
  check(place.gpus, ceil(counts.named_gpus(job, asked) / asked.nodes), "GPUs")
  local there = usable and for_tasks > usable and usable or shape.cores
  check(there, max(for_tasks, ceil(asked.cpus / asked.nodes)), "cores")
  check(shape.mib, ceil(asked.mib / asked.nodes), "MiB of memory")
  for _, name in ipairs(shape.tres_names or {}) do
    check(shape.tres[name], ceil((trial.tres[name] or 0) / asked.nodes), "of " .. name)
  end
  local needed = place.nodes_needed
  if #trial.reasons == before and needed > asked.nodes then
    trial:object("The job's tasks and GPUs need %.0f nodes, not %.0f; raise --nodes.", needed, asked.nodes)
  end
end

local function cores_for_gpus(trial, job)
  local place, shape, cpus, gpus = trial.place, trial.place.shape, trial.asked.cpus, trial.asked.gpus
  local least, most = shape.least_cores_per_gpu or 0, shape.most_cores_per_gpu
  if gpus == 0 and most and not shape.bundled then
    return trial:object("Jobs on %s must use a GPU; ask for one, or choose a partition without them.", place.name)
  end
  -- An outline has only the least of its cores. Whole nodes come with the cores they have.
  local allowed = min(max(cpus, job.is_outline and 0 or least * gpus), (most or math.huge) * max(gpus, 1))
  local is_settled = places.is_whole(place, job) and shape.cores or job.is_outline and job.gpus_per_node
  if allowed ~= cpus and not is_settled then
    local range = most and ("%.0f to %.0f"):format(max(least, 1), most) or ("at least %.0f"):format(least)
    trial:object("A GPU on %s goes with %s cores, and the job has %.0f for %.0f; ask for %.0f cores.",
      place.name, range, cpus, gpus, allowed)
  end
end

local fit = {}

---@param trial Trial
---@param policy Policy
---@param job Job
function fit.check(trial, policy, job)
  local place, shape, asked = trial.place, trial.place.shape, trial.asked
  if max(asked.cpus, asked.gpus) > counts.MOST_UNITS then
    trial:object("The job asks for over 10^8 cores or GPUs; check its counts.")
  end
  if not places.meets_constraint(place, job, policy) then
    trial:object("No node of %s meets the constraint %s; change one or the other.", place.name, job.constraint)
  end
  if shape.gpus == 0 and places.wants_gpus(job) then
    trial:object("There are no GPUs on %s; choose a partition that has them.", place.name)
  end
  if not places.has_gpu_type(place, job) then
    local there = shape.gpu_type or table.concat(shape.gpu_names, " and ")
    trial:object("The GPUs on %s are %s, not %s; ask for those.", place.name, there, job.gpu_type)
  end
  if not shape.bundled and job.gpus and job.gpus < asked.nodes then
    trial:object("Each of the job's %.0f nodes needs a GPU; ask for fewer nodes.", asked.nodes)
  end
  if not job.is_outline then
    overfull(trial, job)
  end
  cores_for_gpus(trial, job)
end

return fit
