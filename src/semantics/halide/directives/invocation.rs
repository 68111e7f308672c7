//! One call of a directive: what it is called on, and its arguments as loops, sizes and sites.

use std::ops::Range;

use itertools::Itertools;

use crate::affine::Expr;
use crate::schedule::{
    Buffer, Directive, Finding, FuncId, LoopName, Name, Pipeline, Schedule, Site, StageId, Storing, Tagged,
    Tail,
};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};

/// What a directive is called on, and what it gives for the next call of the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub(crate) buffer: Buffer,
    pub(crate) stage: usize,
    /// The specialization of the stage. 0 is the stage itself.
    pub(crate) branch: usize,
}

impl Target {
    pub(crate) fn of(buffer: Buffer) -> Target {
        Target { buffer, stage: 0, branch: 0 }
    }

    /// `None` for an input.
    pub(crate) fn stage_id(self) -> Option<StageId> {
        if let Buffer::Func(func) = self.buffer { Some(StageId { func, stage: self.stage }) } else { None }
    }
}

pub(super) type Done<T = ()> = Result<T, Refusal>;

pub(super) struct Invocation<'a> {
    pub(super) pipeline: &'a mut Pipeline,
    pub(super) schedule: &'a mut Schedule,
    pub(super) name: &'static str,
    /// A directive that gives something else than it was called on changes this.
    pub(super) target: Target,
    pub(super) number: usize,
    /// Without the tail strategies and the device.
    pub(super) arguments: &'a [Argument],
    /// At least one.
    pub(super) tails: Vec<Tagged<Tail>>,
    pub(super) tag: usize,
    pub(super) findings: Vec<Finding>,
    /// The names that were made up for new loops.
    pub(super) implicit: Vec<Name>,
}

