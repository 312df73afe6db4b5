-- The price of a job's whole time limit, in millionths of its unit. It follows crates/rules/src/runs/pricing.rs.

local exact = require("hourbook.exact")

local LARGEST = 1e18

---@class Run
---@field account string
---@field partition string?
---@field qos string
---@field size Size
---@field gpu_mixes table<string, number>[] the GPUs that it may be given, by type
---@field tres table<string, number>
---@field minutes number

local function prices_gpus(weights, mix)
  for gpu_type in pairs(weights and not weights.gpu and weights.gpu_types and mix or {}) do
    if not weights.gpu_types[gpu_type] then
      return false
    end
  end
  return true
end

local function fits_account(patterns, account)
  for _, pattern in ipairs(patterns) do
    if account:find(pattern) then
      return true
    end
  end
end

local function fits(rate, run, mix)
  return (not rate.partitions or run.partition and rate.partitions[run.partition:lower()])
    and (not rate.qos or rate.qos[run.qos])
    and (not rate.accounts or fits_account(rate.accounts, run.account))
    and run.size.nodes >= (rate.from_nodes or 0)
    and prices_gpus(rate.summed, mix) and prices_gpus(rate.largest, mix)
end

local function joined(join, total, each, count, per)
  return each and each.above ~= 0 and count > 0 and join(total, exact.times(each, count, per)) or total
end

---`join` adds the terms, or takes the greatest. All the GPUs make one term.
local function over_terms(join, weights, run, mix)
  local size, total = run.size, exact.ZERO
  for gpu_type, count in pairs(mix) do
    total = joined(exact.add, total, weights.gpu_types and weights.gpu_types[gpu_type] or weights.gpu, count)
  end
  total = joined(join, total, weights.core, size.cpus)
  total = joined(join, total, weights.billing, size.cpus)
  total = joined(join, total, weights.node, size.nodes)
  total = joined(join, total, weights.memory_gib, size.mib, 1024)
  for name, count in pairs(weights.tres and run.tres or {}) do
    total = joined(join, total, weights.tres[name], count)
  end
  return total
end

local function at_rate(policy, rate, run, mix)
  local hourly = over_terms(exact.add, rate.summed, run, mix)
  hourly = rate.largest and exact.add(hourly, over_terms(exact.max, rate.largest, run, mix)) or hourly
  hourly = rate.round and exact.to_whole(hourly, rate.round) or hourly
  local own, of_qos = rate.factor or exact.ONE, (policy.qos_factors[run.qos] or {}).factor or exact.ONE
  hourly = exact.times(exact.times(hourly, own.above, own.below), of_qos.above, of_qos.below)
  -- A million millionths for 60 minutes.
  return exact.rounded(exact.times(hourly, math.max(run.minutes, rate.least_minutes or 0) * 5e4, 3))
end

---@return number? cost of the dearest of these that has a price
---@return table? rate
local function dearest(policy, run, mixes)
  local most, its_rate
  for _, mix in ipairs(mixes) do
    for _, rate in ipairs(policy.rates) do
      if fits(rate, run, mix) then
        local cost = policy.terms.is_free and 0 or at_rate(policy, rate, run, mix)
        if not most or cost > most then
          most, its_rate = cost, rate
        end
        break
      end
    end
  end
  return most, its_rate
end

local pricing = { SU = "SU" }

---@param policy Policy
---@param run Run
---@return number? cost
---@return string unit or, without a cost, why it has none
function pricing.cost(policy, run)
  local mixes = run.gpu_mixes
  local cost, rate = dearest(policy, run, mixes)
  if not cost and not mixes[2] and mixes[1].untyped then
    -- The rates go by type, and the policy does not say which are there.
    mixes = {}
    for gpu_type in pairs(policy.gpu_types) do
      mixes[#mixes + 1] = { [gpu_type] = run.size.gpus }
    end
    cost, rate = dearest(policy, run, mixes)
  end
  if policy.terms.is_free then
    return 0, pricing.SU
  elseif not cost then
    return nil, "no rate in the policy fits its partition, QOS and GPU types"
  elseif cost > LARGEST then
    return nil, "it would cost over 10^12 SU"
  end
  return cost, rate.unit or pricing.SU
end

return pricing
