use std::process::ExitCode;

fn main() -> ExitCode {
    // With a heap for each thread, what one copy of a large project frees is of no use to the next.
    // SAFETY: no other thread exists yet.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    upslope::cli::main()
}
