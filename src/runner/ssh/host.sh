# shellcheck shell=sh disable=SC2154,SC2016,SC2086,SC2317,SC2013,SC2209
# upslope's whole part on a host. It serves one link, a request at a time, and ends with the link.
#
# Set before it: `id`, the climb's name for this host; `mark`, which this link's processes bear;
# `stale`, with which the marks of earlier links start; `patience`, the seconds of silence after
# which the link is lost; and `fence`, in two halves so that no listing of this text holds it.
#
# A request is a line that calls a function below, then as many bytes as the line says. A reply is
# FENCE output FENCE status and complaints FENCE. upslope sends nothing until the reply has begun,
# so it does no harm if `head` reads ahead.

# The processes whose mark starts with $1. Without /proc, only those that lead a group show theirs.
marked() {
    if [ -r /proc/self/environ ]; then
        for file in $(LC_ALL=C grep -lsF "UPSLOPE_MARK=$1" /proc/[0-9]*/environ); do
            file=${file#/proc/}
            echo "${file%/environ}"
        done
    else
        ps -A -ww -o pid= -o args= | wanted=" $1" awk 'index($0, ENVIRON["wanted"]) { print $1 }'
    fi
}

# Sends signal $1 to the processes marked $2, to the groups that they lead, and to the groups $3.
signal() {
    for pid in $(marked "$2"); do
        kill "-$1" "-$pid" || kill "-$1" "$pid"
    done
    for group in $3; do kill "-$1" "-$group"; done
} 2> /dev/null

is_any_left() {
    for group in $2; do kill -0 "-$group" && return; done
    [ -n "$(marked "$1")" ]
} 2> /dev/null

gone_within() {
    tenths=$1
    while is_any_left "$2" "$3"; do
        [ $((tenths -= 1)) -ge 0 ] || return 1
        sleep 0.1
    done
}

# Ends the processes marked $1, their groups and the group $2, after at most $3 tenths of a second
# to do so by themselves. Fails if one will not die.
sweep() {
    # A group may outlast its leader, in processes that have cleared their environment.
    groups="$(marked "$1") $2"
    [ "$groups" != ' ' ] || return 0
    signal TERM "$1" "$2"
    signal CONT "$1" "$2"
    gone_within "${3:-20}" "$1" "$groups" && return
    signal KILL "$1" "$groups"
    # Again and again, since a process may fork between being listed and being killed.
    rounds=600
    until gone_within 1 "$1"; do
        [ $((rounds -= 1)) -ge 0 ] || return 1
        signal KILL "$1"
    done
}

# Ends everything unless it is relieved in time. The server goes first, so that a job that ends
# this way is never taken for one that crashed.
guard() {
    is_relieved=
    trap 'is_relieved=1' TERM
    sleep "$patience" &
    [ -n "$is_relieved" ] || wait $!
    if [ -n "$is_relieved" ]; then
        kill -KILL $!
    else
        kill -KILL $$
        sweep "${mark}job"
    fi
} < /dev/null > /dev/null 2>&1

answer() {
    printf %s "$fence"
    said=$( (set -e; export LC_ALL=C TZ=UTC0 COPYFILE_DISABLE=1 TAR_OPTIONS=; "$@") 2>&1 >&3)
    printf '%s%s %s%s' "$fence" $? "$said" "$fence"
}

enter() {
    # The copies hold the user's files.
    [ -d "$top" ] || (umask 077 && mkdir -p "$top")
    cd "$top"
}

script() {
    text=$(head -c "$1")
    enter
    eval "$text"
}

unpack() {
    head -c "$1" | {
        status=0
        (enter && mkdir -p "$2" && cd "$2" && tar xpf -) || status=$?
        cat > /dev/null
        exit $status
    }
}

pack() { tar $exact $literal -cf - "$@"; }

# Copies the paths that follow from the folder $1 to the folder $2.
copy() {
    from=$1 to=$2
    shift 2
    mkdir -p "$to"
    (cd "$from" && pack "$@") | (cd "$to" && tar xpf -)
}

# The same where some may have gone, which the next listing shows.
copy_what_is_there() {
    said=$(copy "$@" 2>&1) || case $said in
        *'No space left'* | *'quota exceeded'*) echo "$said" >&2 && return 1 ;;
    esac
}

