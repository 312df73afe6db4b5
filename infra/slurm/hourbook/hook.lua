-- What a job_submit.lua calls. Whatever goes wrong in here, the job is let through.

local advice = require("hourbook.advice")
local request = require("hourbook.request")
local snapshot = require("hourbook.snapshot")
local verdict = require("hourbook.verdict")

local QUIET_SECONDS = 300

local hook = {
  snapshot_path = os.getenv("HOURBOOK_SNAPSHOT") or "/var/lib/hourbook-agent/snapshot",
  max_age_seconds = tonumber(os.getenv("HOURBOOK_SNAPSHOT_MAX_AGE_SECONDS") or "") or 300,
}

local complained_at, unchecked = nil, 0

local function complain(trouble)
  local now = os.time()
  unchecked = unchecked + 1
  if not complained_at or math.abs(now - complained_at) >= QUIET_SECONDS then
    local line = "hourbook: jobs are let through unchecked (%d since the last such line): %s"
    slurm.log_error("%s", line:format(unchecked, tostring(trouble)))
    complained_at, unchecked = now, 0
  end
end

---Raises an error if the snapshot cannot be used.
---@param job Job
---@return Verdict? verdict nil for an account that the snapshot leaves out
function hook.judge(job)
  local policy, payer = snapshot.read(hook.snapshot_path, hook.max_age_seconds, job.account, job.user)
  return payer and verdict.of(policy, payer, job)
end

local function answer(job)
  local found = job and job.account and hook.judge(job)
  if not found or found.outcome == "passes" then
    return slurm.SUCCESS
  end
  -- Slurm passes its first argument to string.format, and the text holds names from users.
  slurm.log_user("%s", advice.message(found, job))
  return found.outcome == "refused" and slurm.ESLURM_ACCOUNTING_POLICY or slurm.SUCCESS
end

local function safely(read_job, ...)
  local has_answer, code = pcall(function(...) return answer(read_job(...)) end, ...)
  if has_answer then
    return code
  end
  pcall(complain, code)
  return slurm.SUCCESS
end

---@return number code for slurm_job_submit to return
function hook.submit(job_desc, part_list)
  return safely(request.submitted, job_desc, part_list)
end

---@return number code for slurm_job_modify to return
function hook.modify(job_desc, job_rec, part_list, modify_uid)
  return modify_uid == 0 and slurm.SUCCESS or safely(request.modified, job_desc, job_rec, part_list)
end

return hook
