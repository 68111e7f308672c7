//! What holds inside a region.
//!
//! Each region has a [`Frame`]. That of `scf.for %i = 0 to %n step 4` has `0 <= %i < %n` and `%i mod 4 == 0`. A frame is
//! *exact* if the region runs for all values that meet it, which a witness needs and a proof does not. A bound that is
//! loaded inside another loop makes it inexact, and the region of an unknown op has an empty, inexact frame.

use std::rc::Rc;

use super::analysis::Analysis;
use super::blocks::frames_of_blocks;
use super::conditions::condition;
use super::frame::{Frame, Induction, MAX_NESTING};
use super::numbering::variables;
use super::row_major::combined;
use super::variables::Hidden;
use super::{gpu_ids, xla};
use crate::affine::{Constraint, Expr, Op};
use crate::syntax::mlir_file::{Applied, Bound, Definition, Kind, LoopBounds, OpRef, RegionRef, ValueId};

impl Analysis<'_, '_> {
    /// The frames of `region` and of the regions around it, from the inside out.
    pub(super) fn frames(&mut self, region: Option<RegionRef>) -> Vec<Rc<Frame>> {
        let body = self.body;
        body.regions_around(region).take(MAX_NESTING).map(|region| self.frame(region)).collect()
    }

    /// The conditions of the branches around a region that mention a variable of `about`.
    pub(crate) fn conditions(&mut self, region: Option<RegionRef>, about: &[Expr]) -> Vec<Constraint> {
        let (frames, own) = (self.frames(region), variables(about));
        let all =
            frames.iter().rev().filter(|frame| frame.loops.is_empty()).flat_map(|frame| &frame.constraints);
        all.filter(|constraint| own.iter().any(|variable| constraint.expr.contains(variable)))
            .cloned()
            .collect()
    }

    /// Whether `op` runs exactly where the frames around it say.
    pub(super) fn is_reached_exactly(&mut self, op: OpRef) -> bool {
        let body = self.body;
        body.ancestors(op).nth(MAX_NESTING).is_none()
            && body.ancestors(op).all(|op| !body.op(op).is_orphan)
            && frames_of_blocks(self, op).iter().all(|frame| frame.is_exact)
            && self.frames(body.parent_region(op)).iter().all(|frame| frame.is_exact)
    }

    pub(crate) fn frame(&mut self, region: RegionRef) -> Rc<Frame> {
        if let Some(known) = self.frames.get(&region) {
            return known.clone();
        }
        self.frames.insert(region, Rc::default());
        let mut frame = self.deeper(|analysis| analysis.read_frame(region)).unwrap_or_default();
        frame = self.judged(frame);
        frame.constraints.extend(xla::promised_in(self, region));
        let frame = Rc::new(frame);
        self.frames.insert(region, frame.clone());
        frame
    }

    /// A frame is exact only if it is known how each of its leaves changes.
    pub(super) fn judged(&self, mut frame: Frame) -> Frame {
        let leaves = variables(frame.constraints.iter().chain(&frame.strides).map(|c| &c.expr));
        frame.is_exact &= leaves.iter().all(|leaf| self.is_understood(leaf));
        frame
    }

    /// Whether a variable is a loop's own, or else does not change with any loop.
    fn is_understood(&self, variable: &Expr) -> bool {
        let value = match self.variables.hidden_behind(variable) {
            Some((Hidden::Size(buffer, _) | Hidden::Stride(buffer, _) | Hidden::Offset(buffer), _)) => {
                Some(buffer)
            }
            _ => self.variables.value_behind(variable),
        };
        let Some((value, owner)) = value.and_then(|value| Some((value, self.body.owner(value)?))) else {
            return false;
        };
        let is_result = self.body.defining_op(value).is_some();
        let is_first = |op| self.body.op(op).block.is_none_or(|block| self.body.is_entry(block));
        let is_in_first_blocks = self.body.ancestors(owner).take(MAX_NESTING).all(is_first)
            && !matches!(self.body.value(value).definition, Definition::Argument { block, .. } if !self.body.is_entry(block));
        let runs_once = |op| {
            matches!(
                self.body.kind(op),
                Kind::Function | Kind::Module | Kind::Scope | Kind::If | Kind::AffineIf
            )
        };
        self.variables.is_induction_variable(value)
            || matches!(self.body.kind(owner), Kind::Processor { .. })
            || self.body.ancestors(owner).skip(is_result.into()).take(MAX_NESTING).all(runs_once)
                && is_in_first_blocks
    }

