-- The price of a job's whole time limit, in millionths of an SU. It follows crates/rules/src/runs/pricing.rs.

local LARGEST, ONE = 1e18, { above = 1, below = 1 }

local function round_half_even(number)
  local part = number % 1
  local whole = number - part
  return (part > 0.5 or part == 0.5 and whole % 2 == 1) and whole + 1 or whole
end

local function fits(rate, run, gpu_type)
  return (not rate.partitions or run.partition and rate.partitions[run.partition:lower()])
    and (not rate.qos or rate.qos[run.qos])
    and (run.size.gpus == 0 or rate.gpu or not rate.gpu_types or rate.gpu_types[gpu_type])
end

local function at_rate(policy, rate, run, gpu_type)
  local size, gpu = run.size, rate.gpu_types and rate.gpu_types[gpu_type] or rate.gpu or 0
  local hourly = ((rate.core or 0) + (rate.billing or 0)) * size.cpus + gpu * size.gpus + (rate.node or 0) * size.nodes
    + (rate.memory_gib or 0) * size.mib / 1024
  local own, of_qos = rate.factor or ONE, policy.qos_factors[run.qos] and policy.qos_factors[run.qos].factor or ONE
  -- Products of whole numbers are exact, so there is one division, at the end.
  return round_half_even(hourly * run.minutes * own.above * of_qos.above / (60 * own.below * of_qos.below))
end

local function with_type(policy, run, gpu_type)
  for _, rate in ipairs(policy.rates) do
    if fits(rate, run, gpu_type) then
      return at_rate(policy, rate, run, gpu_type)
    end
  end
end

local pricing = {}

---@param policy Policy
---@param run { partition: string?, qos: string, gpu_type: string?, size: Size, minutes: number }
---@return number? cost
---@return string? cause why it has none
function pricing.cost(policy, run)
  if policy.terms.is_free then
    return 0
  end
  local cost = with_type(policy, run, run.gpu_type or "untyped")
  if not cost and not run.gpu_type and run.size.gpus > 0 then
    -- The rates go by type and Slurm may give any, so the dearest is assumed.
    for gpu_type in pairs(policy.gpu_types) do
      local typed = with_type(policy, run, gpu_type)
      cost = typed and math.max(typed, cost or 0) or cost
    end
  end
  if not cost then
    return nil, "no rate in the policy fits its partition, QOS and GPU types"
  elseif cost > LARGEST then
    return nil, "it would cost over 10^12 SU"
  end
  return cost
end

return pricing
