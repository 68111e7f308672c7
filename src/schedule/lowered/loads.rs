//! What a stage reads of the buffers that are stored, once the inlined funcs are written into it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::variant::Variant;
use crate::schedule::definition::BufferRead;
use crate::schedule::index::Index;
use crate::schedule::nest::ReadSource;
use crate::schedule::{Buffer, StageId};

/// The most reads of one inlined func that are followed.
const MAX_PATHS: usize = 128;

/// An index of an access, and the tag of the read that it ends in.
pub(super) type Load = (Vec<Index>, Option<usize>);

/// What a stage reads of each buffer that is stored, with inlined funcs written in, and whether that is all.
pub(super) fn loads(variant: &Variant, stage: StageId) -> (BTreeMap<Buffer, Vec<Load>>, bool) {
    let (mut pending, mut found) = (BTreeMap::<(usize, ReadSource), Vec<Load>>::new(), BTreeMap::new());
    // Consumers go first, so that each inlined func is opened once.
    let source =
        |read: &BufferRead| (variant.nest.rank_of(read.buffer), variant.nest.source(&variant.pipeline, read));
    for read in &variant.pipeline.definition(stage).reads {
        pending.entry(source(read)).or_default().push((read.index.clone(), Some(read.tag)));
    }
    let mut is_complete = true;
    while let Some(((_, (buffer, element)), accesses)) = pending.pop_last() {
        let mut accesses: Vec<Load> = accesses.into_iter().unique_by(|(index, _)| index.clone()).collect();
        if accesses.len() > MAX_PATHS {
            // The first and last reads of a stencil are those that go furthest.
            accesses.drain(MAX_PATHS / 2..accesses.len() - MAX_PATHS / 2);
            is_complete = false;
        }
        match buffer {
            Buffer::Func(func) if variant.nest.is_inlined[func] => {
                let reads =
                    variant.pipeline.funcs[func].stages[0].reads.iter().filter(|read| read.is_in(element));
                for ((outer, _), read) in accesses.iter().cartesian_product(reads) {
                    let index =
                        read.index.iter().map(|index| index.substituted(&|var| outer.get(var).cloned()));
                    pending.entry(source(read)).or_default().push((index.collect(), Some(read.tag)));
                }
            }
            _ => drop(found.insert(buffer, accesses)),
        }
    }
    (found, is_complete)
}
