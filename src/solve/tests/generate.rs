//! Random expressions, maps and rewrites that keep their meaning.

use fastrand::Rng;

use crate::affine::{Constraint, Expr, Map, Op, Range, Result, Set, Space};

pub struct Generator {
    pub rng: Rng,
    pub space: Space,
    /// What may stand where a multiplier or divisor does, beside constants.
    pub sizes: Vec<Expr>,
    pub has_xor: bool,
    pub has_huge_constants: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        let mut rng = Rng::with_seed(seed);
        let space = Space::new(rng.usize(1..4), 0).unwrap();
        Generator {
            has_xor: rng.u8(..8) == 0,
            has_huge_constants: rng.u8(..6) == 0,
            sizes: Vec::new(),
            space,
            rng,
        }
    }

    fn size(&mut self) -> Expr {
        match self.rng.u8(..8) {
            0..4 if !self.sizes.is_empty() => self.rng.choice(&self.sizes).unwrap().clone(),
            0 if self.has_huge_constants => Expr::Const((i64::MAX >> self.rng.u8(..3)) - self.rng.i64(0..3)),
            _ => Expr::Const(self.rng.choice([2, 2, 3, 4, 4, 5, 6, 8, 12]).unwrap()),
        }
    }

    pub fn expr(&mut self, depth: usize) -> Expr {
        std::iter::repeat_with(|| self.try_expr(depth)).find_map(Result::ok).unwrap()
    }

    fn try_expr(&mut self, depth: usize) -> Result<Expr> {
        if depth == 0 {
            return Ok(self.space.input(self.rng.usize(..self.space.inputs())));
        }
        let (a, shallower) = (self.expr(depth - 1), self.rng.usize(..depth));
        match self.rng.u8(..14) {
            0 => a.plus(self.expr(shallower)),
            1 => a.minus(self.expr(shallower)),
            2 | 3 => a.times(self.size())?.plus(self.expr(shallower)),
            4 => a.plus(self.rng.i64(-9..10)),
            5 => a.times(self.size()),
            6..8 => a.floordiv(self.size()),
            8 => a.ceildiv(self.size()),
            9..11 => a.modulo(self.size()),
            11 => a.min(self.expr(shallower).plus(self.rng.i64(-3..4))?),
            12 if self.has_xor => Expr::binary(Op::Xor, a, self.expr(shallower)),
            12 => a.max(self.rng.i64(-3..4)),
            _ => self.size().minus(a),
        }
    }

    /// A small box, sometimes cut by a constraint.
    pub fn domain(&mut self) -> Set {
        let range = |rng: &mut Rng| {
            let start = if rng.bool() { 0 } else { rng.i64(-6..4) };
            Range::new(start, start + rng.i64(1..9))
        };
        let shape: Vec<Range> = (0..self.space.inputs()).map(|_| range(&mut self.rng)).collect();
        let cut = (self.rng.u8(..3) == 0)
            .then(|| Constraint { expr: self.expr(2), is_equality: self.rng.u8(..4) == 0 });
        Set::of_shape(self.space.clone(), &shape).unwrap().and(cut).unwrap()
    }

    pub fn map(&mut self, results: usize, depth: usize) -> Map {
        Map::on_domain(self.domain(), (0..results).map(|_| self.expr(depth)).collect()).unwrap()
    }

    /// The same function, spelled otherwise.
    pub fn disguised(&mut self, expr: &Expr) -> Result<Expr> {
        let (op, a, b) = match expr {
            Expr::Binary(node) if node.op == Op::Mul || node.op.is_division() => {
                (node.op, self.disguised(&node.lhs)?, node.rhs.clone())
            }
            Expr::Binary(node) => (node.op, self.disguised(&node.lhs)?, self.disguised(&node.rhs)?),
            leaf => (Op::Add, leaf.clone(), Expr::Const(0)),
        };
        let n = self.size();
        match (op, self.rng.u8(..5)) {
            (Op::Add, 0) => a.floordiv(&n)?.times(&n)?.plus(b)?.plus(a.modulo(n)?),
            (Op::Add, 1) => b.plus(a),
            (Op::FloorDiv, 0) => a.negated()?.ceildiv(b)?.negated(),
            (Op::FloorDiv, 1) => a.times(&n)?.plus(n.minus(1)?)?.floordiv(b.times(n)?),
            (Op::CeilDiv, 0 | 1) => a.plus(&b)?.minus(1)?.floordiv(b),
            (Op::Mod, 0) => a.modulo(b.times(n)?)?.modulo(b),
            (Op::Mod, 1) => b.minus(1)?.minus(a.negated()?.minus(1)?.modulo(b)?),
            (Op::Min, 0 | 1) => a.plus(&b)?.minus(a.max(b)?),
            _ => Expr::binary(op, a, b),
        }
    }
}
