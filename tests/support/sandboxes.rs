//! Whether this kernel has a Landlock that upslope can use.

pub fn has_landlock() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: with no attributes and this flag, the call only returns the version.
    return unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) } >= 2;
    #[cfg(not(target_os = "linux"))]
    false
}
