-- The limits and gates of a partition and a QOS. It follows crates/reports/src/quote/limits.rs, as if
-- no job were running: one that only has to wait for others to end is not refused.

local spelling = require("hourbook.spelling")

local LONGEST_MINUTES = 5 * 366 * 24 * 60

local function takes_kind(rules, kind)
  return not (rules.refused_kinds and rules.refused_kinds[kind]) and (not rules.kinds or rules.kinds[kind])
end

local function gate(trial, policy, payer, job)
  local place, rules, account = trial.place, trial.place.rules, payer.account
  if not takes_kind(rules, account.kind) then
    local taken = {}
    for _, kind in ipairs(policy.terms.kinds or {}) do
      taken[#taken + 1] = takes_kind(rules, kind) and kind or nil
    end
    trial:object("Account %s is of kind %s, which %s refuses; use one of kind %s.",
      payer.name, account.kind or "none", place.name, table.concat(taken, " or "))
  end
  local factor, qos = payer.user.factor or account.factor, policy.qos[job.qos] or {}
  if rules.least_factor and factor < rules.least_factor then
    trial:object("A fairshare factor of %.3f is under the %g that %s needs; use another partition until it recovers.",
      factor, rules.least_factor, place.name)
  end
  if qos.needs_approval and not (account.approved_qos or {})[job.qos] then
    trial:object("QOS %s needs approval, which %s lacks; ask the centre for it.", job.qos, payer.name)
  end
  if qos.factor_over and factor <= qos.factor_over then
    trial:object("QOS %s needs a fairshare factor over %g, not %.3f; do without it until the factor recovers.",
      job.qos, qos.factor_over, factor)
  end
end

local function cap_nodes(trial, cap, who)
  if cap and trial.asked.nodes > cap then
    trial:object("%s may run on %.0f nodes at once, and asks for %.0f; %s.",
      who, cap, trial.asked.nodes, cap == 0 and "use a partition that does not count" or "ask for fewer")
  end
end

local function limit_nodes(trial)
  local place, most, nodes = trial.place, trial.place.rules.most_nodes, trial.asked.nodes
  if most and nodes > most then
    trial:object("The node limit of a job on %s is %.0f, and this needs %.0f; ask for less.", place.name, most, nodes)
  end
  cap_nodes(trial, place.rules.most_nodes_per_user, "A user on " .. place.name)
end

---A group's node cap, and what follows from having used its allocation.
local function limit_group(trial, window, account)
  if not account.group or (window.uncounted_partitions or {})[(trial.place.partition or ""):lower()] then
    return
  end
  cap_nodes(trial, account.node_cap, "By the nodes it has under warranty, group " .. account.group)
  if account.is_past and window.stops then
    trial:object("Group %s has used its allocation of the last %.0f days; wait for that use to age.",
      account.group, window.days)
  end
  trial.qos = account.is_past and window.low_qos or trial.qos
end

local function limit_time(trial, policy, job)
  local place, of_qos = trial.place, (policy.qos[trial.qos] or {}).most_minutes
  local most = of_qos or place.rules.most_minutes
  local default, slurms_most = job.usual_minutes(place.partition)
  local wanted = job.minutes or default
  if wanted and wanted < math.huge then
    trial.minutes = math.min(wanted, LONGEST_MINUTES)
  elseif place.rules.default_minutes and not wanted and not slurms_most then
    trial.minutes = math.min(place.rules.default_minutes, most or LONGEST_MINUTES)
  elseif slurms_most and not wanted then
    trial.minutes = math.min(slurms_most, most or LONGEST_MINUTES)
  else
    trial.minutes = most or policy.terms.minutes_without_limit
  end
  if most and wanted and wanted > most then
    trial:object("A job %s may run for %s at most; give a shorter time limit.",
      of_qos and "in QOS " .. trial.qos or "on " .. place.name, spelling.clock(most))
    trial.most_minutes = most
  end
end

local limits = { LONGEST_MINUTES = LONGEST_MINUTES }

---Also settles the trial's QOS and minutes.
---@param trial Trial
---@param policy Policy
---@param payer Payer
---@param job Job
function limits.check(trial, policy, payer, job)
  gate(trial, policy, payer, job)
  limit_nodes(trial)
  limit_group(trial, policy.window, payer.account)
  limit_time(trial, policy, job)
end

return limits