impl Invocation<'_> {
    pub(super) fn len(&self) -> usize {
        self.arguments.len()
    }

    pub(super) fn refusal(&self, code: Code, message: impl Into<String>) -> Refusal {
        Refusal::new(code, self.tag, message)
    }

    pub(super) fn stage(&self) -> Done<StageId> {
        let name = self.pipeline.name(self.target.buffer);
        let message = || {
            format!("`{name}` is an input, so it has no schedule; `{name}.in()` makes a copy that has one")
        };
        self.target.stage_id().ok_or_else(|| self.refusal(Code::Type, message()))
    }

    /// The stage and the branch.
    pub(super) fn branch(&self) -> Done<(StageId, usize)> {
        Ok((self.stage()?, self.target.branch))
    }

    /// Notes the finding, if there is one.
    pub(super) fn noted<T>(&mut self, outcome: Result<T, Finding>) -> Option<T> {
        outcome.map_err(|finding| self.findings.push(finding)).ok()
    }

    /// Applies them in order, up to the first that is illegal.
    pub(super) fn apply(&mut self, directives: &[Directive]) -> Done {
        let (stage, branch) = self.branch()?;
        for directive in directives {
            let outcome = self.schedule.apply_in(self.pipeline, (stage, branch), self.number, directive);
            if self.noted(outcome).is_none() && self.findings.iter().any(Finding::is_illegal) {
                break;
            }
        }
        self.schedule.mark_implicit(stage, branch, &self.implicit);
        Ok(())
    }

    pub(super) fn store(&mut self, how: Storing) -> Done {
        let outcome = self.schedule.store(self.pipeline, self.stage()?.func, self.number, &how);
        self.noted(outcome);
        Ok(())
    }

    pub(super) fn starts_with_list(&self) -> bool {
        self.arguments.first().is_some_and(Argument::is_list)
    }

    pub(super) fn tail(&self) -> Tagged<Tail> {
        self.tails[0].clone()
    }

    pub(super) fn tails(&self, count: usize) -> Vec<Tagged<Tail>> {
        if self.tails.len() == 1 { vec![self.tail(); count] } else { self.tails.clone() }
    }

    pub(super) fn flag(&self, position: usize) -> bool {
        let value = self.arguments.get(position).and_then(|own| own.value().ok());
        value.and_then(|value| value.as_number()).is_some_and(|number| number != 0.0)
    }

    /// The position among `words` of the enumerator at that position.
    pub(super) fn choice(&self, position: usize, what: &str, words: &[&str]) -> Done<usize> {
        let argument = &self.arguments[position];
        words.iter().position(|word| argument.word() == Some(word)).ok_or_else(|| {
            let code = if argument.word().is_some() { Code::UndefinedName } else { Code::Type };
            Refusal::new(code, argument.tag, format!("expected {what}: one of `{}`", words.join("`, `")))
        })
    }

    /// The arguments at these positions, with lists opened.
    pub(super) fn flat(&self, positions: Range<usize>) -> Vec<Argument> {
        self.arguments[positions].iter().flat_map(Argument::elements).collect()
    }

    pub(super) fn name(&self, position: usize) -> Done<LoopName> {
        self.loop_name(&self.arguments[position])
    }

    pub(super) fn names(&self, positions: Range<usize>) -> Done<Vec<LoopName>> {
        self.flat(positions).iter().map(|own| self.loop_name(own)).collect()
    }

    pub(super) fn loop_name(&self, Argument { operand, tag }: &Argument) -> Done<LoopName> {
        let of_rdom =
            |rdom: usize, dimension| (self.pipeline.rdoms[rdom].variable_name(dimension), Some(true));
        let (name, is_rvar) = match operand {
            Operand::Loop(name, is_rvar) => (name.clone(), *is_rvar),
            Operand::Value(value) if let Some(name) = value.as_var() => (name.clone(), Some(false)),
            Operand::Value(value) if let Some((rdom, dimension)) = value.as_rvar() => {
                of_rdom(rdom, dimension)
            }
            Operand::Rdom(rdom) if self.pipeline.rdoms[*rdom].extents.len() == 1 => of_rdom(*rdom, 0),
            _ => return Err(Refusal::new(Code::Type, *tag, "expected the name of a loop")),
        };
        Ok(LoopName { name, is_rvar, tag: *tag })
    }

    pub(super) fn size(&self, position: usize) -> Done<Tagged<Expr>> {
        size(&self.arguments[position])
    }

    pub(super) fn sizes(&self, positions: Range<usize>) -> Done<Vec<Tagged<Expr>>> {
        self.flat(positions).iter().map(size).collect()
    }

    /// A name for a loop that the user does not name: `x.i` for the inner half that `vectorize(x, 8)` makes.
    pub(super) fn fresh_name(&mut self, stem: &str, tag: usize) -> Done<LoopName> {
        let (stage, branch) = self.branch()?;
        let loops = self.schedule.loops_in(stage, branch);
        let mut candidates =
            std::iter::once(stem.to_owned()).chain((2..).map(|count| format!("{stem}{count}")));
        let name: Name = candidates
            .find(|name| loops.vars.iter().all(|var| *var.name != **name))
            .unwrap_or_default()
            .into();
        self.implicit.push(name.clone());
        Ok(LoopName { name, is_rvar: None, tag })
    }

    /// A func and one of its loops, or a `LoopLevel`.
    pub(super) fn site(&self) -> Done<Site> {
        match self.arguments {
            [Argument { operand: Operand::Level(site), .. }] => Ok(site.clone()),
            [owner, var] => Ok(Site::Loop(stage(owner)?.func, self.loop_name(var)?)),
            _ => Err(self.refusal(
                Code::Arity,
                format!("`{0}` takes a func and one of its loops: write `{0}(func, var)`", self.name),
            )),
        }
    }

    pub(super) fn funcs(&self) -> Done<Vec<FuncId>> {
        self.flat(0..self.len()).iter().map(|own| Ok(stage(own)?.func)).try_collect()
    }
}

pub(super) fn stage(argument: &Argument) -> Done<StageId> {
    match argument.operand {
        Operand::Buffer(Buffer::Func(func)) => Ok(StageId { func, stage: 0 }),
        Operand::Stage(stage) => Ok(stage),
        _ => Err(Refusal::new(Code::Type, argument.tag, "expected a func")),
    }
}

/// Halide takes any integer that is fixed for the run. One that is not followed here is no mistake.
fn size(argument: &Argument) -> Done<Tagged<Expr>> {
    let (value, tag) = (argument.value()?, argument.tag);
    let constant = || {
        value
            .as_number()
            .filter(|number| number.fract() == 0.0 && !value.ty().is_float())
            .map(|number| Expr::Const(number as i64))
    };
    match value.as_size().or_else(constant) {
        Some(value) => Ok(Tagged { value, tag }),
        None if value.is_fixed() && !value.ty().is_float() => Err(Refusal::new(
            Code::UnsupportedDirective,
            tag,
            "this size is not plain arithmetic over params, so the rest of this chain is skipped",
        )),
        None => Err(Refusal::new(Code::Type, tag, "expected an integer expression over params and sizes")),
    }
}
