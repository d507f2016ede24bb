# Python loads sitecustomize by itself, so this reaches it through make, uv, pytest or a script.
cat > "$work/sitecustomize.py" << 'END'
import atexit, cProfile, os, sys

def report(profile, work, top):
    profile.disable()
    with open(os.path.join(work, "%d.calls" % os.getpid()), "w", errors="replace") as rows:
        for entry in profile.getstats():
            code, is_own = entry.code, False
            if isinstance(code, str):
                name = code
            else:
                file = os.path.abspath(code.co_filename) if code.co_filename[:1] != "<" else ""
                is_own = file.startswith(top) and "site-packages" not in file
                file = file[len(top):] if is_own else "/".join(code.co_filename.split("/")[-2:])
                name = "%s (%s:%d)" % (getattr(code, "co_qualname", code.co_name), file, code.co_firstlineno)
            print(name, entry.inlinetime, entry.totaltime * is_own, entry.callcount, sep="\t", file=rows)

def start():
    work, own = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [path for path in sys.path if path != work]
    try:
        import sitecustomize  # The one that this stands in front of.
    except ImportError:
        sys.modules[own.__name__] = own
    # pytest-benchmark turns off a profiler that it can see.
    sys.getprofile = lambda: None
    profile = cProfile.Profile()
    atexit.register(report, profile, work, os.environ["UPSLOPE_TOP"])
    profile.enable()

start()
END
export UPSLOPE_HOOK="$work" UPSLOPE_TOP="$top/" PYTHONPATH="$work${PYTHONPATH:+:$PYTHONPATH}"
measure "$@"
cat "$work"/*.calls 2> /dev/null | awk -F '\t' '
    { own[$1] += $2; total[$1] += $3; calls[$1] += $4; all += $2 }
    END {
        if (!all) exit 1
        for (name in own) {
            what = sprintf("%9.0f calls  %s", calls[name], name)
            print "own\t" 100 * own[name] / all "\t" what
            if (total[name]) print "total\t" 100 * total[name] / all "\t" what
        }
    }' > "$work/rows" || fail "no Python program took the profiler up"
largest own 15 "Functions by their own time, which the profiler overstates for short ones:"
largest total 10 "The project's functions, with all that they call:"
