-- Slurm's entry to Hourbook's submit hook. The folder `hourbook` belongs beside this file; see docs/submit-hook.md.

local folder = os.getenv("HOURBOOK_HOOK_DIR") or debug.getinfo(1, "S").source:match("^@(.*)/") or "."
package.path = folder .. "/?.lua;" .. package.path

-- An error here would keep slurmctld from starting.
local is_loaded, hook = pcall(require, "hourbook.hook")
if not is_loaded then
  slurm.log_error("%s", "hourbook: jobs are not checked, as the hook did not load: " .. tostring(hook))
end

function slurm_job_submit(job_desc, part_list)
  return is_loaded and hook.submit(job_desc, part_list) or slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  return is_loaded and hook.modify(job_desc, job_rec, part_list, modify_uid) or slurm.SUCCESS
end

return slurm.SUCCESS
