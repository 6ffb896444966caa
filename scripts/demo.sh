#!/usr/bin/env bash
# demo.sh SPILLWAY: explains and tunes an example, in a copy that is removed afterwards.
set -euo pipefail
spillway=$1
examples=$(dirname "$(dirname "$(readlink -f "$0")")")/examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$examples"/* "$work"
cd "$work"

step() {
  printf '\n$ spillway %s\n' "$*"
  "$spillway" "$@"
}

# Prints the path of nvcc and the target of the first NVIDIA GPU, if there are both.
read -r -d '' find_gpu <<'END' || true
import json, sys
found = json.load(sys.stdin)
nvcc = [tool["path"] for tool in found["tools"] if tool["name"] == "nvcc" and tool["path"]]
targets = [device["target"] for device in found["devices"] if device["api"] == "cuda"]
if nvcc and targets:
    print(nvcc[0], targets[0], sep="\n")
END
mapfile -t gpu < <("$spillway" doctor --format json | python3 -c "$find_gpu")

if [ ${#gpu[@]} -gt 0 ]; then
  step explain blur.cu --target "${gpu[1]}"
  printf '\n$ nvcc -O3 -arch=%s blur.cu -o blur\n' "${gpu[1]}"
  "${gpu[0]}" -O3 -arch="${gpu[1]}" blur.cu -o blur
  step tune -- ./blur
else
  echo "There is no NVIDIA GPU here, so the demo tunes an OpenCL kernel."
  step explain smooth.cl --target gfx1100 --block 64
  step tune smooth.toml --budget 30
fi
