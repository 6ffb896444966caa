# shellcheck shell=bash
_spillway() {
  mapfile -t COMPREPLY < <(spillway complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _spillway spillway
