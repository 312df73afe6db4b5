-- Only what Lua 5.1 to 5.4 all have: Slurm links whichever its distribution ships.
std = "min"
max_line_length = 120
read_globals = { "slurm" }
exclude_files = { "target" }

files["infra/slurm/job_submit.lua"].globals = { "slurm_job_submit", "slurm_job_modify" }
files["tests/e2e/slurm/hook/stand_in.lua"].globals = { "slurm", "slurm_job_submit", "slurm_job_modify" }
