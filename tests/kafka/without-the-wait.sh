#!/usr/bin/env bash
# Shows that the test of takeovers can fail: it must, on a writer that acknowledges before the topic has an entry.
# It needs root, and KAFKA_JARS.
set -euo pipefail
cd "$(dirname "$0")/../.."

checkout=$PWD
copy=$(mktemp -d)
# Under a shared CARGO_TARGET_DIR, Cargo would otherwise take the broken build for the checkout's own.
trap 'rm -rf "$copy"; touch "$checkout/crates/engine/src/lib.rs"' EXIT
git ls-files -z | xargs -0 cp --parents --preserve=timestamps --target-directory "$copy"
cd "$copy"
git apply tests/kafka/without-the-wait.patch
# The first three faults are those of the writer.
HOURBOOK_FAULTS=3 cargo test --workspace --features kafka-tls --test e2e -- --ignored --nocapture takeovers:: 2>&1 | tee test.log || true
if grep -E 'failed: (the acknowledged grant|an entry that was shown)' test.log; then
  echo "The check caught the loss."
else
  echo "The check did not find a loss." >&2
  exit 1
fi
