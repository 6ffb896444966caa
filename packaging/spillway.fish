complete -c spillway -a '(spillway complete -- (commandline -opc)[2..] (commandline -ct)"" 2>/dev/null)'