# Dates the files that follow: at $1, or where `touch` takes no fractions, at $2.
redate() {
    exactly=$1 roughly=$2
    shift 2
    touch -c -m -d "$exactly" "$@" 2> /dev/null || touch -c -m -t "$roughly" "$@"
}

remove() {
    # Go's module cache, for one, makes its folders read-only.
    rm -rf "$@" 2> /dev/null || {
        find "$@" -type d -exec chmod u+rwx {} \; 2> /dev/null || :
        rm -rf "$@"
    }
}

# The first $1 bytes of each of the files that follow.
heads() {
    bytes=$1
    shift
    if head -q /dev/null 2> /dev/null; then
        head -q -c "$bytes" "$@"
    else
        for file; do head -c "$bytes" "$file"; done
    fi
}

# A line for each path: mode|links|size|inode|modified|changed|read|path, with //n/ for a newline.
describe() {
    set -- "$1" \( -type d ! -perm -700 -exec chmod u+rwx {} \; \) -name '' -o
    case $lister in
        find) find "$@" -printf '%M|%n|%s|%i|%T@|%C@|%A@|%p//\n' ;;
        stat) find "$@" -exec stat -c '%A|%h|%s|%i|%y|%z|%x|%n//' {} + ;;
        bsd) find "$@" -exec stat -f '%Sp|%l|%z|%i|%Fm|%Fc|%Fa|%N//' {} + ;;
    esac | awk '{ if (sub(/\/\/$/, "")) print; else printf "%s//n/", $0 }'
}

# Says the time, then what has changed in the room $1 since the last call, or else all that is there.
list() {
    date +%s
    [ -d "$1" ] || { rm -f "$1" "$1.seen"; echo absent; return; }
    # On a full disk there is no room for the lines, but they can still be sent.
    if ! (cd "$1" && describe .) > "$1.now" 2> /dev/null; then
        rm -f "$1.now" "$1.seen"
        echo all
        (cd "$1" && describe .) | sed 's/^/+/'
        return
    fi
    if [ -s "$1.seen" ]; then echo changes; else echo all && : > "$1.seen"; fi
    awk -v seen="$1.seen" '
        BEGIN { while ((getline line < seen) > 0) before[line] }
        { if ($0 in before) delete before[$0]; else print "+" $0 }
        END { for (line in before) print "-" line }' "$1.now"
    mv "$1.now" "$1.seen"
}

