-- Whether a job passes, waits or is refused, given who pays. It follows crates/reports/src/quote/payer.rs.

local Trial = require("hourbook.trial")
local spelling = require("hourbook.spelling")

local su, max, min = spelling.su, math.max, math.min

---A shorter job may suit a dearer place, and then has to be shortened again.
local MOST_SHORTENINGS = 4

---@class Verdict
---@field outcome "passes"|"waits"|"refused"
---@field cost number in millionths of an SU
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

---What must cover the job: each with what it has, and how much of that running jobs hold.
local function purses(policy, payer)
  local account, user, found = payer.account, payer.user, {}
  found[#found + 1] = policy.terms.needs_credit and {
    has = account.balance,
    held = account.held or 0,
    words = ("account %s has %s SU"):format(payer.name, su(account.balance)),
    remedy = "ask for less time or fewer resources, or add credit",
  }
  found[#found + 1] = user.cap and {
    has = user.left,
    held = user.held or 0,
    words = ("%s SU is left of your cap of %s on %s"):format(su(max(user.left, 0)), su(user.cap), payer.name),
    remedy = "ask for less, or for a higher cap",
  }
  return found
end

local function room_in(all)
  local room = math.huge
  for _, purse in ipairs(all) do
    room = min(room, max(purse.has - purse.held, 0))
  end
  return room
end

local function passing_minutes(policy, payer, job, trial, room)
  local function try_for(minutes)
    local tried = Trial.best(policy, payer, setmetatable({ minutes = minutes }, { __index = job }))
    return tried, not tried.reasons[1] and tried.cost <= room
  end
  for _ = 1, MOST_SHORTENINGS do
    local covered = trial.cost > room and math.floor(room / trial.cost * trial.minutes) or math.huge
    local minutes = min(covered, trial.most_minutes or math.huge)
    if minutes == math.huge then
      return nil
    end
    -- A cost is rounded, so the proportion can fall a minute short.
    if minutes == covered and select(2, try_for(minutes + 1)) then
      return minutes + 1
    elseif minutes < 1 then
      return nil
    end
    local shorter, passes = try_for(minutes)
    if passes then
      return minutes
    end
    trial = shorter
  end
end

local verdict = {}

---@param policy Policy
---@param payer Payer
---@param job Job
---@return Verdict
function verdict.of(policy, payer, job)
  local trial, reasons, all = Trial.best(policy, payer, job), bars(payer, job), purses(policy, payer)
  local is_barred, delays = reasons[1] ~= nil, {}
  for _, reason in ipairs(trial.reasons) do
    reasons[#reasons + 1] = reason
  end
  for _, purse in ipairs(all) do
    if trial.cost > max(purse.has - purse.held, 0) then
      local shortfall = ("The job needs %s SU for its whole time limit of %s, and %s%s"):format(su(trial.cost),
        spelling.clock(trial.minutes), purse.words, purse.held > 0 and "; running jobs hold " .. su(purse.held) or "")
      -- Running jobs give back what they do not use, so credit that is only held may yet cover this one.
      if trial.cost > purse.has then
        reasons[#reasons + 1] = shortfall .. "; " .. purse.remedy .. "."
      else
        delays[#delays + 1] = shortfall .. "."
      end
    end
  end
  local outcome = reasons[1] and "refused" or delays[1] and "waits" or "passes"
  return {
    outcome = outcome,
    cost = trial.cost,
    minutes = trial.minutes,
    reasons = reasons[1] and reasons or delays,
    passing_minutes = not is_barred and passing_minutes(policy, payer, job, trial, room_in(all)) or nil,
  }
end

return verdict
