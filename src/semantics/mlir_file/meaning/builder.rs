//! Writes the statements of a program, and brings the arithmetic in them to one spelling.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::affine::{Expr, Op};
use crate::diff::{
    Action, Buffer, BufferId, Operand, Operands, Operation, Origin, Program, Purpose, Register, Requirement,
    Scalar, Statement,
};
use crate::syntax::mlir_file::{Arithmetic, Sign};
use crate::text::Span;

/// Calls are written in, so a short file can stand for a very long program.
const MOST_STATEMENTS: usize = 2_000_000;
const MOST_OPS: usize = 1_000_000;
const DEEPEST_NESTING: usize = 200;

/// Why a function has no program.
#[derive(Clone, Debug)]
pub(crate) struct Unsupported {
    /// Set by the innermost op that it passes on its way out.
    pub(crate) site: Option<Span>,
    /// A whole clause. If it is `None`, the op is not written as expected.
    pub(crate) why: Option<String>,
}

pub(super) type Lowered<T> = Result<T, Unsupported>;

pub(super) fn unsupported(why: impl Into<String>) -> Unsupported {
    Unsupported { site: None, why: Some(why.into()) }
}

pub(super) const MALFORMED: Unsupported = Unsupported { site: None, why: None };

impl From<crate::affine::Error> for Unsupported {
    fn from(error: crate::affine::Error) -> Unsupported {
        unsupported(format!("an index cannot be computed: {error}"))
    }
}

/// One number, with its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Typed(pub(super) Operand, pub(super) Scalar);

pub(super) const TRUE: Typed = Typed(Operand::Constant(-1), Scalar::BOOL);

/// An index as an expression, in which register `r` is the symbol `r`.
pub(super) fn expr_of(operand: Operand) -> Lowered<Expr> {
    match operand {
        Operand::Register(register) => Ok(Expr::symbol(register)),
        Operand::Constant(number) => Ok(Expr::Const(number)),
        Operand::Poison => Err(unsupported("an index is poison")),
    }
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) program: Program,
    /// The statements of the innermost open block.
    open: Vec<Statement>,
    pub(super) site: Span,
    /// The sizes of each buffer whose elements lie in row-major order.
    pub(super) row_major: FxHashMap<BufferId, Vec<Expr>>,
    /// The buffers from `memref.alloca` that still exist, oldest first.
    pub(super) on_stack: Vec<BufferId>,
    pub(super) read_only: FxHashSet<BufferId>,
    /// The first op that may write one of those.
    pub(super) bad_write: Option<Span>,
    /// How a register is computed, with the type of the last operand, where a later op may fold with that.
    definitions: FxHashMap<Register, (Arithmetic, Scalar, Operands)>,
    statements: usize,
    ops_read: usize,
    depth: usize,
}

impl Builder {
    pub(super) fn push(&mut self, action: Action) {
        if let Action::Store { buffer, .. } = action {
            self.program.buffers[buffer].may_change = true;
            if self.read_only.contains(&buffer) {
                self.bad_write.get_or_insert(self.site);
            }
        }
        self.statements += 1;
        self.open.push(Statement { site: self.site, action });
    }

    /// Counts an op that is read, since one such as a call may make no statement.
    pub(super) fn count_op(&mut self) -> Lowered<()> {
        self.ops_read += 1;
        if self.ops_read > MOST_OPS {
            Err(unsupported("the function is too long, with its callees written in"))
        } else {
            Ok(())
        }
    }

    pub(super) fn append(&mut self, statements: Vec<Statement>) {
        self.open.extend(statements);
    }

    pub(super) fn register(&mut self) -> Register {
        self.program.registers += 1;
        self.program.registers - 1
    }

    pub(super) fn buffer(
        &mut self,
        name: &str,
        element: Scalar,
        rank: usize,
        origin: Origin,
        purpose: Purpose,
    ) -> BufferId {
        self.program.buffers.push(Buffer {
            name: name.to_owned(),
            element,
            rank,
            origin,
            purpose,
            may_change: false,
        });
        self.program.buffers.len() - 1
    }

    pub(super) fn compute(&mut self, function: Arithmetic, operands: &[Typed], to: Scalar) -> Typed {
        self.compute_named(function, None, operands, to)
    }

    /// Result `position` of a pure op that we do not know. `details` holds its attributes, and types that are not plain.
    pub(super) fn compute_unknown(
        &mut self,
        name: &str,
        details: &str,
        position: usize,
        to: Scalar,
        operands: &[Typed],
    ) -> Typed {
        self.compute_named(
            Arithmetic::Unknown,
            Some(format!("{name} {details} {position}").into()),
            operands,
            to,
        )
    }

