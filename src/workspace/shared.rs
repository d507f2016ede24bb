//! Lets async code use a copy, whose work on thousands of files must not hold up the others.

use std::sync::{Arc, Mutex};

use crate::error::Result;

pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T: Send + 'static> Shared<T> {
    pub fn new(inner: T) -> Shared<T> {
        Shared(Arc::new(Mutex::new(inner)))
    }

    pub async fn make(make: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Shared<T>> {
        off_thread(make).await.map(Shared::new)
    }

    pub async fn with<R: Send + 'static>(
        &self,
        work: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> R {
        let inner = self.0.clone();
        off_thread(move || work(&mut inner.lock().expect("a panic is passed on below"))).await
    }
}

/// Does blocking work where it holds up no other task.
pub async fn off_thread<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
}
