//! Plans, metrics, requirements, secrets and `upslope init`.

mod faults;
mod init;
mod layout;
mod markdown;
mod metrics;
mod properties;
mod require;
mod secrets;
mod sources;
mod support;
mod values;
