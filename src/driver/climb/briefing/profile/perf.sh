need perf
measure perf record --quiet --no-buildid-cache --freq 1999 --output "$work/data" -- "$@"
# An eval often builds first, which is not what is measured.
perf report --input "$work/data" --stdio --quiet --fields sample,comm,dso,sym --field-separator '	' \
    2> /dev/null | awk -F '\t' '
    { for (n = 1; n <= NF; n++) gsub(/^ +| +$/, "", $n) }
    NF < 4 || $2 ~ /^(perf|perf-exec|timeout|(ba|da)?sh|g?make|cmake|ninja|cargo|rustc|rustup|go|compile|link|vet|asm|as|ar|zig|cc|c\+\+|g\+\+|gcc|cc1.*|f951|lto1.*|clang.*|collect2|ld|ld\..*|rust-lld|opt .*|lto .*)$/ { next }
    $3 ~ /^lib(rustc_driver|LLVM)/ { next }
    {
        sub(/^\[.\] /, "", $4); sub(/^0x[0-9a-f]+$/, "(no symbols)", $4)
        own[$4 " in " $3] += $1; all += $1
    }
    END {
        if (all < 40) exit 1
        for (name in own) print "own\t" 100 * own[name] / all "\t" name
    }' > "$work/rows" || fail "perf took too few samples"
largest own 20 "Functions by their own time, with what is inlined in them:"
