-- One job, tried in each place that it might run. It follows crates/reports/src/quote/trial.rs.

local allocation = require("hourbook.allocation")
local fit = require("hourbook.fit")
local limits = require("hourbook.limits")
local places = require("hourbook.places")
local pricing = require("hourbook.pricing")

---@class Trial
---@field place Place
---@field asked Size
---@field qos string?
---@field minutes number
---@field most_minutes number? set if the job is too long
---@field cost number in millionths of an SU; 0 if it has no price
---@field reasons string[]
local Trial = {}
Trial.__index = Trial

function Trial:object(reason, ...)
  self.reasons[#self.reasons + 1] = reason:format(...)
end

local function try_in(place, policy, payer, job)
  local asked = allocation.asked(place, job)
  local trial = setmetatable({ place = place, asked = asked, qos = job.qos, reasons = {} }, Trial)
  fit.check(trial, policy, job)
  limits.check(trial, policy, payer, job)
  local cost, cause = pricing.cost(policy, {
    partition = place.partition,
    qos = trial.qos or "normal",
    gpu_type = place.shape.gpu_type or job.gpu_type,
    size = allocation.given(place.shape, job, asked),
    minutes = trial.minutes,
  })
  if not cost then
    trial:object("The job has no price on %s, as %s; check its partition, QOS and GPU type.", place.name, cause)
  end
  trial.cost = cost or 0
  return trial
end

---In the dearest place that takes the job or, if none does, in the dearest with the fewest reasons against it.
local function try_with_one_qos(policy, payer, job)
  local best
  for _, place in ipairs(places.of(policy, job)) do
    local trial = try_in(place, policy, payer, job)
    if not best or #trial.reasons < #best.reasons or #trial.reasons == #best.reasons and trial.cost > best.cost then
      best = trial
    end
  end
  return best
end

---Slurm may start a job that lists several QOS in any of them, so the worst one decides.
---@param policy Policy
---@param payer Payer
---@param job Job
---@return Trial
function Trial.best(policy, payer, job)
  local worst
  for qos in (job.qos or ""):gmatch("[^,]+") do
    local trial = try_with_one_qos(policy, payer, setmetatable({ qos = qos }, { __index = job }))
    if not worst or #trial.reasons > #worst.reasons or #trial.reasons == #worst.reasons and trial.cost > worst.cost then
      worst = trial
    end
  end
  return worst or try_with_one_qos(policy, payer, job)
end

return Trial
