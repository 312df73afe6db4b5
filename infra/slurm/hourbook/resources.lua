-- The types of GPU that a job may be given, and its other resources. It follows crates/reports/src/quote/resources.rs.

local counts = require("hourbook.counts")
local places = require("hourbook.places")

local resources = {}

local function beginning_with(first, shape, given)
  local mix = { [first] = math.min(given.gpus, shape.gpu_types[first] * given.nodes) }
  local left = given.gpus - mix[first]
  for _, name in ipairs(shape.gpu_names) do
    if name ~= first and left > 0 then
      mix[name] = math.min(left, shape.gpu_types[name] * given.nodes)
      left = left - mix[name]
    end
  end
  mix.untyped = left > 0 and left or nil
  return mix
end

---On a node with several types, Slurm may begin with any.
---@param place Place
---@param job Job
---@param given Size
---@return table<string, number>[] mixes never empty; each has the count of every type
function resources.gpu_mixes(place, job, given)
  local shape = place.shape
  local named = shape.gpu_type or job.gpu_type or place.rules.default_gpu_type
  if given.gpus == 0 then
    return { {} }
  elseif not shape.gpu_types or named and not places.is_whole(place, job) then
    return { { [named or "untyped"] = given.gpus } }
  end
  local mixes = {}
  for index, first in ipairs(shape.gpu_names) do
    mixes[index] = beginning_with(first, shape, given)
  end
  return mixes
end

---By Slurm's names. One with a type counts under the plain name too, as it does there.
---@return table<string, number>
function resources.other_tres(place, job, size)
  local tres = {}
  for _, resource in ipairs(job.resources) do
    local per = resource.per
    local times = per == "node" and size.nodes or per == "task" and counts.placed_tasks(job, size) or 1
    for _, name in ipairs({ resource.name, resource.name:match("^([^:]*):") }) do
      tres[name] = (tres[name] or 0) + resource.count * times
    end
  end
  for name, each in pairs(places.is_whole(place, job) and place.shape.tres or {}) do
    tres[name] = math.max(tres[name] or 0, each * size.nodes)
  end
  return tres
end

return resources
