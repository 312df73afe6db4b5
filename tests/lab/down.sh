#!/bin/bash
# Stops what up.sh started, by recorded process id. Leaves $RUN on disk.
RUN=${RUN:?name the folder of the cluster in RUN}
[ -f "$RUN/pid/holder" ] || { echo "nothing recorded under $RUN"; exit 0; }
ns=$(readlink "/proc/$(cat "$RUN/pid/holder")/ns/net") || { echo "holder is gone; not trusting the recorded ids" >&2; exit 1; }
[ "$ns" = "$(readlink /proc/self/ns/net)" ] && { echo "holder id is stale, or this was run from inside" >&2; exit 1; }
# Jobs first, or their slurmstepd processes outlive the cluster.
timeout 5 "$RUN/in" squeue -h -o %A 2>/dev/null | xargs -r "$RUN/in" scancel
for _ in $(seq 30); do [ -z "$(timeout 5 "$RUN/in" squeue -h 2>/dev/null)" ] && break; sleep 0.5; done
stop() {
  [ -f "$1" ] || return 0; p=$(cat "$1")
  if [ "$(readlink "/proc/$p/ns/net" 2>/dev/null)" = "$ns" ]; then   # guards against a recycled id
    kill "$p"; for _ in $(seq 100); do [ -e "/proc/$p/ns/net" ] || break; sleep 0.1; done
    [ -e "/proc/$p/ns/net" ] && kill -9 "$p"
  fi
  rm -f "$1"
}
for f in "$RUN"/pid/slurmd-* "$RUN"/pid/{slurmctld,slurmdbd} "$RUN"/pid/{mariadbd,munged,holder}; do stop "$f"; done
echo stopped
