-- One job, tried in each place that it might run. It follows crates/reports/src/quote/trial.rs.

local allocation = require("hourbook.allocation")
local fit = require("hourbook.fit")
local limits = require("hourbook.limits")
local places = require("hourbook.places")
local pricing = require("hourbook.pricing")
local resources = require("hourbook.resources")

---@class Trial
---@field place Place
---@field asked Size
---@field qos string?
---@field minutes number
---@field most_minutes number? set if the job is too long
---@field tres table<string, number>
---@field cost number in millionths of its unit; 0 if it has no price
---@field unit string
---@field reasons string[]
local Trial = {}
Trial.__index = Trial

function Trial:object(reason, ...)
  self.reasons[#self.reasons + 1] = reason:format(...)
end

local function try_in(place, policy, payer, job)
  allocation.settle(place, job)
  local asked = allocation.asked(place, job)
  local given, tres = allocation.given(policy.terms, place, job, asked), resources.other_tres(place, job, asked)
  local trial = setmetatable({ place = place, asked = asked, tres = tres, qos = job.qos, reasons = {} }, Trial)
  fit.check(trial, policy, job)
  limits.check(trial, policy, payer, job)
  local cost, unit_or_cause = pricing.cost(policy, {
    account = payer.name,
    partition = place.partition,
    qos = trial.qos or "normal",
    size = given,
    gpu_mixes = resources.gpu_mixes(place, job, given),
    tres = tres,
    minutes = trial.minutes,
  })
  if not cost then
    local reason = "The job has no price on %s, as %s; check its partition, QOS and GPU type."
    trial:object(reason, place.name, unit_or_cause)
  end
  trial.cost, trial.unit = cost or 0, cost and unit_or_cause or pricing.SU
  return trial
end

---In the places that take the job or, if none does, in those with the fewest reasons against it.
local function try_with_one_qos(policy, payer, job)
  local best = {}
  for _, place in ipairs(places.of(policy, job)) do
    local trial = try_in(place, policy, payer, job)
    if not best[1] or #trial.reasons < #best[1].reasons then
      best = { trial }
    elseif #trial.reasons == #best[1].reasons then
      best[#best + 1] = trial
    end
  end
  return best
end

---Slurm may start a job in any place that takes it, and in any QOS that it lists.
---@param policy Policy
---@param payer Payer
---@param job Job
---@return Trial[] trials never empty
function Trial.all(policy, payer, job)
  local all = {}
  for qos in (job.qos or ""):gmatch("[^,]+") do
    for _, trial in ipairs(try_with_one_qos(policy, payer, setmetatable({ qos = qos }, { __index = job }))) do
      all[#all + 1] = trial
    end
  end
  return all[1] and all or try_with_one_qos(policy, payer, job)
end

return Trial
