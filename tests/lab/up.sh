#!/bin/bash
# A private, throw-away Slurm cluster for the system tests. Run as root. Everything lives under $RUN.
# The daemons sit in their own network/mount/UTS namespaces, so they can only see
# loopback, and the fake users exist only there. Use "$RUN/in CMD..." to run a
# command inside, "$RUN/in as USER CMD..." to run it as a fake user or as slurm, and
# "$RUN/in host CMD..." to run one of the machine's own programs on the cluster's network.
# Needs (Debian 12): slurmctld slurmd slurmdbd slurm-client slurm-wlm-mysql-plugin
#   munge mariadb-server iproute2 util-linux
# Settings:
#   RUN             its folder
#   SLURM_ROOT      a system that install-slurm.sh made, whose /usr takes the place of the machine's
#   EXTRA_CONF      lines for the end of slurm.conf, which outrank earlier ones
#   EXTRA_DBD_CONF  the same for slurmdbd.conf
#   CPU_NODES       settings for the nodes c1 to c3, which outrank the usual 2 sockets of 16 cores and 256000 MiB
#   GPU_NODE        the same for g1
#   GRES            resources that every node has besides g1's GPUs, such as nvme:800
#   PARTITIONS      in place of the PartitionName lines
#   HOOK            a folder with a job_submit.lua, which is copied beside slurm.conf
#   CLUSTER         its name, if not lab
#   CLUSTER_TZ      the zone of its clocks
set -euo pipefail
export RUN=${RUN:?name a new folder for the cluster in RUN}
if [ "${1:-}" != --inside ]; then
  [ -e "$RUN" ] && { echo "$RUN exists: run down.sh, then remove it" >&2; exit 1; }
  mkdir -p "$RUN"/{etc,log,pid,state,spool,munge,db,db-tmp,jobs}
  [ -z "${HOOK:-}" ] || cp -r "$HOOK"/. "$RUN/etc"
  chown slurm: "$RUN"/{log,state}
  chmod 1777 "$RUN/jobs"
  exec unshare --net --mount --uts "$0" --inside
fi
t0=$(date +%s.%N)
lap() { awk -v a="$t0" -v b="$(date +%s.%N)" -v m="$1" 'BEGIN{printf "%5.1fs %s\n", b-a, m}'; }
await() { for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return; sleep 0.2; done; echo "gave up on: $*" >&2; exit 1; }
spawn() { n=$1; shift; setsid "$@" >>"$RUN/log/$n.out" 2>&1 </dev/null & echo $! >"$RUN/pid/$n"; }

ip link set lo up
# With only 127.0.0.1 configured, getaddrinfo finds no IPv4 and slurmdbd dies.
ip addr add 127.0.0.2/8 dev lo
hostname ctl
printf '127.0.0.1 localhost ctl\n' >"$RUN/etc/hosts"
cp /etc/passwd /etc/group "$RUN/etc/"
uid=5001
for u in alice bob carol dave erin nobank; do
  echo "$u:x:$uid:$uid::$RUN/jobs:/bin/bash" >>"$RUN/etc/passwd"
  echo "$u:x:$uid:" >>"$RUN/etc/group"; uid=$((uid+1))
done
for f in hosts passwd group; do mount --bind "$RUN/etc/$f" "/etc/$f"; done
spawn holder sleep infinity

export SLURM_CONF=$RUN/etc/slurm.conf PATH=/usr/sbin:/usr/bin:/sbin:/bin
export TZ=${CLUSTER_TZ:-Europe/Berlin}   # not UTC on purpose: shows which outputs are local time
cat >"$RUN/in" <<X
#!/bin/bash
export RUN=$RUN SLURM_CONF=$SLURM_CONF PATH=$PATH TZ=$TZ
if [ "\$1" = host ]; then shift; exec nsenter -t $(cat "$RUN/pid/holder") -n "\$@"; fi
if [ "\$1" = as ]; then u=\$2; shift 2; set -- setpriv --reuid "\$u" --regid "\$u" --init-groups "\$@"; fi
exec nsenter -t $(cat "$RUN/pid/holder") -n -m -u --wd=$RUN/jobs "\$@"
X
chmod +x "$RUN/in"

# A MariaDB that starts clears its temporary folder, so clusters must not share one.
TMPDIR=$RUN/db-tmp mariadb-install-db --no-defaults --user=root --datadir="$RUN/db" --skip-test-db \
  >"$RUN/log/dbinit.out" 2>&1 || { cat "$RUN/log/dbinit.out" >&2; exit 1; }
# In a mount namespace of its own, so that it keeps the machine's /usr.
spawn mariadbd unshare --mount mariadbd --no-defaults --user=root --datadir="$RUN/db" --socket="$RUN/db/sock" \
  --bind-address=127.0.0.1 --port=23306 --innodb-buffer-pool-size=256M --innodb-lock-wait-timeout=900 \
  --innodb-flush-log-at-trx-commit=0 --tmpdir="$RUN/db-tmp"
await mariadb --no-defaults -S "$RUN/db/sock" -e 'select 1'
DBPASS=$(head -c 12 /dev/urandom | od -An -tx1 | tr -d ' \n')
mariadb --no-defaults -S "$RUN/db/sock" -e "create user slurm@localhost identified by '$DBPASS'; grant all on slurm_acct.* to slurm@localhost"
lap MariaDB

