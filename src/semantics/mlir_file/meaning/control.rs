//! Loops, branches and regions: `affine`, `scf` and `cf`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arrays::Held;
use super::builder::{Lowered, MALFORMED, Nesting, TRUE, Typed, unsupported};
use super::carriers::{Carrier, Joint};
use super::lowering::Lowering;
use crate::affine::{Expr, Op};
use crate::diff::{Action, BasicBlock, Operand, Purpose, Requirement, Scalar};
use crate::semantics::mlir_file::row_major::combined;
use crate::syntax::mlir_file::{
    Arithmetic, BlockRef, Bound, Container, IndexOperand, Kind, OpRef, Reading, Sign, ValueId,
};

/// As a block's next position, it leaves the graph.
const EXIT: Typed = Typed(Operand::Constant(-1), Scalar::Index);

fn position(at: usize) -> Typed {
    Typed(Operand::Constant(at as i64), Scalar::Index)
}

/// What a reduction starts from.
pub(super) fn neutral(function: Arithmetic, element: Scalar) -> Option<i64> {
    let greatest = i64::MAX >> (64 - element.bits());
    match function {
        Arithmetic::Add
        | Arithmetic::FloatAdd
        | Arithmetic::Or
        | Arithmetic::Xor
        | Arithmetic::Max(Sign::Unsigned) => Some(element.number(0, 1)),
        Arithmetic::Mul | Arithmetic::FloatMul => Some(element.number(1, 1)),
        Arithmetic::And | Arithmetic::Min(Sign::Unsigned) => Some(-1),
        Arithmetic::Min(Sign::Signed) => Some(greatest),
        Arithmetic::Max(Sign::Signed) => Some(!greatest),
        Arithmetic::FloatMin { keeps_nan } => Some(element.number(keeps_nan.into(), 0)),
        Arithmetic::FloatMax { keeps_nan } => Some(element.number(-i64::from(keeps_nan), 0)),
        _ => None,
    }
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn control_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        Ok(Some(match reading.name() {
            "affine.for" | "scf.for" => self.sequential_loop(op, reading)?,
            "affine.parallel" | "scf.parallel" => self.parallel_loop(op, reading)?,
            "scf.forall" => self.forall(op, reading)?,
            "affine.if" | "scf.if" => self.conditional(op, reading)?,
            "arith.select" if self.is_choice_of_buffers(reading) => {
                let (condition, choices) =
                    (self.number(reading.operands[0])?, self.all_held(&reading.operands[1..])?);
                self.joined(|this, joint| {
                    this.branch(condition, |this, holds| {
                        joint.arrive(&mut this.builder, &choices[usize::from(!holds)..][..1])
                    })
                })?
            }
            "scf.index_switch" => self.switch(op, reading)?,
            "scf.while" => self.while_loop(op, reading)?,
            "memref.alloca_scope" => self.with_own_stack(op, Vec::new())?,
            "scf.execute_region" | "scf.forall.in_parallel" => self.region_values(op, 0, Vec::new())?,
            "func.call" | "call" => self.call(op, reading)?,
            "cf.assert" => {
                let condition = self.number(Self::operand(reading, 0)?)?;
                self.builder.push(Action::Require(Requirement::Assertion(condition.0)));
                Vec::new()
            }
            _ => return Ok(None),
        }))
    }

    /// Such a `select` gives one of two memrefs or tensors whole, and those may differ in size.
    fn is_choice_of_buffers(&self, select: &Reading<'a>) -> bool {
        let [condition, first, _] = select.operands[..] else { return false };
        self.number(condition).is_ok()
            && self.array(first).is_ok_and(|array| array.container != Container::Vector)
    }

    fn bound(&mut self, bound: &Bound, combine: Op) -> Lowered<Operand> {
        let results = match bound {
            Bound::Index(index) => vec![self.expr(*index)?],
            Bound::Map(applied, None) => self.applied(applied)?,
            Bound::Map(applied, Some(range)) => {
                self.applied(applied)?.get(range.clone()).ok_or(MALFORMED)?.to_vec()
            }
        };
        self.builder.index(&combined(combine, results).ok_or(MALFORMED)?)
    }

    /// The op's loops around `fill`, which gets their variables.
    fn within_loops(
        &mut self,
        reading: &Reading<'a>,
        fill: impl FnOnce(&mut Self, Vec<Held>) -> Lowered<()>,
    ) -> Lowered<()> {
        let (mut loops, mut element) = (Vec::new(), Scalar::Index);
        for own in reading.loops().ok_or(MALFORMED)? {
            if let IndexOperand::Value(step) = own.step {
                element = self.number(step)?.1;
            }
            let step = self.bound(&Bound::Index(own.step), Op::Min)?;
            let is_parallel = !matches!(reading.kind, Kind::For | Kind::AffineFor);
            loops.push((
                [self.bound(&own.lower, Op::Max)?, self.bound(&own.upper, Op::Min)?, step],
                is_parallel,
            ));
        }
        let parallel = loops.iter().filter(|(_, is_parallel)| *is_parallel).count();
        self.parallel_loops += parallel;
        self.loops(&loops, |this, variables| {
            let variables = this
                .builder
                .indices(variables)?
                .into_iter()
                .map(|it| Held::Number(Typed(it, element)))
                .collect();
            fill(this, variables)
        })?;
        self.parallel_loops -= parallel;
        Ok(())
    }

    /// The operands that a loop's results start from.
    fn initial_values(&self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<ValueId>> {
        let first =
            reading.operands.len().checked_sub(self.module.body.results(op).len()).ok_or(MALFORMED)?;
        Ok(reading.operands[first..].to_vec())
    }

    fn sequential_loop(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (block, mut carriers) = (self.only_block(op, 0)?, Vec::new());
        for value in self.initial_values(op, reading)? {
            carriers.push(match self.held(value)? {
                Held::Array(array) if array.container == Container::Memref => Carrier::Fixed(array),
                Held::Array(_) => Carrier::Array(self.writable(value, op)?),
                number => self.carrier_of(&number)?,
            });
        }
        // Most loops hand their memrefs on unchanged. One that is seen not to is bound anew, and the body read again.
        loop {
            let mut moved = None;
            let (statements, ()) = self.block(|this| {
                this.within_loops(reading, |this, mut arguments| {
                    arguments.extend(this.all_carried(&carriers)?);
                    let values = this.block_values(block, arguments)?;
                    let is_moved = |(carrier, value): (&Carrier, &Held)| {
                        matches!((carrier, value), (Carrier::Fixed(old), Held::Array(new)) if old != new)
                    };
                    moved = carriers.iter().zip(&values).position(is_moved);
                    if moved.is_some() { Ok(()) } else { this.builder.assign(&carriers, &values) }
                })
            })?;
            let Some(moved) = moved else {
                self.builder.append(statements);
                return self.all_carried(&carriers);
            };
            let initial = self.builder.carried(&carriers[moved])?;
            carriers[moved] = self.carrier_of(&initial)?;
        }
    }

    fn carrier_of(&mut self, initial: &Held) -> Lowered<Carrier> {
        let carrier = self.builder.carrier(initial)?;
        self.builder.assign(std::slice::from_ref(&carrier), std::slice::from_ref(initial))?;
        Ok(carrier)
    }

    fn all_carried(&mut self, carriers: &[Carrier]) -> Lowered<Vec<Held>> {
        carriers.iter().map(|carrier| self.builder.carried(carrier)).collect()
    }

    fn parallel_loop(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (block, results) = (self.only_block(op, 0)?, self.module.body.results(op).len());
        // Each reduction's start, and its function unless a region gives that.
        let mut starts = Vec::new();
        if reading.kind == Kind::Parallel {
            starts = self
                .initial_values(op, reading)?
                .into_iter()
                .map(|it| Ok((self.number(it)?, None)))
                .collect::<Lowered<_>>()?;
        } else if results > 0 {
            for (at, kind) in reading.atomic_kinds().ok_or(MALFORMED)?.into_iter().enumerate() {
                let written = reading
                    .data_type(at, results)
                    .filter(|written| written.shape.is_none())
                    .ok_or(MALFORMED)?;
                let element = Scalar::named(&written.element);
                let function =
                    Arithmetic::of_reduction(kind, element.is_float()).filter(|_| element != Scalar::Other);
                let start = function.and_then(|function| neutral(function, element)).ok_or(MALFORMED)?;
                starts.push((Typed(Operand::Constant(start), element), function));
            }
        }
        let cells =
            starts.iter().map(|(start, _)| self.builder.cell(start.1, Purpose::Reduction)).collect_vec();
        for (cell, (start, function)) in cells.iter().zip(&starts) {
            let is_exact =
                matches!(function, Some(Arithmetic::FloatMin { .. } | Arithmetic::FloatMax { .. }));
            self.builder.program.unordered_sums += usize::from(start.1.is_float() && !is_exact);
            self.builder.store_cell(*cell, start.0);
        }
        self.within_loops(reading, |this, variables| {
            let Some((end, ending)) = this.run_block(block, variables)? else {
                return if results == 0 { Ok(()) } else { Err(MALFORMED) };
            };
            for (at, (cell, (start, function))) in cells.iter().zip(&starts).enumerate() {
                let operands = [this.builder.load_cell(*cell), this.number(Self::operand(&ending, at)?)?];
                let total = match (function, &operands) {
                    (Some(function), _) => Held::Number(this.builder.compute(*function, &operands, start.1)),
                    (None, _) => this
                        .block_values(this.only_block(end, at)?, operands.map(Held::Number).into())?
                        .pop()
                        .ok_or(MALFORMED)?,
                };
                this.builder.assign(&[Carrier::Cell(*cell)], &[total])?;
            }
            Ok(())
        })?;
        Ok(cells.iter().map(|cell| Held::Number(self.builder.load_cell(*cell))).collect())
    }

    /// Each iteration reads the tensors as they were before the loop, and inserts into copies of them.
    fn forall(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (block, initial) = (self.only_block(op, 0)?, self.initial_values(op, reading)?);
        let (mut seen, mut results) = (Vec::new(), Vec::new());
        let first = self.module.body.arguments(block).len().checked_sub(initial.len()).ok_or(MALFORMED)?;
        for (value, argument) in initial.into_iter().zip(self.module.body.arguments(block).skip(first)) {
            let array = self.array(value)?;
            let result = self.builder.copy(&self.module.body.name(argument), &array, Container::Tensor)?;
            self.shared.insert(argument, result.clone());
            seen.push(Held::Array(array.borrowed()));
            results.push(Held::Array(result));
        }
        self.within_loops(reading, |this, variables| {
            this.block_values(block, [variables, seen].concat()).map(drop)
        })?;
        Ok(results)
    }

    /// Writes the statements of `fill` after those that allocate its joint, and gives what arrives there.
    fn joined(&mut self, fill: impl FnOnce(&mut Self, &mut Joint) -> Lowered<()>) -> Lowered<Vec<Held>> {
        let mut joint = Joint::default();
        let (statements, ()) = self.block(|this| fill(this, &mut joint))?;
        self.builder.append(std::mem::take(&mut joint.prologue));
        self.builder.append(statements);
        joint.values(&mut self.builder)
    }

    /// Runs a region of one block, which may be missing or empty, and takes its values to the joint.
    fn arm(&mut self, op: OpRef, region: usize, joint: &mut Joint) -> Lowered<()> {
        if region >= self.module.body.op(op).regions.len() {
            return joint.arrive(&mut self.builder, &[]);
        }
        let values = self.block_values(self.only_block(op, region)?, Vec::new())?;
        joint.arrive(&mut self.builder, &values)
    }

    fn conditional(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let mut condition = TRUE;
        if reading.kind == Kind::AffineIf {
            let applied = reading.applied().ok_or(MALFORMED)?;
            let literal = self.module.ir.literal(Self::map_text(&applied.map)?);
            for (constraint, side) in
                literal.set().ok_or(MALFORMED)?.constraints().iter().zip(self.applied(&applied)?)
            {
                let holds = match constraint.is_equality {
                    true => self.builder.compare(Arithmetic::Equal, &side, &Expr::Const(0))?,
                    false => self.builder.is_less(&Expr::Const(-1), &side)?,
                };
                condition = self.builder.and(condition, holds);
            }
        } else {
            condition = self.number(Self::operand(reading, 0)?)?;
        }
        self.joined(|this, joint| {
            this.branch(condition, |this, holds| this.arm(op, usize::from(!holds), joint))
        })
    }

    fn switch(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (chosen, cases) = (
            self.expr(IndexOperand::Value(Self::operand(reading, 0)?))?,
            reading.switch_cases().ok_or(MALFORMED)?,
        );
        // The custom form writes the default last, and the generic form first.
        let (default, first) = if reading.is_generic() { (0, 1) } else { (cases.len(), 0) };
        let cases = cases.into_iter().zip(first..).collect_vec();
        self.joined(|this, joint| this.cases(op, &chosen, (&cases, default), joint))
    }

    fn cases(
        &mut self,
        op: OpRef,
        chosen: &Expr,
        (cases, default): (&[(i64, usize)], usize),
        joint: &mut Joint,
    ) -> Lowered<()> {
        let Some((&(number, region), others)) = cases.split_first() else {
            return self.arm(op, default, joint);
        };
        let is_chosen = self.builder.compare(Arithmetic::Equal, chosen, &Expr::Const(number))?;
        self.branch(is_chosen, |this, holds| {
            if holds { this.arm(op, region, joint) } else { this.cases(op, chosen, (others, default), joint) }
        })
    }

    fn while_loop(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let carriers = self
            .all_held(&reading.operands)?
            .iter()
            .map(|it| self.carrier_of(it))
            .collect::<Lowered<Vec<_>>>()?;
        let site = self.builder.site;
        self.joined(|this, joint| {
            let (body, next) = this.block(|this| {
                let arguments = this.all_carried(&carriers)?;
                let values = this.block_values(this.only_block(op, 0)?, arguments)?;
                let [Held::Number(goes_on), passed @ ..] = &values[..] else { return Err(MALFORMED) };
                joint.arrive(&mut this.builder, passed)?;
                Ok(this.builder.compute(Arithmetic::Select, &[*goes_on, position(1), EXIT], Scalar::Index).0)
            })?;
            let (second, ()) = this.block(|this| {
                let arguments = joint.values(&mut this.builder)?;
                let values = this.block_values(this.only_block(op, 1)?, arguments)?;
                this.builder.assign(&carriers, &values)
            })?;
            this.builder.push(Action::Graph(vec![
                BasicBlock { body, site, next },
                BasicBlock { body: second, site, next: position(0).0 },
            ]));
            Ok(())
        })
    }

    /// Runs a region of any number of blocks. A tensor that it gives has no other name.
    pub(super) fn region_values(
        &mut self,
        op: OpRef,
        region: usize,
        arguments: Vec<Held>,
    ) -> Lowered<Vec<Held>> {
        let body = &self.module.body;
        let blocks = &body.region(*body.op(op).regions.get(region).ok_or(MALFORMED)?).blocks;
        let [only] = blocks[..] else { return self.joined(|this, exit| this.graph(blocks, arguments, exit)) };
        let Some((end, ending)) = self.run_block(only, arguments)? else { return Ok(Vec::new()) };
        if ending.kind == Kind::Branch {
            return Err(MALFORMED);
        }
        let is_outermost = self.calls == [op];
        let own = |value: &ValueId| match self.held(*value)? {
            Held::Array(array) if array.container == Container::Tensor && !is_outermost => {
                self.writable(*value, end).map(Held::Array)
            }
            other => Ok(other),
        };
        ending.operands.iter().map(own).collect()
    }

    /// Blocks are read in the order in which they are reached, so a value's block is read before those that use it.
    fn graph(&mut self, blocks: &[BlockRef], arguments: Vec<Held>, exit: &mut Joint) -> Lowered<()> {
        let body = &self.module.body;
        let by_label: FxHashMap<&str, BlockRef> =
            blocks.iter().map(|block| (body.block(*block).label, *block)).collect();
        let mut reached = vec![(blocks[0], Joint::default())];
        let mut positions = FxHashMap::from_iter([(blocks[0], 0)]);
        let mut written = Vec::new();
        while let Some((block, joint)) = reached.get(written.len()) {
            let block = *block;
            let (mut statements, arguments) = match written.is_empty() {
                true => (Vec::new(), arguments.clone()),
                false => self.builder.block(|builder| joint.values(builder))?,
            };
            let (rest, (site, next)) = self.block(|this| {
                let (_, ending) = this
                    .run_block(block, arguments)?
                    .ok_or_else(|| unsupported("a block has no terminator"))?;
                if ending.kind != Kind::Branch {
                    let values = this.all_held(&ending.operands)?;
                    return exit.arrive(&mut this.builder, &values).map(|()| (ending.name_span(), EXIT));
                }
                let mut targets = Vec::new();
                for (label, operands) in ending.successors() {
                    let target =
                        *by_label.get(label).filter(|target| **target != blocks[0]).ok_or(MALFORMED)?;
                    let at = *positions.entry(target).or_insert_with(|| {
                        reached.push((target, Joint::default()));
                        reached.len() - 1
                    });
                    targets.push((at, this.all_held(ending.operands.get(operands).ok_or(MALFORMED)?)?));
                }
                let (condition, [first, second]) = match (ending.name(), &targets[..]) {
                    ("cf.br", [only]) => (TRUE, [only, only]),
                    ("cf.cond_br", [first, second]) => {
                        (this.number(Self::operand(&ending, 0)?)?, [first, second])
                    }
                    _ => return Err(unsupported(format!("the meaning of `{}` is not known", ending.name()))),
                };
                this.branch(condition, |this, holds| {
                    let (at, values) = if holds { first } else { second };
                    reached[*at].1.arrive(&mut this.builder, values)
                })?;
                let next = this.builder.compute(
                    Arithmetic::Select,
                    &[condition, position(first.0), position(second.0)],
                    Scalar::Index,
                );
                Ok((ending.name_span(), next))
            })?;
            statements.extend(rest);
            written.push(BasicBlock { body: statements, site, next: next.0 });
        }
        reached.into_iter().for_each(|(_, joint)| self.builder.append(joint.prologue));
        self.builder.push(Action::Graph(written));
        Ok(())
    }
}
