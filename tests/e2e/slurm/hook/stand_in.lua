-- Stands in for slurmctld: `lua stand_in.lua JOB_SUBMIT_LUA CLUSTER`. Each line of input is a call, as `key=value`
-- between tabs, and gets one line: the code, the cost, what the user was told and what was logged.
--
-- A key is a field of job_desc, `rec.FIELD` of job_rec (which makes it a change), `part.NAME.FIELD` of a partition,
-- `modify_uid`, `seconds_later` to move the clock on, or `with_cost`.

local NO_VAL16, NO_VAL = 65534.0, 4294967294.0
local UNSET = {
  min_nodes = NO_VAL, max_nodes = NO_VAL, num_tasks = NO_VAL, min_cpus = NO_VAL, time_limit = NO_VAL, bitflags = 0.0,
  ntasks_per_node = NO_VAL16, cpus_per_task = NO_VAL16, shared = NO_VAL16, pn_min_cpus = NO_VAL16,
  threads_per_core = NO_VAL16, ntasks_per_core = NO_VAL16,
}
local told, logged

local function collect(list, ...)
  list[#list + 1] = string.format(...):gsub("[\n\t]", "\r")
end

slurm = {
  SUCCESS = 0.0,
  ESLURM_ACCOUNTING_POLICY = 2050.0,
  CLUSTER_NAME = arg[2],
  log_user = function(...) collect(told, ...) end,
  log_error = function(...) collect(logged, ...) end,
}

local real_time, seconds_later = os.time, 0
os.time = function() return real_time() + seconds_later end -- luacheck: ignore 122

local function read_call(line)
  local desc, parts, rec = setmetatable({}, { __index = UNSET }), {}, nil
  for key, text in line:gmatch("([^\t=]+)=([^\t]*)") do
    -- Slurm passes every number as a float.
    local value = text:find("^%d+$") and tonumber(text) + 0.0 or text
    local partition, field = key:match("^part%.(.*)%.(.*)$")
    if partition then
      parts[partition] = parts[partition] or { flag_default = 0.0, default_time = NO_VAL, max_time = NO_VAL + 1 }
      parts[partition][field] = value
    elseif key:find("^rec%.") then
      rec = rec or { job_state = 0.0, time_limit = NO_VAL }
      rec[key:sub(5)] = value
    else
      desc[key] = value
    end
  end
  return desc, parts, rec
end

local function cost_of(desc, parts)
  local verdict = require("hourbook.hook").judge(require("hourbook.request").submitted(desc, parts))
  return verdict and require("hourbook.spelling").su(verdict.cost)
end

told, logged = {}, {}
dofile(arg[1])
for line in io.lines() do
  local desc, parts, rec = read_call(line)
  seconds_later = seconds_later + (desc.seconds_later or 0)
  local code = rec and slurm_job_modify(desc, rec, parts, desc.modify_uid or 5001.0)
    or slurm_job_submit(desc, parts, 5001.0)
  local cost = desc.with_cost and cost_of(desc, parts) or ""
  io.write(("%.0f\t%s\t%s\t%s\n"):format(code, cost, table.concat(told, "\r"), table.concat(logged, "\r")))
  io.flush()
  told, logged = {}, {}
end
