//! What holds inside a region, and what holds of a leaf wherever it is used.

use std::rc::Rc;

use super::analysis::Analysis;
use super::chains::bits;
use super::frame::{Frame, Induction};
use super::numbering::variables;
use super::row_major::combined;
use super::variables::Hidden;
use crate::affine::{Constraint, Expr, Op};
use crate::syntax::mlir_file::{
    Applied, Bound, Definition, IntegerOp, Kind, LoopBounds, Needs, OpRef, Operator, Reading, RegionRef,
    ValueId,
};

/// Only this many regions around an op are read.
const MAX_NESTING: usize = 128;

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
        let is_plain =
            |op| !body.op(op).is_orphan && body.op(op).block.is_none_or(|block| body.is_entry(block));
        body.ancestors(op).nth(MAX_NESTING).is_none()
            && body.ancestors(op).all(is_plain)
            && self.frames(body.parent_region(op)).iter().all(|frame| frame.is_exact)
    }

    pub(crate) fn frame(&mut self, region: RegionRef) -> Rc<Frame> {
        if let Some(known) = self.frames.get(&region) {
            return known.clone();
        }
        self.frames.insert(region, Rc::default());
        let mut frame = self.deeper(|analysis| analysis.read_frame(region)).unwrap_or_default();
        let leaves = variables(frame.constraints.iter().chain(&frame.strides).map(|c| &c.expr));
        frame.is_exact &= leaves.iter().all(|leaf| self.is_understood(leaf));
        let frame = Rc::new(frame);
        self.frames.insert(region, frame.clone());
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
        let runs_once = |op| {
            matches!(
                self.body.kind(op),
                Kind::Function | Kind::Module | Kind::Scope | Kind::If | Kind::AffineIf
            )
        };
        self.variables.is_induction_variable(value)
            || matches!(self.body.kind(owner), Kind::Processor { .. })
            || self.body.ancestors(owner).skip(is_result.into()).take(MAX_NESTING).all(runs_once)
    }

    fn read_frame(&mut self, region: RegionRef) -> Option<Frame> {
        let op = self.body.region(region).op;
        let exactly = |constraints| Some(Frame { constraints, is_exact: true, ..Frame::default() });
        let condition = match self.body.kind(op) {
            Kind::Function | Kind::Module | Kind::Scope | Kind::Structured => return exactly(Vec::new()),
            Kind::AffineFor | Kind::AffineParallel | Kind::For | Kind::Forall | Kind::Parallel => {
                return self.loop_frame(op);
            }
            Kind::AffineIf => self.set_constraints(&self.body.read(op).applied()?)?,
            Kind::If => self.condition(*self.body.operands(op).first()?)?,
            _ => return None,
        };
        if self.body.op(op).regions[0] == region {
            return exactly(condition);
        }
        exactly(vec![Constraint::all(&condition).ok()?.negated().ok()?])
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

    fn add_loop(&mut self, frame: &mut Frame, variable: Expr, bounds: &LoopBounds) -> Option<()> {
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

    /// What is known of a leaf from the op that defines it.
    pub(super) fn facts(&mut self, variable: &Expr) -> Rc<[Constraint]> {
        if let Some(known) = self.facts.get(variable) {
            return known.clone();
        }
        self.facts.insert(variable.clone(), Rc::new([]));
        let facts: Rc<[_]> = self.deeper(|analysis| analysis.read_facts(variable)).unwrap_or_default().into();
        self.facts.insert(variable.clone(), facts.clone());
        facts
    }

    fn read_facts(&mut self, variable: &Expr) -> Option<Vec<Constraint>> {
        if let Some((hidden, _)) = self.variables.hidden_behind(variable) {
            return matches!(hidden, Hidden::Size(..))
                .then(|| vec![Constraint::non_negative(variable.clone())]);
        }
        let Definition::Result { op, position } =
            self.body.value(self.variables.value_behind(variable)?).definition
        else {
            return None;
        };
        let (least, end) = match self.body.kind(op) {
            Kind::Processor { least } => {
                (least, self.body.read(op).upper_bound().and_then(|n| n.checked_add(least)).map(Expr::Const))
            }
            Kind::Dim => (0, None),
            Kind::LoopIndex => (0, self.extent_of_index(op)),
            Kind::Assume => return promised(variable, &self.body.read(op), position),
            Kind::Binary(binary) => (0, self.end_of_bits(op, binary)?.map(Expr::Const)),
            _ => return None,
        };
        let upper = end.map(|end| Constraint::less(variable, end));
        [Constraint::at_least(variable, least)].into_iter().chain(upper).map(Result::ok).collect()
    }

    fn extent_of_index(&mut self, index: OpRef) -> Option<Expr> {
        let nest = self.body.read(self.body.ancestors(index).nth(1)?).structured()?;
        self.extent(&nest, self.body.read(index).loop_number()?)
    }

    /// For an op on bits that ends a chain but cannot be negative, a number above its result, if there is one.
    fn end_of_bits(&mut self, op: OpRef, binary: IntegerOp) -> Option<Option<i64>> {
        let right = self.expr(*self.body.operands(op).get(1)?).as_const().filter(|&right| right > 0)?;
        match binary {
            IntegerOp(Operator::Mod, Needs::PowerOfTwoOrNonNegative) => Some(Some(right)),
            IntegerOp(Operator::And, _) => Some(right.checked_add(1)),
            IntegerOp(Operator::ShiftRight, Needs::NonNegative) => Some(None),
            _ => None,
        }
    }
}

/// Unsigned promises bound the signed value only where they keep it below the sign bit.
fn promised(variable: &Expr, assume: &Reading, position: usize) -> Option<Vec<Constraint>> {
    let promises = assume.promises(position)?;
    let largest = i64::MAX >> (64 - bits(Some(assume.operand_type_name(position)?))?);
    let most = promises
        .iter()
        .map(|promise| promise.most.filter(|&most| most <= largest))
        .collect::<Option<Vec<_>>>();
    let divisor = promises.iter().map(|p| p.divisor.unwrap_or(1).max(1)).reduce(num_integer::gcd)?;
    let mut facts = Vec::new();
    if let Some(most) = &most {
        facts
            .push(Constraint::at_least(variable, promises.iter().map(|p| p.least.unwrap_or(0)).min()?).ok()?);
        facts.push(Constraint::at_most(variable, *most.iter().max()?).ok()?);
    }
    if divisor > 1 && (most.is_some() || divisor.count_ones() == 1) {
        facts.push(Constraint::equal(&variable.modulo(divisor).ok()?, 0).ok()?);
    }
    Some(facts)
}
