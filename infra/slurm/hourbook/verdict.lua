-- Whether a job passes, waits or is refused, given who pays. It follows crates/reports/src/quote/payer.rs.

local Trial = require("hourbook.trial")
local limits = require("hourbook.limits")
local pricing = require("hourbook.pricing")
local spelling = require("hourbook.spelling")

local su, max, min = spelling.su, math.max, math.min

---A shorter job may suit a dearer place, and then has to be shortened again.
local MOST_SHORTENINGS = 4

---@class Verdict
---@field outcome "passes"|"waits"|"refused"
---@field cost number in millionths of the job's unit
---@field minutes number what the cost is for
---@field reasons string[]
---@field passing_minutes number? the longest time limit that passes, if a shorter one is all that the job needs

---The reasons that no change to the job would answer.
local function bars(payer, job)
  local account, name, found = payer.account, payer.name, {}
  found[#found + 1] = account.closed
    and ("Account %s was closed on %s; use another account."):format(name, account.closed)
  found[#found + 1] = account.frozen
    and ("Account %s is frozen (%s); ask the centre to unfreeze it."):format(name, account.frozen)
  -- Anyone else is Slurm's to judge, as it may have a member whom the ledger has yet to see.
  found[#found + 1] = payer.user.is_removed
    and ("%s is not a member of account %s; ask its owner to have them added."):format(job.user, name) or nil
  return found
end

local function amount(line, key, unit)
  if unit == pricing.SU then
    return line[key]
  end
  return line[key .. "_in"] and line[key .. "_in"][unit]
end

---What must cover a job in that unit: each with what it has, and how much of that running jobs hold.
local function purses(policy, payer, unit)
  local account, user, found = payer.account, payer.user, {}
  local cap = amount(user, "cap", unit)
  found[#found + 1] = policy.terms.needs_credit
    and { has = amount(account, "balance", unit), held = amount(account, "held", unit) or 0 }
  found[#found + 1] = cap and { has = amount(user, "left", unit), held = amount(user, "held", unit) or 0, cap = cap }
  return found
end

---The reasons and the delays that credit makes for a trial, and the most that it could cost without any.
local function shortfalls(policy, payer, trial)
  local found, unit = { reasons = {}, delays = {}, room = math.huge }, trial.unit
  for _, purse in ipairs(trial.cost > 0 and purses(policy, payer, unit) or {}) do
    local room = max(purse.has - purse.held, 0)
    found.room = min(found.room, room)
    if trial.cost > room then
      local there = purse.cap
        and ("%s %s is left of your cap of %s on %s"):format(su(max(purse.has, 0)), unit, su(purse.cap), payer.name)
        or ("account %s has %s %s"):format(payer.name, su(purse.has), unit)
      local shortfall = ("The job needs %s %s for its whole time limit of %s, and %s%s"):format(su(trial.cost), unit,
        spelling.clock(trial.minutes), there, purse.held > 0 and "; running jobs hold " .. su(purse.held) or "")
      -- Running jobs give back what they do not use, so credit that is only held may yet cover this one.
      if trial.cost > purse.has then
        local remedy = purse.cap and "less, or for a higher cap" or "less time or fewer resources, or add credit"
        found.reasons[#found.reasons + 1] = shortfall .. "; ask for " .. remedy .. "."
      else
        found.delays[#found.delays + 1] = shortfall .. "."
      end
    end
  end
  return found
end

local function is_worse(one, other)
  if #one.reasons ~= #other.reasons then
    return #one.reasons > #other.reasons
  elseif #one.credit.reasons ~= #other.credit.reasons then
    return #one.credit.reasons > #other.credit.reasons
  end
  return one.cost > other.cost
end

---@return Trial worst of all the ways in which the job might run
---@return string[] delays those of any of them
---@return number covered the minutes that credit covers in them all, if cost goes by time
local function judge(policy, payer, job)
  local worst, delayed, covered = nil, nil, math.huge
  for _, trial in ipairs(Trial.all(policy, payer, job)) do
    trial.credit = shortfalls(policy, payer, trial)
    worst = (not worst or is_worse(trial, worst)) and trial or worst
    delayed = trial.credit.delays[1] and (not delayed or trial.cost > delayed.cost) and trial or delayed
    if trial.cost > trial.credit.room then
      covered = min(covered, math.floor(trial.credit.room / trial.cost * trial.minutes))
    end
  end
  return worst, delayed and delayed.credit.delays or {}, covered
end

local function passing_minutes(policy, payer, job, trial, covered)
  local function try_for(minutes)
    local tried, _, its_covered = judge(policy, payer, setmetatable({ minutes = minutes }, { __index = job }))
    return not tried.reasons[1] and its_covered == math.huge, tried, its_covered
  end
  ---A cost is rounded, and a longer job may suit another place, so more can pass than the proportion says.
  local function longest_from(passing)
    local failing = try_for(passing + 1) and limits.LONGEST_MINUTES + 1 or passing + 1
    while passing + 1 < failing do
      local middle = math.floor((passing + failing) / 2)
      if try_for(middle) then
        passing = middle
      else
        failing = middle
      end
    end
    return passing > 0 and passing or nil
  end
  for _ = 1, MOST_SHORTENINGS do
    local minutes = min(covered, trial.most_minutes or math.huge)
    if minutes == math.huge then
      return nil
    elseif minutes < 1 then
      return longest_from(0)
    end
    local passes
    passes, trial, covered = try_for(minutes)
    if passes then
      return longest_from(minutes)
    end
  end
end

local verdict = {}

---@param policy Policy
---@param payer Payer
---@param job Job
---@return Verdict
function verdict.of(policy, payer, job)
  local trial, delays, covered = judge(policy, payer, job)
  local reasons = bars(payer, job)
  local is_barred = reasons[1] ~= nil
  for _, list in ipairs({ trial.reasons, trial.credit.reasons }) do
    for _, reason in ipairs(list) do
      reasons[#reasons + 1] = reason
    end
  end
  return {
    outcome = reasons[1] and "refused" or delays[1] and "waits" or "passes",
    cost = trial.cost,
    minutes = trial.minutes,
    reasons = reasons[1] and reasons or delays,
    passing_minutes = not is_barred and passing_minutes(policy, payer, job, trial, covered) or nil,
  }
end

return verdict