# The first of these paths, from the home folder, that is there.
locate() {
    for path; do
        case $path in /*) ;; *) path=$HOME/$path ;; esac
        [ ! -e "$path" ] || { printf %s "$path"; return; }
    done
}

# Notes the path $2, from the home folder, if it is not there. With `file`, a folder there may stay.
watch_outside() {
    case $2 in /*) ;; *) set -- "$1" "$HOME/$2" ;; esac
    [ -e "$2" ] || [ -h "$2" ] || printf '%s %s\n' "$1" "$2" >> "$top/watched"
}

# Removes the noted paths that a run has made, unless something has written there since it ended.
tidy_outside() {
    [ -e "$top/watched" ] || return 0
    while read -r kind path; do
        [ "$kind" = file ] && [ -d "$path" ] && continue
        [ -n "$(find "$path" -newer "$top/watched" -o ! -user "$(id -u)")" ] || remove "$path"
    done < "$top/watched"
    rm "$top/watched"
} > /dev/null 2>&1

begin_search() {
    since=$top/$1 until=$top/$2
    [ "$lister" = find ] && [ -e "$since" ] && [ -e "$until" ] && return
    echo '?'
    return 1
}

extend_place() { place=$place$1; }

# Looks $1 deep in $2 for a program, a package, or a file that has since been read.
search() {
    case $2 in /*) ;; *) return 0 ;; esac
    case ${2%/}/ in /dev/* | /proc/* | /sys/* | /tmp/ | "${TMPDIR%/}/" | "$top"/*) return 0 ;; esac
    case $top/ in "${2%/}"/*) return 0 ;; esac
    find -H "$2" -maxdepth "$1" -cnewer "$since" ! -cnewer "$until" \
        \( -name '*.dist-info' -o -type f \( -perm -100 -o -anewer "$until" \) \) -print -quit || :
} 2> /dev/null

search_programs() {
    IFS=:
    for programs in $PATH; do
        search 1 "$programs"
        for python in "${programs%/*}"/lib/python* "$HOME"/.local/lib/python*; do
            [ ! -d "$python" ] || search 2 "$python"
        done
    done
}

# Says the time, the system and what it has, and what the file system notes of a write and a read.
greet() {
    for program in awk cat chmod date env find grep head id mkdir mv rm sed sleep tar touch uname; do
        command -v $program > /dev/null || { echo "it has no \`$program\`" >&2; exit 1; }
    done
    [ -n "$lister" ] || { echo 'it has no `stat`' >&2; exit 1; }
    if [ -z "$apart" ] && ! (set -m; sleep 5 & kill -KILL "-$!") > /dev/null 2>&1; then
        echo 'it has no `setsid`, and its `sh` cannot give a run a process group' >&2
        exit 1
    fi
    enter
    date +%s
    uname -sm
    command -v bash || echo
    echo "${CUDA_VISIBLE_DEVICES+=}$CUDA_VISIBLE_DEVICES"
    pwd -P
    echo trial > "$mark"
    touch -a -t 197001020000 "$mark"
    cat "$mark" > /dev/null
    describe "./$mark"
    rm "$mark"
}

# Runs the command in $1 bytes in the background, so that the server still hears `stop`, the beats
# and the end of the link. Its reply ends with the status and the times, once all of it is gone.
start() {
    text=$(head -c "$1")
    printf %s "$fence"
    (
        [ -n "$apart" ] || set -m
        began=$(date +%s.%N)
        (eval "$text") < /dev/null 2>&1 &
        leader=$!
        # Once the leader has ended, no other process knows the group.
        trap '' TERM
        wait $leader
        status=$? ended=$(date +%s.%N)
        # Helpers such as `> >(tee log)` get a moment to finish by themselves.
        gone_within 2 "${mark}job" $leader || sweep "${mark}job" $leader || status=survivors
        touch -c "$top/watched"
        printf '%s%s %s %s%s' "$fence" "$status" "$began" "$ended" "$fence"
    ) 3>&- 2> /dev/null < /dev/null | cat 3>&- &
}

export_in_room() { export "$1=$room/$2"; }

enter_in_room() { cd "$room/$1" || exit; }

# The last step of a job's command: runs the program that follows.
launch() {
    # Copies that shared one would be served each other's builds.
    [ -z "$CARGO_TARGET_DIR" ] || export CARGO_TARGET_DIR="$room/.target"
    exec $apart env $signals "UPSLOPE_MARK=${mark}job" sh -c '"$@"; exit $?' "${mark}job" "$@"
}

stop() {
    signal TERM "${mark}job"
    signal CONT "${mark}job"
}

# Answered on the other stream, since a job may be writing.
beat() { printf '\036' >&2; }

if [ "$UPSLOPE_MARK" != "$mark" ]; then
    # An earlier link may be in the middle of its own sweep.
    sweep "$stale" '' 100 || { echo "processes of an earlier run will not end" >&2; exit 1; }
    UPSLOPE_MARK=$mark UPSLOPE_PROGRAM=$program exec sh -c 'eval "$UPSLOPE_PROGRAM"' "$mark"
fi
unset UPSLOPE_PROGRAM
exec 3>&1

case $XDG_CACHE_HOME in /*) top=$XDG_CACHE_HOME ;; *) top=$HOME/.cache ;; esac
top=$top/upslope/ssh/$id
# Installers add their folders for login shells, which `ssh HOST COMMAND` does not start.
at_login=$("${SHELL:-sh}" -lc env < /dev/null 2> /dev/null | sed -n 's/^PATH=//p')
PATH=$PATH${at_login:+:$at_login}
lister='' exact='' literal='' apart='' signals=''
{
    stat -f %Sp / && lister=bsd
    stat -c %A / && lister=stat
    find / -prune -printf %C@ && lister=find
    tar --format=posix -cf - /dev/null && exact=--format=posix
    tar --no-unquote -cf - /dev/null && literal=--no-unquote
    command -v setsid && apart=setsid
    # A shell has what it starts in the background ignore SIGINT.
    env --default-signal true && signals=--default-signal
} > /dev/null 2>&1

answer greet
while :; do
    guard 3>&- &
    on_guard=$!
    IFS= read -r request || break
    kill $on_guard
    eval "$request"
    jobs > /dev/null
done
kill $on_guard
sweep "${mark}job"
