//! Things that one job holds at a time.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::held;

pub(super) struct Pool<T> {
    free: Arc<Mutex<BTreeMap<usize, T>>>,
    permits: Arc<Semaphore>,
}

pub struct Lease<T> {
    item: Option<(usize, T)>,
    free: Arc<Mutex<BTreeMap<usize, T>>>,
    _permit: OwnedSemaphorePermit,
}

impl<T> Pool<T> {
    pub(super) fn new(items: impl IntoIterator<Item = T>) -> Pool<T> {
        let free: BTreeMap<usize, T> = items.into_iter().enumerate().collect();
        Pool { permits: Arc::new(Semaphore::new(free.len())), free: Arc::new(Mutex::new(free)) }
    }

    /// The first that is free, so that the same few stay warm.
    pub(super) async fn take(&self) -> Lease<T> {
        self.take_preferring(|_| true).await
    }

    pub(super) async fn take_preferring(&self, is_fit: impl Fn(&T) -> bool) -> Lease<T> {
        let permit = self.permits.clone().acquire_owned().await.expect("never closed");
        let item = self.pop(is_fit).or_else(|| self.pop(|_| true));
        Lease { item, free: self.free.clone(), _permit: permit }
    }

    /// One that is fit and free now.
    pub(super) fn try_take(&self, is_fit: impl Fn(&T) -> bool) -> Option<Lease<T>> {
        let permit = self.permits.clone().try_acquire_owned().ok()?;
        Some(Lease { item: Some(self.pop(is_fit)?), free: self.free.clone(), _permit: permit })
    }

    fn pop(&self, is_fit: impl Fn(&T) -> bool) -> Option<(usize, T)> {
        held(&self.free).extract_if(.., |_, item| is_fit(item)).next()
    }

    pub(super) fn each_free(&self, change: impl FnMut(&mut T)) {
        held(&self.free).values_mut().for_each(change);
    }
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item.as_ref().expect("there is an item for each permit").1
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.item.as_mut().expect("there is an item for each permit").1
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        held(&self.free).extend(self.item.take());
    }
}
