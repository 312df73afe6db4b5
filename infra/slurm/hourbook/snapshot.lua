-- The file that hourbook-agent keeps. Only the lines that a job needs are read, so a new file costs nothing extra.

local fields = require("hourbook.fields")
local policy = require("hourbook.policy")

local text, flag, number, millionths = fields.text, fields.flag, fields.number, fields.millionths
local by_unit = fields.by_name(millionths)

local FORMAT, ENDING, LONGEST_HEAD_BYTES = "^hourbook%-snapshot\tversion=[12]\t", "end\n", 512
local HEAD = { made = number, cluster = text, policy_bytes = number, account_bytes = number }
local ACCOUNT = {
  renamed = text, balance = millionths, held = millionths, kind = text, closed = text, frozen = text,
  approved_qos = fields.set, factor = number, group = text, node_cap = number, is_past = flag,
  balance_in = by_unit, held_in = by_unit,
}
local USER = {
  is_removed = flag, cap = millionths, left = millionths, held = millionths, factor = number,
  cap_in = by_unit, left_in = by_unit, held_in = by_unit,
}

---@class Payer
---@field name string the account's present one
---@field account table with the keys of ACCOUNT; amounts are in millionths
---@field user table with the keys of USER

local known_lines, known_policy

local function check(holds, path, trouble)
  if not holds then
    error(path .. " " .. trouble, 0)
  end
end

local function read_head(file, path, max_age_seconds)
  local line = (file:read(LONGEST_HEAD_BYTES) or ""):match("^[^\n]*")
  check(line:find(FORMAT), path, "is not a snapshot of version 1 or 2; use the hook of the ledger's release")
  local head = fields.read(line, HEAD)
  check(head.account_bytes, path, "is cut short")
  head.policy_begins = #line + 1
  head.accounts_begin = head.policy_begins + head.policy_bytes
  head.accounts_end = head.accounts_begin + head.account_bytes
  check(file:seek("set", head.accounts_end) and file:read(#ENDING + 1) == ENDING, path, "is cut short or changed")
  check((slurm.CLUSTER_NAME or head.cluster):lower() == head.cluster, path, "is for the cluster " .. head.cluster)
  local age = os.time() - head.made
  check(age <= max_age_seconds, path, ("is %.0f s old; see that hourbook-agent reaches the ledger"):format(age))
  check(-age <= max_age_seconds, path, "is dated in the future; compare this host's clock with the ledger's")
  return head
end

---The first line that begins at `offset` or later.
local function line_from(file, offset)
  file:seek("set", offset - 1)
  file:read("*l")
  local begins = file:seek()
  return file:read("*l"), begins
end

---By halving, as the lines are sorted. An account's own line has no user.
local function find(file, head, account, user, kinds)
  local key, low, high = account .. "\t" .. user .. "\t", head.accounts_begin, head.accounts_end
  while low < high do
    local middle = math.floor((low + high) / 2)
    local line, begins = line_from(file, middle)
    if begins >= high then
      high = middle
    elseif line:sub(1, #key) == key then
      return fields.read(line:sub(#key), kinds)
    elseif line < key then
      low = begins + #line + 1
    else
      high = middle
    end
  end
end

local function read_open(file, path, max_age_seconds, name, user)
  local head = read_head(file, path, max_age_seconds)
  file:seek("set", head.policy_begins)
  local lines = file:read(head.policy_bytes)
  if lines ~= known_lines then
    known_policy, known_lines = policy.parse(lines), lines
  end
  local account = find(file, head, name, "", ACCOUNT)
  if account and account.renamed then
    name, account = account.renamed, find(file, head, account.renamed, "", ACCOUNT)
  end
  -- An account that Slurm has and the ledger has yet to see is judged as it will be once it is seen.
  account = account or find(file, head, "", "", ACCOUNT)
  local own = user and find(file, head, name, user:lower(), USER)
  return account and { name = name, account = account, user = own or {} }
end

local snapshot = {}

---Raises an error if the file cannot be used.
---@return Policy
---@return Payer? payer nil if the snapshot says nothing of such an account
function snapshot.read(path, max_age_seconds, account, user)
  local file, trouble = io.open(path, "rb")
  if not file then
    error(trouble, 0)
  end
  local is_read, payer = pcall(read_open, file, path, max_age_seconds, account, user)
  file:close()
  if not is_read then
    error(payer, 0)
  end
  return known_policy, payer
end

return snapshot
