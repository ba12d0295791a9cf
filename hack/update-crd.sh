#!/usr/bin/env bash
# Regenerates the project's CRDs, and the other outputs in its settings. With --verify it writes nothing, and fails if
# they are out of date.
# Other arguments go to crdlint generate. Set CRDLINT to choose the binary.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [[ -n ${CRDLINT:-} ]]; then
  command=("$CRDLINT" generate)
elif command -v crdlint >/dev/null; then
  command=(crdlint generate)
elif go tool -n crdlint >/dev/null 2>&1; then
  command=(go tool crdlint generate)
else
  echo "update-crd.sh: crdlint is not on PATH; install it, or set CRDLINT" >&2
  exit 2
fi

# Without settings, use kubebuilder's layout.
[[ -e .crdlint.yaml || -e .crdlint.yml ]] || command+=(--output-dir config/crd/bases)

for arg; do
  [[ $arg == --verify ]] && arg=--check
  command+=("$arg")
done
exec "${command[@]}"