    fn compute_named(
        &mut self,
        function: Arithmetic,
        text: Option<Arc<str>>,
        operands: &[Typed],
        to: Scalar,
    ) -> Typed {
        let operation = Operation { function, from: operands.last().map_or(to, |last| last.1), to, text };
        let mut operands: Operands = operands.iter().map(|operand| operand.0).collect();
        if operation.is_commutative() {
            operands.sort_by_key(|operand| operand.constant().is_some());
        }
        if let Some(simpler) = self.simplified(&operation, &operands) {
            return Typed(simpler, to);
        }
        let register = self.register();
        let is_offset =
            function == Arithmetic::Add && operands.last().is_some_and(|last| last.constant().is_some());
        if to == Scalar::BOOL || is_offset || matches!(function, Arithmetic::Resize(_)) {
            self.definitions.insert(register, (function, operation.from, operands.clone()));
        }
        self.push(Action::Compute { to: register, operation, operands });
        Typed(Operand::Register(register), to)
    }

    /// What MLIR's folders and expansions turn into each other gets one form here, so that both sides have it.
    fn simplified(&mut self, operation: &Operation, operands: &[Operand]) -> Option<Operand> {
        let constants: Option<Vec<i64>> = operands.iter().map(|operand| operand.constant()).collect();
        if let Some(Ok(number)) = constants.map(|constants| operation.evaluate(&constants)) {
            return Some(Operand::Constant(number));
        }
        let definition = |operand| {
            if let Operand::Register(register) = operand {
                self.definitions.get(&register).cloned()
            } else {
                None
            }
        };
        let test = |operand| definition(operand).map(|(function, _, operands)| (function, operands));
        let typed = |operand| Typed(operand, operation.to);
        match (operation.function, operands) {
            (Arithmetic::Resize(_), &[only]) if operation.from == operation.to => Some(only),
            (Arithmetic::Resize(_), &[wide]) => match definition(wide)? {
                (Arithmetic::Resize(_), own, narrow)
                    if own == operation.to && own.bits() <= operation.from.bits() =>
                {
                    narrow.first().copied()
                }
                _ => None,
            },
            (_, &[a, Operand::Constant(b)]) if operation.is_neutral(b) => Some(a),
            (Arithmetic::Add, &[sum, Operand::Constant(outer)]) => {
                match test(sum).as_ref().map(|(own, its)| (*own, &its[..]))? {
                    (Arithmetic::Add, &[start, Operand::Constant(inner)]) => {
                        let offset = Operand::Constant(operation.evaluate(&[inner, outer]).ok()?);
                        Some(self.compute(Arithmetic::Add, &[typed(start), typed(offset)], operation.to).0)
                    }
                    _ => None,
                }
            }
            (Arithmetic::Xor, &[a, Operand::Constant(-1)]) => match test(a)? {
                (Arithmetic::Xor, inner) if inner.last() == Some(&TRUE.0) => inner.first().copied(),
                _ => None,
            },
            (Arithmetic::Select, &[Operand::Constant(condition), a, b]) => {
                Some(if condition != 0 { a } else { b })
            }
            (Arithmetic::Select, &[condition, a, b]) => {
                match test(condition).as_ref().map(|(test, its)| (*test, &its[..]))? {
                    (Arithmetic::Xor, &[opposite, Operand::Constant(-1)]) => Some(
                        self.compute(
                            Arithmetic::Select,
                            &[Typed(opposite, Scalar::BOOL), typed(b), typed(a)],
                            operation.to,
                        )
                        .0,
                    ),
                    (Arithmetic::Less(sign), &[x, y]) if [x, y] == [a, b] || [x, y] == [b, a] => {
                        let extreme = if x == a { Arithmetic::Min(sign) } else { Arithmetic::Max(sign) };
                        Some(self.compute(extreme, &[typed(x), typed(y)], operation.to).0)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn not(&mut self, condition: Typed) -> Typed {
        self.compute(Arithmetic::Xor, &[condition, TRUE], Scalar::BOOL)
    }

    pub(super) fn and(&mut self, a: Typed, b: Typed) -> Typed {
        self.compute(Arithmetic::And, &[a, b], Scalar::BOOL)
    }

    pub(super) fn is_less(&mut self, a: &Expr, b: &Expr) -> Lowered<Typed> {
        self.compare(Arithmetic::Less(Sign::Signed), a, b)
    }

    pub(super) fn compare(&mut self, test: Arithmetic, a: &Expr, b: &Expr) -> Lowered<Typed> {
        let operands = [Typed(self.index(a)?, Scalar::Index), Typed(self.index(b)?, Scalar::Index)];
        Ok(self.compute(test, &operands, Scalar::BOOL))
    }

    /// Computes an expression of registers.
    pub(super) fn index(&mut self, expr: &Expr) -> Lowered<Operand> {
        let node = match expr {
            Expr::Const(number) => return Ok(Operand::Constant(*number)),
            Expr::Symbol(register) => return Ok(Operand::Register(*register as usize)),
            Expr::Binary(node) if self.statements < MOST_STATEMENTS => node,
            Expr::Binary(_) => return Err(unsupported("the function is too long")),
            Expr::Dim(_) | Expr::Param(_) => return Err(MALFORMED),
        };
        let (a, b) = (self.index(&node.lhs)?, self.index(&node.rhs)?);
        let function = match node.op {
            Op::Add => Arithmetic::Add,
            Op::Mul => Arithmetic::Mul,
            Op::FloorDiv => Arithmetic::AffineFloorDiv,
            Op::CeilDiv => Arithmetic::AffineCeilDiv,
            Op::Mod => Arithmetic::AffineMod,
            Op::Min => Arithmetic::Min(Sign::Signed),
            Op::Max => Arithmetic::Max(Sign::Signed),
            Op::Xor => Arithmetic::Xor,
        };
        if node.op.is_division() && b.constant().is_none() {
            self.push(Action::Require(Requirement::Positive(b)));
        }
        Ok(self.compute(function, &[Typed(a, Scalar::Index), Typed(b, Scalar::Index)], Scalar::Index).0)
    }

    pub(super) fn indices(&mut self, exprs: &[Expr]) -> Lowered<Operands> {
        exprs.iter().map(|expr| self.index(expr)).collect()
    }

    pub(super) fn require_same(&mut self, a: &Expr, b: &Expr) -> Lowered<()> {
        if a != b {
            let requirement = Requirement::SameSize(self.index(a)?, self.index(b)?);
            self.push(Action::Require(requirement));
        }
        Ok(())
    }

    /// An uninitialized buffer of rank 0.
    pub(super) fn cell(&mut self, element: Scalar, purpose: Purpose) -> BufferId {
        let buffer = self.buffer("a carried value", element, 0, Origin::Local, purpose);
        self.push(Action::Allocate { buffer, sizes: smallvec![] });
        buffer
    }

    pub(super) fn load_cell(&mut self, buffer: BufferId) -> Typed {
        let to = self.register();
        self.push(Action::Load { to, buffer, at: smallvec![] });
        Typed(Operand::Register(to), self.program.buffers[buffer].element)
    }

    pub(super) fn store_cell(&mut self, buffer: BufferId, value: Operand) {
        self.push(Action::Store { value, buffer, at: smallvec![] });
    }
}

/// What can write nested blocks: the builder itself, and the walk over ops that owns one.
pub(super) trait Nesting: Sized {
    fn builder(&mut self) -> &mut Builder;

    /// The statements that `fill` writes, apart from those of the open block.
    fn block<T>(&mut self, fill: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(Vec<Statement>, T)> {
        let builder = self.builder();
        if builder.depth >= DEEPEST_NESTING || builder.statements >= MOST_STATEMENTS {
            return Err(unsupported("the function is too long or too deeply nested"));
        }
        let (outer, site) = (std::mem::take(&mut builder.open), builder.site);
        builder.depth += 1;
        let filled = crate::solve::with_stack(|| fill(self));
        let builder = self.builder();
        (builder.depth, builder.site) = (builder.depth - 1, site);
        Ok((std::mem::replace(&mut builder.open, outer), filled?))
    }

    /// Nested loops, the first one outermost. Each has its lower bound, upper bound and step, and may be parallel.
    fn loops(
        &mut self,
        loops: &[([Operand; 3], bool)],
        fill: impl FnOnce(&mut Self, &[Expr]) -> Lowered<()>,
    ) -> Lowered<()> {
        let variables: Vec<Register> = loops.iter().map(|_| self.builder().register()).collect();
        let indices: Vec<Expr> = variables.iter().copied().map(Expr::symbol).collect();
        self.builder().depth += loops.len();
        let body = self.block(|this| fill(this, &indices));
        let builder = self.builder();
        builder.depth -= loops.len();
        let mut body = body?.0;
        for (&variable, &([lower, upper, step], is_parallel)) in variables.iter().zip(loops).rev() {
            body = vec![Statement {
                site: builder.site,
                action: Action::Loop { variable, lower, upper, step, is_parallel, body },
            }];
        }
        builder.append(body);
        Ok(())
    }

    /// Visits the elements of a shape in row-major order.
    fn for_each(
        &mut self,
        sizes: &[Expr],
        fill: impl FnOnce(&mut Self, &[Expr]) -> Lowered<()>,
    ) -> Lowered<()> {
        let sizes = self.builder().indices(sizes)?;
        let loops: Vec<_> = sizes
            .into_iter()
            .map(|size| ([Operand::Constant(0), size, Operand::Constant(1)], false))
            .collect();
        self.loops(&loops, fill)
    }

    /// `fill` is told which branch it writes.
    fn branch(
        &mut self,
        condition: Typed,
        mut fill: impl FnMut(&mut Self, bool) -> Lowered<()>,
    ) -> Lowered<()> {
        if condition == TRUE {
            return fill(self, true);
        }
        let (then, otherwise) =
            (self.block(|this| fill(this, true))?.0, self.block(|this| fill(this, false))?.0);
        self.builder().push(Action::If { condition: condition.0, then, otherwise });
        Ok(())
    }
}

impl Nesting for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}
