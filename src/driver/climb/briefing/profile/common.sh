# What every profiler's script starts with. "$@" is the eval, which may run for $seconds.
# A script prints its hot spots, or else why it has none, and then fails.
set +e
export LC_NUMERIC=C
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
top=$(git rev-parse --show-toplevel 2> /dev/null || pwd -P)
if command -v timeout > /dev/null; then set -- timeout -s INT -k 10 "$seconds" "$@"; fi
# Not every profiler passes the exit status on.
set -- sh -c '"$@"; echo $? > "$0"' "$work/status" "$@"

fail() { echo "$1"; exit 1; }
need() { command -v "$1" > /dev/null || fail "$1 is not installed"; }
measure() {
    "$@" > "$work/output" 2>&1
    case $(cat "$work/status" 2> /dev/null) in
        0) ;;
        124 | 137) echo "Only the first $seconds seconds of the run were profiled." ;;
        *) fail "$(tail -n 30 "$work/output")" ;;
    esac
}
# From rows of `LIST<tab>PERCENT<tab>WHAT` in $work/rows: the largest $2 of list $1, under heading $3.
largest() {
    sed -n "s/^$1	//p" "$work/rows" | sort -rn | awk -F '\t' -v most="$2" -v heading="$3" '
        NR == 1 { print heading }
        NR <= most && $1 >= 0.5 { printf "%5.1f%%  %s\n", $1, substr($2, 1, 150) }'
}
