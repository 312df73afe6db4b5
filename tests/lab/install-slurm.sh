#!/bin/bash
# Makes a small Debian system with Slurm 26.05 and its Kafka plugin in the folder given, for SLURM_ROOT of up.sh.
# Run as root. It needs mmdebstrap and libmariadb3, and does nothing if the folder is there.
set -euo pipefail
root=${1:?name the folder}
suite=forky
wanted=26.05

if [ ! -d "$root" ]; then
  rm -rf "$root.new"
  # The machine's own apt settings decide how far a mirror's dates are trusted.
  mapfile -t options < <(apt-config dump --no-empty --format='--aptopt=%f "%v"%n' Acquire::Check-Valid-Until Acquire::Check-Date)
  mmdebstrap --quiet --variant=apt "${options[@]}" \
    --include=slurmctld,slurmd,slurmdbd,slurm-client,slurm-wlm-mysql-plugin,slurm-wlm-kafka-plugin,munge,gawk,tzdata \
    "$suite" "$root.new" http://deb.debian.org/debian
  # With the suite's own MariaDB client, slurmdbd dies at its start with error 5027.
  library=$(dpkg --listfiles libmariadb3 | grep '/libmariadb\.so\.3$')
  cp --dereference "$library" "$root.new$library"
  mv "$root.new" "$root"
fi

version=$(dpkg-query --admindir "$root/var/lib/dpkg" --show --showformat '${Version}' slurmctld)
if [[ $version != "$wanted".* ]]; then
  echo "Debian $suite gave Slurm $version, not $wanted. In $0, name a suite that has it, and remove $root." >&2
  exit 1
fi
echo "Slurm $version is in $root"
