#!/usr/bin/env bash
# fuzz.sh FUZZER READER [OPTIONS]: fuzzes one reader, from its seeds and from the inputs that once broke it.
# The options are libFuzzer's. An input that breaks it is left in the current folder.
set -euo pipefail
fuzzer=$1 reader=$2
shift 2
known=$(dirname "$(dirname "$(readlink -f "$0")")")/tests/data/fuzz/$reader
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/corpus"
[ ! -d "$known" ] || cp "$known"/* "$work/corpus"
export TMPDIR=$work XDG_CACHE_HOME=$work/cache
"$fuzzer" --reader="$reader" --seeds="$work/corpus" -timeout=20 -rss_limit_mb=4096 -malloc_limit_mb=2048 \
  -artifact_prefix="$reader-" -print_final_stats=1 "$work/corpus" "$@"
