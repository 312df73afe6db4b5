-- What the user is told.

local spelling = require("hourbook.spelling")

local HEADINGS = {
  refused = "Hourbook refuses this job.",
  waits = "Hourbook accepts this job, but it must wait for credit.",
}
local MEMORY_FLAGS = { node = "--mem=", cpu = "--mem-per-cpu=", gpu = "--mem-per-gpu=" }

local function whole(count)
  return count and ("%.0f"):format(count)
end

local function for_shell(word)
  return word:find("[^%w_.,:+/@-]") and "'" .. word:gsub("'", [['\'']]) .. "'" or word
end

local function resources(job, per, prefix)
  local entries = {}
  for _, resource in ipairs(job.resources) do
    local name = resource.per == per and resource.name:match("^" .. prefix .. "(.*)$")
    entries[#entries + 1] = name and name .. ":" .. whole(resource.count) or nil
  end
  return entries[1] and table.concat(entries, ",")
end

local function quote_command(job, minutes)
  local words = { "hourbook quote" }
  local function add(flag, value)
    words[#words + 1] = value and flag .. for_shell(value) or nil
  end
  local function typed(gpus)
    return gpus and (job.gpu_type and job.gpu_type .. ":" or "") .. whole(gpus)
  end
  local is_range = job.most_nodes ~= job.least_nodes
  add("-A ", job.account)
  add("-p ", job.partition)
  add("-q ", job.qos)
  add("-N ", is_range and whole(job.least_nodes) .. "-" .. whole(job.most_nodes) or whole(job.least_nodes))
  add("-n ", whole(job.tasks))
  add("--ntasks-per-node=", whole(job.tasks_per_node))
  add("-c ", not job.cpus_per_gpu and whole(job.cpus_per_task))
  add("--cpus-per-gpu=", whole(job.cpus_per_gpu))
  -- sbatch raises the least CPUs of a node to those of a task.
  add("--mincpus=", (job.min_cpus or 0) > (job.cpus_per_task or 1) and whole(job.min_cpus))
  add("--threads-per-core=", whole(job.threads_per_core))
  add("--ntasks-per-core=", job.tasks_per_core ~= math.huge and whole(job.tasks_per_core))
  add("--hint=", job.tasks_per_core == math.huge and "multithread")
  add("-G ", typed(job.gpus))
  add("--gpus-per-node=", typed(job.gpus_per_node))
  add("--gpus-per-task=", typed(job.gpus_per_task))
  add(job.memory and MEMORY_FLAGS[job.memory.per], job.memory and whole(job.memory.mib))
  add("--gres=", resources(job, "node", "gres/"))
  add("--tres-per-task=", resources(job, "task", ""))
  add("-L ", resources(job, "job", "license/"))
  add("-C ", job.constraint)
  add("--exclusive", job.exclusive and "")
  add("-t ", job.minutes == math.huge and "0" or spelling.clock(minutes))
  return table.concat(words, " ")
end

local advice = {}

---@param verdict Verdict of a job that waits or is refused
---@param job Job
---@return string
function advice.message(verdict, job)
  local lines = { HEADINGS[verdict.outcome], table.concat(verdict.reasons, "\n  ") }
  if verdict.passing_minutes then
    lines[#lines + 1] = "The longest time limit that passes now is -t " .. spelling.clock(verdict.passing_minutes)
  end
  lines[#lines + 1] = "For more, run: " .. quote_command(job, verdict.minutes)
  return table.concat(lines, "\n  ")
end

return advice
