-- Slurm's description of a job, turned into the request that a quote takes.

local NO_VAL16, INFINITE16, NO_VAL, INFINITE = 0xfffe, 0xffff, 0xfffffffe, 0xffffffff
local WHOLE_NODES, PENDING, TASKS_WERE_NAMED = 0, 0, 2 ^ 14
local MULTIPLES = { [""] = 1, k = 2 ^ 10, m = 2 ^ 20, g = 2 ^ 30, t = 2 ^ 40, p = 2 ^ 50 }

---@class Job counts are nil or at least 1, and memory is in MiB
---@field account string?
---@field user string?
---@field partition string? one, or several joined by commas
---@field qos string? one or, from Slurm 24.11, several joined by commas
---@field least_nodes number?
---@field most_nodes number?
---@field tasks number?
---@field tasks_per_node number?
---@field cpus_per_task number?
---@field cpus_per_gpu number?
---@field min_cpus number? on each node
---@field threads_per_core number?
---@field tasks_per_core number? math.huge for --hint=multithread
---@field gpus number?
---@field gpus_per_node number?
---@field gpus_per_task number?
---@field gpu_type string?
---@field memory { mib: number, per: "node"|"cpu"|"gpu" }?
---@field resources { name: string, count: number, per: "job"|"node"|"task" }[] all but GPUs, by their names as TRES
---@field constraint string?
---@field exclusive boolean?
---@field minutes number? math.huge for UNLIMITED
---@field usual_minutes fun(partition: string?): number?, number? Slurm's DefaultTime and MaxTime
---@field usual_memory fun(partition: string?): table its DefMemPerCPU, DefMemPerNode and MaxMemPerCPU
---@field is_outline boolean? how its tasks lie on its nodes is not known

local function count(value, unset)
  return value and value > 0 and value < (unset or NO_VAL) and value or nil
end

local function word(value)
  return value ~= "" and value or nil
end

local function lower(value)
  return word(value) and value:lower()
end

local function minutes(value)
  return value == INFINITE and math.huge or count(value)
end

---`gres:gpu:2` (Slurm 22.05), `gres/gpu:a100=2` or `nvme:4g`, as its name with any type, and its count.
local function read_entry(entry)
  local text = entry:gsub("^gres[:/]", "")
  local name, digits, unit = text:match("^(.*)[:=*](%d+)(%a*)$")
  -- A type may begin with a digit, as 2080ti does.
  local multiple = unit and MULTIPLES[unit:match("^(%a)i?b$") or unit]
  return multiple and name or text, multiple and (tonumber(digits) + 0.0) * multiple or 1
end

