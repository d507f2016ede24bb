# Runs "$@" with a home folder of links to all that is in the real one. The caches that tools must
# write are new folders there, so the real ones can stay read-only.
link() {
    find "$1/" -mindepth 1 -maxdepth 1 -exec sh -c 'ln -s "$@" "$0"' "$2" {} + 2> /dev/null
}
own=$UPSLOPE_HOME
mkdir -p "$own/.cache" "$TMPDIR" "$UPSLOPE_SCRATCH" || exit
(cd "$own" && mkdir -p .ccache .npm .nv .triton && cd .cache &&
    mkdir -p ccache go-build matplotlib pip sccache upslope uv vllm zig)
link "${XDG_CACHE_HOME:-$HOME/.cache}" "$own/.cache"
link "$HOME/.cache" "$own/.cache"
link "$HOME" "$own"
unset UPSLOPE_HOME GOCACHE CCACHE_DIR PIP_CACHE_DIR TORCHINDUCTOR_CACHE_DIR TRITON_CACHE_DIR UV_CACHE_DIR
export HOME="$own" XDG_CACHE_HOME="$own/.cache"
exec "$@"
