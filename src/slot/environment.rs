//! The user's environment, as it must be for a command in a copy.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::text;

/// Variables through which an activated project would lead back into the checkout.
const SEARCH_PATHS: [&str; 5] =
    ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"];

pub(super) fn for_copy(checkout: &Path, copy: &Path) -> Vec<(OsString, Option<OsString>)> {
    let moved = |path: PathBuf| match path.strip_prefix(checkout) {
        Ok(inside) if copy.join(inside).exists() => copy.join(inside).components().collect(),
        _ => path,
    };
    let mut changes = Vec::new();
    for name in SEARCH_PATHS {
        let Some(value) = env::var_os(name) else { continue };
        // Joining fails only for a copy whose path has a colon, which no search path can hold.
        changes.extend(
            env::join_paths(env::split_paths(&value).map(moved))
                .map(|new| (name.into(), Some(new))),
        );
    }
    // Copies that shared one would be served each other's builds.
    if env::var_os("CARGO_TARGET_DIR").is_some() {
        changes.push(("CARGO_TARGET_DIR".into(), Some(copy.with_file_name(".target").into())));
    }
    changes
}

/// What holds nothing of the user's environment, and so is also for a copy on another machine.
pub(super) fn for_any_copy(copy: &Path) -> Vec<(OsString, Option<OsString>)> {
    // PyTorch builds by name in one folder, under a lock that a killed run leaves behind.
    let extensions = copy.with_file_name(".torch-extensions");
    vec![("TORCH_EXTENSIONS_DIR".into(), Some(extensions.into()))]
}

/// The device that a slot's `gpu` means. Numbers count within `CUDA_VISIBLE_DEVICES`, as they do
/// for CUDA itself, so that no slot leaves what the user or a scheduler has set aside.
pub(super) fn device(gpu: &str, visible: Option<&str>) -> Result<String> {
    let (Ok(number), Some(visible)) = (gpu.parse::<usize>(), visible) else {
        return Ok(gpu.to_owned());
    };
    // CUDA stops at the first entry that is no device.
    let is_device = |device: &&str| !device.is_empty() && !device.starts_with('-');
    let devices: Vec<&str> = visible.split(',').map(str::trim).take_while(is_device).collect();
    devices.get(number).map(|device| device.to_string()).ok_or_else(|| {
        let have = text::count(devices.len(), "GPU");
        Error::usage(format!(
            "`slots` names GPU {number}, but CUDA_VISIBLE_DEVICES={visible} leaves {have}"
        ))
        .fix("number the GPUs in `slots` from 0, in the order of that variable, or unset it")
    })
}
