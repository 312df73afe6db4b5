//! `job_submit.lua`.
