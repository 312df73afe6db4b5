-- Whether a job fits the nodes of one place. It follows crates/reports/src/quote/fit.rs.

local allocation = require("hourbook.allocation")
local places = require("hourbook.places")

local ceil, max, min = math.ceil, math.max, math.min

local function overfull(trial, job)
  local shape, asked, before = trial.place.shape, trial.asked, #trial.reasons
  local function check(there, wanted, unit)
    if there and there > 0 and wanted > there then
      trial:object("A node of %s has %.0f %s, and the job asks for %.0f on one; ask for less on each.",
        trial.place.name, there, unit, wanted)
    end
  end
  local cores = max(ceil(asked.tasks / asked.nodes) * (job.cpus_per_task or 1), ceil(asked.cpus / asked.nodes))
  check(shape.gpus, ceil(asked.gpus / asked.nodes), "GPUs")
  check(shape.cores, cores, "cores")
  check(allocation.node_mib(shape), ceil(asked.mib / asked.nodes), "MiB of memory")
  local needed = allocation.nodes_needed(shape, job)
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
  local is_settled = allocation.is_whole(place, job) and shape.cores or job.is_outline and job.gpus_per_node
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
  if max(asked.cpus, asked.gpus) > allocation.MOST_UNITS then
    trial:object("The job asks for over 10^8 cores or GPUs; check its counts.")
  end
  if not places.meets_constraint(place, job, policy) then
    trial:object("No node of %s meets the constraint %s; change one or the other.", place.name, job.constraint)
  end
  if shape.gpus == 0 and places.wants_gpus(job) then
    trial:object("There are no GPUs on %s; choose a partition that has them.", place.name)
  end
  if not places.has_gpu_type(place, job) then
    trial:object("The GPUs on %s are %s, not %s; ask for those.", place.name, shape.gpu_type, job.gpu_type)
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
