//! The ways in which a sliding window comes to hold a wrong value. `nest/slide.rs` says what a window is.
//!
//! Each element is *fresh* in one iteration, which computes it, and *kept* for those after it. Either can go wrong:
//!
//! - A *gap*: the iteration in which the element is fresh is skipped, and a later one reads it (`gaps`).
//! - A *spoilt* element: a tail reaches back over one that is kept, and stores a wrong value there (`spoilt`).
//!
//! Take `f(x) = e(x)` and `g(x) = f(x) + f(x + 2)`, with `f.store_root().compute_at(g, x).vectorize(x, 4)` and
//! `e.compute_at(g, x)`. At `g.x = 1` only `f(3)` is fresh, so only `e(3)` is computed. But the vector of 4 is shifted back
//! to `f(0..4)`, and stores `f(2)` again from an `e(2)` that is not there. At `g.x = 2` that junk is read.
//! The prover gets three iterations to find: an earlier one that computed the element, the one that spoils it, and a
//! later one that reads it.

pub(super) mod gaps;
mod sliding_store;
pub(super) mod spoilt;