if [ -n "${SLURM_ROOT:-}" ]; then
  mount --bind "$SLURM_ROOT/etc/ld.so.cache" /etc/ld.so.cache
  mount --bind "$SLURM_ROOT/usr" /usr
fi
head -c 1024 /dev/urandom >"$RUN/munge/key"; chmod 400 "$RUN/munge/key"
spawn munged munged -F --key-file="$RUN/munge/key" --socket="$RUN/munge/sock" \
  --pid-file="$RUN/munge/pid" --log-file="$RUN/log/munged.log" --seed-file="$RUN/munge/seed"

cat >"$RUN/etc/slurmdbd.conf" <<X
AuthType=auth/munge
AuthInfo=socket=$RUN/munge/sock
DbdHost=ctl
DbdAddr=127.0.0.1
DbdPort=26819
SlurmUser=slurm
LogFile=$RUN/log/slurmdbd.log
PidFile=$RUN/state/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=23306
StorageUser=slurm
StoragePass=$DBPASS
StorageLoc=slurm_acct
${EXTRA_DBD_CONF:-}
X
chown slurm: "$RUN/etc/slurmdbd.conf"
chmod 600 "$RUN/etc/slurmdbd.conf"

# The weights are those of the default policy.
partitions='PartitionName=cpu Nodes=c[1-3] Default=YES MaxTime=1-00:00:00 TRESBillingWeights="CPU=1,GRES/gpu=32"
PartitionName=gpu Nodes=g1 MaxTime=60 TRESBillingWeights="CPU=1,GRES/gpu=32"'
cat >"$SLURM_CONF" <<X
ClusterName=${CLUSTER:-lab}
SlurmctldHost=ctl(127.0.0.1)
SlurmctldPort=26817
SlurmUser=slurm
AuthType=auth/munge
AuthInfo=socket=$RUN/munge/sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$RUN/state
SlurmdSpoolDir=$RUN/spool/%n
SlurmctldPidFile=$RUN/state/slurmctld.pid
SlurmdPidFile=$RUN/state/slurmd-%n.pid
SlurmctldLogFile=$RUN/log/slurmctld.log
SlurmdLogFile=$RUN/log/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MinJobAge=600
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
SchedulerParameters=sched_interval=2,bf_interval=2,batch_sched_delay=0
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=26819
AccountingStoragePass=$RUN/munge/sock
AccountingStorageEnforce=associations,limits,qos,safe
AccountingStorageTRES=gres/gpu,gres/gpu:kepler,gres/gpu:volta
AccountingStoreFlags=job_comment
PriorityType=priority/multifactor
PriorityDecayHalfLife=0
PriorityUsageResetPeriod=NONE
PriorityCalcPeriod=1
PriorityWeightFairshare=10000
PriorityWeightQOS=1000
NodeName=DEFAULT Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000
NodeName=c1 NodeHostname=ctl NodeAddr=127.0.0.1 Port=26821 ${GRES:+Gres=$GRES} ${CPU_NODES:-}
NodeName=c2 NodeHostname=ctl NodeAddr=127.0.0.1 Port=26822 ${GRES:+Gres=$GRES} ${CPU_NODES:-}
NodeName=c3 NodeHostname=ctl NodeAddr=127.0.0.1 Port=26823 ${GRES:+Gres=$GRES} ${CPU_NODES:-}
NodeName=g1 NodeHostname=ctl NodeAddr=127.0.0.1 Port=26825 Gres=gpu:kepler:2,gpu:volta:2${GRES:+,$GRES} ${GPU_NODE:-}
${PARTITIONS:-$partitions}
${EXTRA_CONF:-}
X
for i in 0 1 2 3; do mknod "$RUN/state/gpu$i" c 1 3; done   # stand-ins, same device as /dev/null
cat >"$RUN/etc/gres.conf" <<X
NodeName=g1 Name=gpu Type=kepler File=$RUN/state/gpu[0-1]
NodeName=g1 Name=gpu Type=volta File=$RUN/state/gpu[2-3]
X

# Slurm 22.05 uses no cgroups unless it is told to. Later ones would ask systemd for them.
[ -z "${SLURM_ROOT:-}" ] || echo CgroupPlugin=disabled >"$RUN/etc/cgroup.conf"

as_slurm=(setpriv --reuid slurm --regid slurm --init-groups)
spawn slurmdbd "${as_slurm[@]}" slurmdbd -D
await sacctmgr -n show cluster
lap slurmdbd
sacctmgr -i add cluster "${CLUSTER:-lab}" >/dev/null
spawn slurmctld "${as_slurm[@]}" slurmctld -D -i
await scontrol show config
for n in c1 c2 c3 g1; do mkdir -p "$RUN/spool/$n"; spawn "slurmd-$n" slurmd -D -N $n; done
all_idle() { [ "$(scontrol -o show node | grep -c ' State=IDLE ')" = 4 ]; }
await all_idle
lap "four nodes idle"

sacctmgr -i >"$RUN/log/seed.out" <<X
add account science fairshare=60
add account eng fairshare=40
add account physics parent=science fairshare=30
add account chem parent=science fairshare=10
add account cfd parent=eng fairshare=1
add user alice account=physics fairshare=1
add user bob account=physics fairshare=3
add user carol account=chem fairshare=1
add user dave account=cfd fairshare=1
add user erin account=cfd fairshare=parent
add user alice account=chem fairshare=2
exit
X
lap "accounts seeded; $(sinfo --version) is ready"
