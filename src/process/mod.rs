//! The only place that starts and ends processes.
