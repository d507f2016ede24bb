need go
cat > "$work/go" << 'END'
#!/bin/sh
case "$*" in
    "test "*-bench*) shift; set -- test -o "$UPSLOPE_HOOK/test" -cpuprofile "$UPSLOPE_HOOK/$$.cpu" "$@" ;;
esac
exec "$UPSLOPE_GO" "$@"
END
chmod +x "$work/go"
measure env UPSLOPE_HOOK="$work" UPSLOPE_GO="$(command -v go)" PATH="$work:$PATH" "$@"
rows() {
    go tool pprof -top -nodecount=40 "$3" "$work"/*.cpu 2> /dev/null | awk -v list="$1" -v column="$2" '
        $2 ~ /^[0-9.]+%$/ && $6 !~ /^testing\./ { print list "\t" $column + 0 "\t" $6 }'
}
{ rows own 2 -flat; rows total 5 -cum; } > "$work/rows"
[ -s "$work/rows" ] || fail "go test wrote no profile"
largest own 15 "Functions by their own time:"
largest total 12 "Functions with all that they call:"
