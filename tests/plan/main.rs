//! Plans, metrics, requirements, secrets and `upslope init`.

mod detection;
mod faults;
mod init;
mod layout;
mod markdown;
mod metrics;
mod program;
mod properties;
mod require;
mod secrets;
mod sources;
mod support;
mod values;
