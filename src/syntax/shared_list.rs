//! A list that its next version can take over without touching the items.
//!
//! Cloning and dropping a `Vec<Arc<T>>` changes a count in each item, and on a long list those cache misses are most of
//! a keystroke. Here versions share one block of items, and each has its own order and its own few newer items.

use std::ops::{Index, Range};
use std::sync::Arc;

#[derive(Debug)]
pub(crate) struct SharedList<T> {
    shared: Arc<Vec<T>>,
    own: Vec<T>,
    /// Positions in `shared`, and after those in `own`.
    order: Vec<u32>,
}

impl<T> Default for SharedList<T> {
    fn default() -> Self {
        SharedList { shared: Arc::default(), own: Vec::new(), order: Vec::new() }
    }
}

impl<T: Clone> SharedList<T> {
    /// An empty list that can take items from this one.
    pub(crate) fn successor(&self) -> Self {
        SharedList { shared: self.shared.clone(), own: Vec::new(), order: Vec::with_capacity(self.len() + 1) }
    }

    pub(crate) fn len(&self) -> usize {
        self.order.len()
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        (index < self.len()).then(|| &self[index])
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.order.iter().map(|&position| self.item(position))
    }

    pub(crate) fn push(&mut self, item: T) {
        let position = self.add(item);
        self.order.push(position);
    }

    pub(crate) fn set(&mut self, index: usize, item: T) {
        match (self.order[index] as usize).checked_sub(self.shared.len()) {
            Some(own) => self.own[own] = item,
            None => self.order[index] = self.add(item),
        }
    }

    /// Appends items of the list whose successor this is.
    pub(crate) fn take_over(&mut self, source: &Self, indices: Range<usize>) {
        for &position in &source.order[indices] {
            match (position as usize).checked_sub(self.shared.len()) {
                Some(own) => self.push(source.own[own].clone()),
                None => self.order.push(position),
            }
        }
    }

    /// Starts a new block once there are too many newer items, or items that have left the list.
    pub(crate) fn tidy(&mut self) {
        let gone = self.shared.len() + self.own.len() - self.len();
        if self.shared.is_empty() {
            self.shared = Arc::new(std::mem::take(&mut self.own));
        } else if self.own.len() + gone > self.len() / 64 {
            self.shared = Arc::new(self.iter().cloned().collect());
            self.own = Vec::new();
            self.order.iter_mut().zip(0..).for_each(|(position, index)| *position = index);
        }
    }

    fn add(&mut self, item: T) -> u32 {
        self.own.push(item);
        (self.shared.len() + self.own.len() - 1) as u32
    }

    #[inline]
    fn item(&self, position: u32) -> &T {
        self.shared.get(position as usize).unwrap_or_else(|| &self.own[position as usize - self.shared.len()])
    }
}

impl<T: Clone> Index<usize> for SharedList<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.item(self.order[index])
    }
}

#[test]
fn versions_hold_what_plain_lists_would() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut plain, mut list) = (Vec::from_iter(0..1000), SharedList::default());
    plain.iter().for_each(|&item| list.push(item));
    for item in 1000..1400 {
        list.tidy();
        let (cut, changed) = (random.usize(..plain.len() - 2), random.usize(..plain.len() - 2));
        let removed = cut..cut + random.usize(..3);
        let mut next = list.successor();
        next.take_over(&list, 0..removed.start);
        next.push(item);
        next.take_over(&list, removed.end..list.len());
        next.set(changed, -item);
        plain.splice(removed, [item]);
        plain[changed] = -item;
        assert!(next.iter().eq(&plain) && next.shared.len() + next.own.len() < plain.len() + 30);
        list = next;
    }
}
