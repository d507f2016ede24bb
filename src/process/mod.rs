//! The only place that starts and ends processes.
//!
//! Every job runs under a keeper, a second copy of this program that owns the time box and ends
//! the job's whole tree. It is a separate process so that it still does so when upslope is killed.

mod awake;
mod clock;
mod job;
mod keeper;
mod leftovers;
mod machine;
mod program;
mod protocol;
mod run;
mod sandbox;
mod tail;
mod tree;

pub use awake::stay_awake;
pub use clock::AwakeClock;
pub use job::{End, Finished, Job, Polite, Stream};
pub use leftovers::wait_for_leftovers;
pub use machine::describe_machine;
pub use program::{detach, own_binary, serve_as_keeper, set_binary, which};
pub use run::{Captured, Sink, capture, run};
pub use sandbox::{Confinement, PathAccess, Sandbox, sandbox_works};
pub use tail::Tail;
pub use tree::GROUPS_ONLY;