    fn read_frame(&mut self, region: RegionRef) -> Option<Frame> {
        let op = self.body.region(region).op;
        let exactly = |constraints| Some(Frame { constraints, is_exact: true, ..Frame::default() });
        let constraints = match self.body.kind(op) {
            Kind::Function | Kind::Module | Kind::Scope | Kind::Structured | Kind::Masking => {
                return exactly(Vec::new());
            }
            Kind::Launch => return gpu_ids::launch_frame(self, op),
            Kind::AffineFor | Kind::AffineParallel | Kind::For | Kind::Forall | Kind::Parallel => {
                return self.loop_frame(op);
            }
            Kind::AffineIf => self.set_constraints(&self.body.read(op).applied()?)?,
            Kind::If => condition(self, *self.body.operands(op).first()?)?,
            _ => return None,
        };
        if self.body.op(op).regions[0] == region {
            return exactly(constraints);
        }
        exactly(vec![Constraint::all(&constraints).ok()?.negated().ok()?])
    }

    /// The constraints of a set with `operand` written in for each operand.
    fn set_constraints_with(
        &mut self,
        applied: &Applied,
        mut operand: impl FnMut(&mut Self, ValueId) -> Expr,
    ) -> Option<Vec<Constraint>> {
        let literal = self.literal(&applied.map)?;
        let set = literal.set().filter(|set| applied.fits(set.space().dims(), set.space().symbols()))?;
        let operands: Vec<Expr> = applied.operands.iter().map(|&value| operand(self, value)).collect();
        let (dims, symbols) = operands.split_at(set.space().dims());
        set.constraints().iter().map(|c| c.rewritten(|expr| expr.substitute(dims, symbols)).ok()).collect()
    }

    pub(crate) fn set_constraints(&mut self, applied: &Applied) -> Option<Vec<Constraint>> {
        self.set_constraints_with(applied, Self::expr)
    }

    /// As [`Analysis::set_constraints`], with the operands as leaves.
    pub(crate) fn constraints_as_written(&mut self, applied: &Applied) -> Option<Vec<Constraint>> {
        self.set_constraints_with(applied, |analysis, value| analysis.variables.leaf(value))
    }

    fn loop_frame(&mut self, op: OpRef) -> Option<Frame> {
        let (loops, arguments) = (self.body.read(op).loops()?, self.body.entry_arguments(op));
        let mut frame = Frame { is_exact: loops.len() <= arguments.len(), ..Frame::default() };
        for (bounds, &variable) in loops.iter().zip(&arguments) {
            frame.is_exact &= self.add_loop(&mut frame, self.variables.leaf(variable), bounds).is_some();
        }
        Some(frame)
    }

    pub(super) fn add_loop(&mut self, frame: &mut Frame, variable: Expr, bounds: &LoopBounds) -> Option<()> {
        let (lowers, uppers, step) =
            (self.bound(&bounds.lower)?, self.bound(&bounds.upper)?, self.index(bounds.step));
        if step.as_const().is_some_and(|step| step < 1) {
            return None;
        }
        for lower in &lowers {
            frame.constraints.push(Constraint::at_least(&variable, lower).ok()?);
        }
        for upper in &uppers {
            frame.constraints.push(Constraint::less(&variable, upper).ok()?);
        }
        let (lower, upper) = (combined(Op::Max, lowers)?, combined(Op::Min, uppers)?);
        let on_step = Constraint::equal(&variable.minus(&lower).ok()?.modulo(&step).ok()?, 0).ok()?;
        match step.as_const() {
            Some(1) => {}
            Some(_) => frame.constraints.push(on_step),
            None => frame.strides.push(on_step),
        }
        frame.loops.push(Induction { variable, lower, upper, step });
        Some(())
    }

    fn bound(&mut self, bound: &Bound) -> Option<Vec<Expr>> {
        match bound {
            Bound::Index(index) => Some(vec![self.index(*index)]),
            Bound::Map(applied, None) => self.apply(applied),
            Bound::Map(applied, Some(results)) => Some(self.apply(applied)?.get(results.clone())?.to_vec()),
        }
    }
}
