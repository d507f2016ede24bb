//! Builds a version before its runs. Building is outside a run's time box, and no part of its cost.

use std::path::Path;

use super::{FIRST_TIME_BOX, Order, Ran, Slot};
use crate::error::Result;

impl Slot {
    /// A `compile` that fails is the run's result.
    pub(super) async fn compile_and_execute(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        if let Some(command) = self.machine.work.compile.as_ref().filter(|_| self.built.is_none()) {
            let building = Order { command, time_box: FIRST_TIME_BOX, ..*order };
            let ran = self.execute(root, &building).await?;
            if !ran.end.success() {
                return Ok(ran);
            }
        }
        self.execute(root, order).await
    }
}
