# fish completion for pmutool. The candidates come from `pmutool __complete`.

function __pmutool_complete
    set -l words (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l token (commandline -ct)
    # An open quote or brace cannot be unescaped as it stands.
    set -l current (string replace -ra '["\'\\\\]' '' -- "$token")
    set -l answer ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    set -l head (string split ' ' -- "$answer[1]")

    switch $head[1]
        case command
            set -l first (math $head[2] + 2)
            complete -C (string join ' ' -- (string escape -- $words[$first..]) "$token")
        case files dirs
            set -l lead (string sub -l $head[2] -- "$current")
            set -l path (string sub -s (math $head[2] + 1) -- "$current")
            set -l found (complete -C "__pmutool_no_such_command "(string escape -n -- "$path"))
            test $head[1] = dirs; and set found (string match -- '*/' $found)
            string join \n -- "$lead"$found
        case '*'
            string join \n -- $answer[2..]
    end
end

complete -c pmutool -f -a '(__pmutool_complete)'
