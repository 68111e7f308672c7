//! A place in a program, and the directive, stage and schedule that it belongs to.

use crate::ide::TokenKind;
use crate::schedule::{Buffer, StageId};
use crate::semantics::halide::{Call, Location, Meaning, Program};
use crate::solve::Solver;
use crate::syntax::affine_file::{Name, Unit};

/// A place in one of a program's items.
#[derive(Clone, Copy)]
pub(in crate::ide) struct Spot<'a> {
    pub(in crate::ide) program: &'a Program,
    pub(in crate::ide) solver: &'a Solver,
    pub(in crate::ide) item: usize,
    pub(in crate::ide) offset: usize,
}

impl<'a> Spot<'a> {
    pub(super) fn unit(self) -> &'a Unit {
        &self.program.items[self.item].unit
    }

    pub(super) fn word(self) -> Option<Name<'a>> {
        self.unit().words().filter(|word| word.span.touches(self.offset)).last()
    }

    /// The directive that the spot is in, with its number.
    pub(super) fn call(self) -> Option<(usize, &'a Call)> {
        calls_in(self.program, self.item).filter(|(_, call)| call.span.touches(self.offset)).last()
    }

    /// A statement that has directives belongs to their schedule.
    pub(super) fn schedule(self) -> usize {
        let own = calls_in(self.program, self.item).next().map(|(_, call)| call.schedule);
        own.unwrap_or_else(|| self.program.schedule_at(Some(self.item)))
    }

    /// The stage that is scheduled, defined or named here, and its schedule.
    pub(in crate::ide) fn stage(self) -> Option<(StageId, usize)> {
        let is_here = |own: &Location| own.item == self.item && own.span.touches(self.offset);
        let defined =
            || self.program.definitions.iter().filter(|(_, own)| is_here(own)).map(|(stage, _)| *stage).max();
        let named = || match self.program.symbol(self.word()?.text)?.meaning {
            Meaning::Buffer(Buffer::Func(func)) => Some(StageId { func, stage: 0 }),
            _ => None,
        };
        let scheduled =
            self.call().filter(|(_, call)| call.name.touches(self.offset)).map(|(_, call)| call.stage);
        Some((scheduled.or_else(defined).or_else(named)?, self.schedule()))
    }

    /// Every mention of the loop variable here. As in Halide, one name is one variable throughout the file.
    pub(in crate::ide) fn loop_mentions(self) -> Option<Vec<Location>> {
        let all = &self.program.loop_mentions;
        let here = all.iter().find(|own| own.item == self.item && own.span.touches(self.offset))?;
        let mut mentions: Vec<Location> =
            all.iter().filter(|own| self.program.text(**own) == self.program.text(*here)).copied().collect();
        mentions.sort_by_key(|own| (own.item, own.span));
        mentions.dedup();
        Some(mentions)
    }
}

pub(super) fn calls_in(program: &Program, item: usize) -> impl Iterator<Item = (usize, &Call)> {
    // Calls are in the order of their items, unless the interpreter made them: a C++ loop or helper goes back up.
    let calls = &program.calls;
    let numbers = if program.is_interpreted {
        0..calls.len()
    } else {
        calls.partition_point(|call| call.item < item)..calls.partition_point(|call| call.item <= item)
    };
    numbers.map(|number| (number, &calls[number])).filter(move |(_, call)| call.item == item)
}

pub(in crate::ide) fn kind_of(meaning: &Meaning) -> TokenKind {
    match meaning {
        Meaning::Size(_) | Meaning::Values(_) | Meaning::Broken => TokenKind::Param,
        Meaning::Buffer(Buffer::Input(_)) | Meaning::Rdom(_) => TokenKind::Buffer,
        Meaning::Buffer(Buffer::Func(_)) | Meaning::Bordered(..) | Meaning::Declared { .. } => {
            TokenKind::Func
        }
        Meaning::Schedule(_) => TokenKind::Schedule,
    }
}
