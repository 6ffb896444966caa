#compdef spillway
local -a found
found=(${(f)"$(spillway complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
compadd -a found || _files
