#!/usr/bin/env bash
# Usage: tests/api/run.sh [OPTION...]
# Has schemathesis try every route of a service that this script starts. The options are those of `schemathesis run`.
# It needs root, iproute2, a build of hourbook and requirements.txt; HOURBOOK_BINARY and SCHEMATHESIS say where.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A network of its own, with loopback alone: whatever a request says, neither program can reach any other address.
if [[ ${1-} != --inside ]]; then
  exec unshare --net "$here/run.sh" --inside "$@"
fi
shift
ip link set lo up

binary=$(realpath "${HOURBOOK_BINARY:-$here/../../target/debug/hourbook}")
work=$(mktemp -d)
service=
trap '[[ -z $service ]] || kill "$service"; wait; rm -rf "$work"' EXIT
cd "$work"
unset HOURBOOK_SERVER HOURBOOK_TOKEN HOURBOOK_LOG
export HOURBOOK_DATA=$work/data

hourbook() {
  "$binary" "$@" >>setup.log 2>&1 || (($? == 3)) || { cat setup.log && return 1; }
}

# The names and numbers that schemathesis.toml offers.
captures=$here/../fixtures/slurm/captures/26.05-kafka
month_ago=$(date -d "$(date +%Y-%m-15) -1 month" +%F)
hourbook init --policy hpc3
hourbook account open physics --at "$month_ago"
hourbook account open chem --at "$month_ago"
hourbook purchase physics 20000 --fund grants --at "$month_ago"
hourbook grant chem 500
hourbook hardware add physics --nodes 4 --cores-per-node 8 --price 9000 --asset rack
hourbook project create Kelp --school science --department biology --owner ines
hourbook request credit physics 50 --reason more
echo '{"jobid": 1}' >cut.jsonl
hourbook import cut.jsonl
hourbook import "$captures/sacct.json"
# A person who is an admin may use every route. hooks.py keeps requests from taking that away.
hourbook role add the-tester admin --reason testing
token=$("$binary" token create the-tester --user the-tester 2>>setup.log)

# No recipients, brokers or provider are set, and with MUNGE off no request runs a program.
printf '[munge]\nenabled = false\n' >settings.toml
"$binary" serve --listen 127.0.0.1:8470 --config settings.toml >service.log 2>&1 &
service=$!
url=http://127.0.0.1:8470

status=0
HOURBOOK_TOKEN=$token SCHEMATHESIS_HOOKS=$here/hooks.py PYTHONDONTWRITEBYTECODE=1 NO_PROXY='*' \
  "${SCHEMATHESIS:-schemathesis}" --config-file "$here/schemathesis.toml" run "$url/v1/openapi.json" "$@" || status=$?

echo "After all that:"
if grep -E 'ERROR|panicked' service.log; then
  status=1
fi
# Had the token lost its rights, every later request would have been refused, and passed.
HOURBOOK_TOKEN=$token "$binary" token list --server "$url" >/dev/null
"$binary" audit verify
exit "$status"