---The GPUs in a list such as `cpu=4,gres/gpu:a100=2`. Their types are put in `types`.
local function gpus_in(list, types)
  local total
  for entry in (list or ""):lower():gmatch("[^,]+") do
    local name, gpus = read_entry(entry)
    local gpu_type = name:match("^gpu:(.+)$")
    if name == "gpu" or gpu_type then
      total = (total or 0) + gpus
      if types and gpus > 0 and gpu_type and gpu_type ~= types[1] then
        types[#types + 1] = gpu_type
      end
    end
  end
  return total
end

local RESOURCE_LISTS = {
  { field = "licenses", per = "job", prefix = "license/" },
  { field = "tres_per_job", per = "job", prefix = "gres/" },
  { field = "tres_per_node", per = "node", prefix = "gres/" },
  { field = "tres_per_task", per = "task", prefix = "gres/" },
}

---Of licences joined by `|`, all are counted.
local function resources_of(source)
  local found = {}
  for _, list in ipairs(RESOURCE_LISTS) do
    for entry in (source[list.field] or ""):lower():gmatch("[^,;|]+") do
      local name, amount = read_entry(entry)
      name = name:find("^license/") and name or list.prefix .. name
      if amount > 0 and name ~= "gres/cpu" and name ~= "gres/none" and not (name .. ":"):find("^gres/gpu:") then
        found[#found + 1] = { name = name, count = amount, per = list.per }
      end
    end
  end
  return found
end

local function memory_of(source)
  local per_gpu = gpus_in(source.mem_per_tres)
  return per_gpu and { mib = per_gpu, per = "gpu" }
    or source.min_mem_per_cpu and { mib = source.min_mem_per_cpu, per = "cpu" }
    or source.min_mem_per_node and { mib = source.min_mem_per_node, per = "node" }
end

local function default_partition(part_list)
  for name, partition in pairs(part_list) do
    if partition.flag_default == 1 then
      return name
    end
  end
end

---What a new job and a queued one spell alike.
local function outline(source, part_list)
  local types = {}
  local job = {
    user = source.user_name,
    partition = word(source.partition) or default_partition(part_list),
    gpus = count(gpus_in(source.tres_per_job, types)),
    gpus_per_node = count(gpus_in(source.tres_per_node, types)) or count(gpus_in(source.tres_per_socket, types)),
    gpus_per_task = count(gpus_in(source.tres_per_task, types)),
    cpus_per_gpu = count(gpus_in(source.cpus_per_tres)),
    resources = resources_of(source),
    constraint = word(source.features),
    minutes = minutes(source.time_limit),
  }
  job.gpu_type = #types == 1 and types[1] or nil
  function job.usual_minutes(name)
    local partition = name and part_list[name] or {}
    return minutes(partition.default_time), count(partition.max_time)
  end
  function job.usual_memory(name)
    local partition = name and part_list[name] or {}
    local per_cpu, per_node = count(partition.def_mem_per_cpu), count(partition.def_mem_per_node)
    return { per_cpu = per_cpu, per_node = per_node, most_per_cpu = count(partition.max_mem_per_cpu) }
  end
  return job
end

---0 for a range of nodes, where sbatch names the least count of cores whether or not tasks share them.
local function tasks_on_fixed_nodes(job)
  return job.least_nodes == job.most_nodes and (job.least_nodes or 1) * (job.tasks_per_node or 0) or 0
end

local request = {}

---@return Job
function request.submitted(job_desc, part_list)
  local job = outline(job_desc, part_list)
  job.account = lower(job_desc.account) or lower(job_desc.default_account)
  job.qos = lower(job_desc.qos) or lower(job_desc.default_qos)
  job.least_nodes = count(job_desc.min_nodes)
  job.most_nodes = job.least_nodes and (count(job_desc.max_nodes) or job.least_nodes)
  job.tasks = count(job_desc.num_tasks)
  job.tasks_per_node = count(job_desc.ntasks_per_node, NO_VAL16)
  job.cpus_per_task = count(job_desc.cpus_per_task, NO_VAL16)
  job.min_cpus = count(job_desc.pn_min_cpus, NO_VAL16)
  job.threads_per_core = count(job_desc.threads_per_core, NO_VAL16)
  job.tasks_per_core = job_desc.ntasks_per_core == INFINITE16 and math.huge or count(job_desc.ntasks_per_core, NO_VAL16)
  job.memory = memory_of(job_desc)
  job.exclusive = job_desc.shared == WHOLE_NODES

  local were_named, cpus = math.floor((job_desc.bitflags or 0) / TASKS_WERE_NAMED) % 2 == 1, count(job_desc.min_cpus)
  if not were_named and job.gpus and job.gpus_per_task then
    -- sbatch worked them out, and a job that names none may be given the cores that go with its GPUs.
    job.tasks = nil
  elseif were_named and job.tasks and cpus and cpus < job.tasks and not job.gpus_per_task then
    -- Only by this does --overcommit show.
    job.tasks, job.tasks_per_node = cpus, nil
  elseif not job.tasks and cpus and cpus < tasks_on_fixed_nodes(job) then
    -- The same, where a newer sbatch leaves it to the controller to count the tasks.
    job.tasks, job.tasks_per_node = cpus, nil
  end
  local is_derived = job.tasks and job.tasks_per_node and job.least_nodes == math.ceil(job.tasks / job.tasks_per_node)
  if is_derived and not count(job_desc.max_nodes) then
    -- A newer sbatch works out the least count of nodes, which is no limit as -N would be.
    job.least_nodes, job.most_nodes = nil, nil
  end
  return job
end

local TEXTS = {
  "account", "partition", "qos", "features", "tres_per_job", "tres_per_node", "tres_per_task", "licenses",
}

---A pending job as a change would leave it. Slurm shows its least cores and nodes, but neither tasks nor --exclusive.
---@return Job? job nil if it has started, or if the change neither moves nor resizes it
function request.modified(job_desc, job_rec, part_list)
  local tasks = count(job_desc.num_tasks)
  local cpus = count(job_desc.min_cpus) or tasks and tasks * (count(job_desc.cpus_per_task, NO_VAL16) or 1)
  local nodes = count(job_desc.min_nodes)
  local after, is_changed = { user_name = job_rec.user_name or job_desc.user_name }, cpus or nodes
  for _, field in ipairs(TEXTS) do
    after[field], is_changed = job_desc[field] or job_rec[field], is_changed or job_desc[field]
  end
  if not is_changed or job_rec.job_state % 256 ~= PENDING then
    return nil
  end
  after.time_limit = minutes(job_desc.time_limit) and job_desc.time_limit or job_rec.time_limit
  after.cpus_per_tres = job_desc.cpus_per_tres or job_rec.cpus_per_tres

  local job = outline(after, part_list)
  job.account, job.qos, job.is_outline = lower(after.account), lower(after.qos), true
  job.least_nodes = nodes or count(job_rec.min_nodes)
  job.most_nodes = job.least_nodes
  job.tasks, job.cpus_per_task = math.max(cpus or count(job_rec.min_cpus) or 1, job.least_nodes or 1), 1
  -- Each core stands for a task here, so these must not be multiplied by them.
  job.gpus_per_node, job.gpus_per_task = job.gpus_per_node or job.gpus_per_task, nil
  for _, resource in ipairs(job.resources) do
    resource.per = resource.per == "task" and "node" or resource.per
  end
  job.tasks_per_core = math.huge
  return job
end

return request
