#!/usr/bin/env bash
# A compiler launcher for a second build of this very source: it takes each object from the first, in
# $FIRST_BUILD, and so saves the tests from compiling all of it again. Anything else is compiled.
set -euo pipefail
previous='' object=''
for word in "$@"; do
  [ "$previous" != -o ] || object=$word
  previous=$word
done
[ -f "$FIRST_BUILD/$object" ] || exec "$@"
cp "$FIRST_BUILD/$object" "$object"
