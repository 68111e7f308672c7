//! Indices and conditions, spelled as in a func.

use itertools::Itertools;

use super::{AtomOp, Index, Interval, Kind, VarId};

pub(crate) type VarNames<'a> = &'a dyn Fn(VarId) -> String;

impl Index {
    pub(crate) fn text(&self, names: VarNames) -> String {
        if let Some(text) = self.with_constant_inside(names) {
            return text;
        }
        let leads = self.constant > 0 && self.terms.iter().all(|(_, factor)| *factor < 0);
        let mut text = if leads || self.terms.is_empty() { self.constant.to_string() } else { String::new() };
        for (atom, factor) in self.positive_first() {
            let is_product = matches!(atom.0.kind, Kind::Binary(AtomOp::Mul | AtomOp::Div | AtomOp::Mod, ..));
            let needs_brackets = is_product && (factor.abs() != 1 || (text.is_empty() && *factor < 0));
            text += match (text.is_empty(), *factor < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let term = atom_text(&atom.0.kind, names);
            text += &if needs_brackets { format!("({term})") } else { term };
            if factor.abs() != 1 {
                text += &format!(" * {}", factor.abs());
            }
        }
        match self.constant {
            _ if leads || self.terms.is_empty() => text,
            0 => text,
            constant => {
                format!("{text} {} {}", if constant < 0 { '-' } else { '+' }, constant.unsigned_abs())
            }
        }
    }

    /// `min(a + 1, b + 1)` and `(a + 7) / 4` are kept with their constant outside, but read better with it inside.
    fn with_constant_inside(&self, names: VarNames) -> Option<String> {
        let ([(atom, 1)], true) = (&self.terms[..], self.constant != 0) else { return None };
        let kind = match &atom.0.kind {
            Kind::Binary(op @ (AtomOp::Min | AtomOp::Max), a, b) => {
                Kind::Binary(*op, a + self.constant, b + self.constant)
            }
            Kind::Binary(AtomOp::Div, a, b) if a.constant != 0 => {
                Kind::Binary(AtomOp::Div, a + Index::from(b.as_const()?) * self.constant, b.clone())
            }
            _ => return None,
        };
        Some(atom_text(&kind, names))
    }

    /// For an index over params alone.
    pub(crate) fn size_text(&self) -> String {
        self.text(&|_| "?".into())
    }

    /// The index as a condition: `xo * 4 + xi < 10`.
    pub(crate) fn condition_text(&self, names: VarNames) -> String {
        if let Some(value) = self.as_const() {
            return (value >= 0).to_string();
        }
        if let ([_], Some(cases)) = (&self.terms[..], self.cases(AtomOp::Max)) {
            let possible = cases.iter().filter(|case| case.as_const().is_none_or(|value| value >= 0));
            return possible.map(|case| case.condition_text(names)).join(" || ");
        }
        if let ([_], Some(cases)) = (&self.terms[..], self.cases(AtomOp::Min)) {
            return format!("({})", cases.iter().map(|case| case.condition_text(names)).join(" && "));
        }
        let side = |keep: &dyn Fn(usize) -> bool| Index {
            terms: (0..self.terms.len()).filter(|at| keep(*at)).map(|at| self.terms[at].clone()).collect(),
            constant: 0,
        };
        let sign = self.terms.first().map_or(1, |(_, factor)| factor.signum());
        let left = if self.has_vars() {
            side(&|at| self.terms[at].1.signum() == sign && self.terms[at].0.0.vars.0 != VarId::MAX)
        } else {
            side(&|at| self.terms[at].1 > 0 || self.terms.iter().all(|(_, factor)| *factor < 0))
        };
        let right = self - &left;
        match left.terms.first() {
            Some((_, ..0)) if self.has_vars() => {
                format!("{} < {}", (-left).text(names), (right + 1).text(names))
            }
            Some((_, ..0)) => format!("{} <= {}", (-left).text(names), right.text(names)),
            _ => format!("{} >= {}", left.text(names), (-right).text(names)),
        }
    }

    pub(crate) fn operand_text(&self, names: VarNames) -> String {
        let is_plain = match &self.terms[..] {
            [] => self.constant >= 0,
            [(atom, 1)] => {
                self.constant == 0
                    && !matches!(atom.0.kind, Kind::Binary(AtomOp::Mul | AtomOp::Div | AtomOp::Mod, ..))
            }
            _ => false,
        };
        if is_plain { self.text(names) } else { format!("({})", self.text(names)) }
    }
}

impl Interval {
    /// Half open, as ranges are written.
    pub(crate) fn text(&self, names: VarNames) -> String {
        format!("{}..{}", self.min.text(names), (&self.max + 1).text(names))
    }
}

fn atom_text(kind: &Kind, names: VarNames) -> String {
    let infix =
        |a: &Index, op: &str, b: &Index| format!("{} {op} {}", a.operand_text(names), b.operand_text(names));
    match kind {
        Kind::Var(var) => names(*var),
        Kind::Param(param) => param.name().to_owned(),
        Kind::Data(_) | Kind::Opaque(_) | Kind::Invalid => "?".to_owned(),
        Kind::Binary(AtomOp::Mul, a, b) => infix(a, "*", b),
        Kind::Binary(AtomOp::Div, a, b) => infix(a, "/", b),
        Kind::Binary(AtomOp::Mod, a, b) => infix(a, "%", b),
        Kind::Binary(AtomOp::Min, a, b) => format!("min({}, {})", a.text(names), b.text(names)),
        Kind::Binary(AtomOp::Max, a, b) => format!("max({}, {})", a.text(names), b.text(names)),
        Kind::Binary(AtomOp::Promise, a, b) => {
            format!("promise_clamped({0}, {0}, {1})", a.text(names), b.text(names))
        }
        Kind::Select(condition, a, b) => {
            format!("select({}, {}, {})", condition.condition_text(names), a.text(names), b.text(names))
        }
    }
}
