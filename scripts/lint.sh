#!/usr/bin/env bash
# lint.sh check|format
set -euo pipefail
cd "$(dirname "$(dirname "$(readlink -f "$0")")")"
scripts/install.sh lint
export PATH=$PWD/.deps/venv/bin:$PWD/.deps/biome/bin:$PATH

# The kernels under tests/data and tests/golden are inputs, and tests refer to their lines.
mapfile -t code < <(find amp src cpu tools tests share examples bench \( -path tests/data -o -path tests/golden \) -prune -o -type f \
  \( -name '*.cpp' -o -name '*.h' -o -name '*.cu' -o -name '*.cl' -o -name '*.amp' \) -print)

if [ "${1:-}" = format ]; then
  clang-format-22 -i "${code[@]}"
  biome check --write --linter-enabled=false share/html
  exec ruff format --quiet scripts bench tests
fi
clang-format-22 --dry-run --Werror "${code[@]}"
shellcheck dev .ci/run scripts/*.sh packaging/*.bash tests/*.sh
biome ci --error-on-warnings share/html
ruff format --check --quiet scripts bench tests
ruff check --quiet scripts bench tests
mypy scripts bench tests
run-clang-tidy-22 -quiet -hide-progress -p build -j "$(nproc)" -load build/lib/spillway/libtidy-own-code.so \
  -warnings-as-errors '*' '\.cpp$'
# The C++ AMP headers, through a program that uses them. Two macros stand in for the plugin,
# and the two checks that are left out report on correct lines in this mode.
clang-tidy-22 --quiet --config-file=amp/.clang-tidy --checks=-readability-duplicate-include,-readability-redundant-typename \
  bench/amp/kernels.amp -- -x cuda --offload-host-only -nogpuinc -nogpulib \
  -Wno-unknown-cuda-version -Wno-cuda-compat -fms-extensions -nobuiltininc -idirafter build/lib/spillway/clang/include -I "$PWD/amp/include" \
  -D__SPILLWAY_AMP__ '-Drestrict(...)=__attribute__((device))' -Dtile_static=static -std=c++14 -Wno-c++17-extensions
echo "lint: clean"
