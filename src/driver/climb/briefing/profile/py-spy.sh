need py-spy
# py-spy stops when no Python is left, so one waits beside the eval. It would not wait for a shim.
python=$(python3 -c 'import sys; print(sys.executable)') || fail "python3 is not on the PATH"
measure py-spy record --subprocesses --nonblocking --full-filenames --rate 400 --format raw \
    --output "$work/stacks" -- "$python" -c 'import subprocess, sys; subprocess.call(sys.argv[1:])' "$@"
# A line is `FUNCTION (FILE:LINE);… SAMPLES`, the outermost call first.
top=$top/ awk '
    { samples = $NF; sub(/ [0-9]+$/, ""); depth = split($0, frames, ";"); line = ""; split("", seen) }
    frames[depth] !~ /:[0-9]+\)$/ { next }
    {
        all += samples
        for (n = 1; n <= depth; n++) {
            at = index(frames[n], "(" ENVIRON["top"])
            if (!at || frames[n] ~ /site-packages/) continue
            line = name = substr(frames[n], 1, at) substr(frames[n], at + 1 + length(ENVIRON["top"]))
            sub(/:[0-9]+\)$/, ")", name)
            if (!seen[name]++) total[name] += samples
        }
        if (line != "") in_project += samples
        else { line = frames[depth]; sub(/\(\/.*\//, "(", line) }
        own[line] += samples
    }
    function source(line,    file, number, text) {
        file = number = line; sub(/^.*\(/, "", file); sub(/:[0-9]+\)$/, "", file); sub(/^.*:/, "", number)
        for (number += 0; number > 0 && (getline text < (ENVIRON["top"] file)) > 0; number--) {}
        close(ENVIRON["top"] file); gsub(/[ \t]+/, " ", text); sub(/^ /, "", text)
        return text == "" ? "" : ": " text
    }
    END {
        if (in_project < 40) exit 1
        for (line in own) print "own\t" 100 * own[line] / all "\t" line source(line)
        for (name in total) if (total[name] < 0.95 * all) print "total\t" 100 * total[name] / all "\t" name
    }' "$work/stacks" > "$work/rows" || fail "py-spy saw too little of the project, as happens with a short run or a shim"
largest own 15 "Lines, with the libraries that they call:"
largest total 10 "Functions, with all that they call:"
