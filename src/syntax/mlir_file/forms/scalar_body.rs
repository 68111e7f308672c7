//! What a `linalg` op computes at one point of its loops, in the ops that MLIR puts into its region.
//!
//! A `linalg.matmul` from `f16` into `f32` gives `arith.addf(#2, arith.mulf(arith.extf(#0), arith.extf(#1)))`, where
//! `#n` is the element of operand `n`.

use std::cmp::Ordering;

use itertools::Itertools;

use crate::syntax::mlir_file::body::Body;
use crate::syntax::mlir_file::ids::OpRef;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::{Formula, named_op};
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::types::Shaped;
use crate::syntax::mlir_file::words::Run;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ScalarBody<'a> {
    /// The op's region spells it out, with an argument for each operand. Before MLIR 22, `linalg.map` has none for its output.
    Region,
    /// The new element of the one output.
    Implied(ScalarTerm<'a>),
    /// The same, but the op has attributes that the term leaves out, as in `{ arith.addf {fastmath = ...} }`.
    Outlined(ScalarTerm<'a>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ScalarTerm<'a> {
    /// The element of an operand. The `ins` count first, then the `outs`.
    Operand(usize),
    /// The constant 1, in the output's type.
    One,
    /// Its result has the output's element type.
    Op { name: &'a str, operands: Vec<ScalarTerm<'a>> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Integer(u32),
    Float(u32),
    Index,
}

impl Number {
    fn named(name: &str) -> Option<Number> {
        let bits = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        match name {
            "index" => Some(Number::Index),
            _ if name.starts_with('i') => bits(&name[1..]).map(Number::Integer),
            _ => bits(name.strip_prefix('f').or(name.strip_prefix("bf"))?).map(Number::Float),
        }
    }
}

impl<'a> Body<'a> {
    /// `None` for an op that is not known, and for arithmetic on anything but integers and floats.
    pub(crate) fn scalar_body(&self, op: OpRef) -> Option<ScalarBody<'a>> {
        let (reading, region) = (self.read(op), self.op(op).regions.first());
        let formula = named_op(reading.name()).map(|(_, formula)| formula);
        if formula.is_none() || !self.entry_arguments(op).is_empty() {
            return region.map(|_| ScalarBody::Region);
        }
        if formula != Some(Formula::Written) {
            return reading.implied_term(formula?).map(ScalarBody::Implied);
        }
        // With attributes, as in `{ arith.addf {fastmath = ...} }`, the short form reads as a region.
        let (name, is_plain) = match region {
            Some(&region) => {
                let inner = self.read(self.block(self.region(region).blocks[0]).last?);
                (inner.name(), inner.attribute_text().is_empty())
            }
            None => (reading.rest().groups(Token::OpenBrace).next()?.first()?.text, true),
        };
        let output = reading.operands.len().checked_sub(1)?;
        let old = (reading.name() == "linalg.reduce").then_some(output);
        let operands = old.into_iter().chain(0..output).map(ScalarTerm::Operand).collect();
        let term = ScalarTerm::Op { name, operands };
        Some(if is_plain { ScalarBody::Implied(term) } else { ScalarBody::Outlined(term) })
    }
}

impl<'a> Reading<'a> {
    fn implied_term(&self, formula: Formula) -> Option<ScalarTerm<'a>> {
        let element =
            |run: Run<'_, 'a>| Shaped::new(run).map(|shape| shape.element).or(Some(run.first()?.text));
        let types = self.structured_types().into_iter().map(element).collect::<Option<Vec<_>>>()?;
        let (output, inputs) = types.split_last()?;
        let old = ScalarTerm::Operand(inputs.len());
        let is_unsigned = self.enum_attribute("cast") == Some("cast_unsigned")
            || matches!(formula, Formula::Pool(function) if function.ends_with("_unsigned"));
        let input = |at: usize| converted(ScalarTerm::Operand(at), inputs.get(at)?, output, is_unsigned);
        let call = |function, operands: &[ScalarTerm<'a>]| applied(function, operands.to_vec(), output);
        match formula {
            Formula::Product => call("add", &[old, call("mul", &[input(0)?, input(1)?])?]),
            Formula::QuantizedProduct => {
                let centred = |at| call("sub", &[input(at)?, input(at + 2)?]);
                call("add", &[old, call("mul", &[centred(0)?, centred(1)?])?])
            }
            Formula::Pool(function) => call(function, &[old, input(0)?]),
            Formula::Copy => input(0),
            Formula::Function => {
                let function = self.enum_attribute("kind").or(self.name().strip_prefix("linalg."))?;
                let is_uniform = inputs.iter().skip((function == "select").into()).all(|own| own == output);
                call(function, &(0..inputs.len()).map(ScalarTerm::Operand).collect_vec())
                    .filter(|_| is_uniform)
            }
            Formula::Written => None,
        }
    }

    /// The `add` of `kind = #linalg.elementwise_kind<add>`.
    fn enum_attribute(&self, key: &str) -> Option<&'a str> {
        Some(self.attribute(key)?.groups(Token::OpenAngle).next()?.first()?.text)
    }
}

fn converted<'a>(term: ScalarTerm<'a>, from: &str, to: &str, is_unsigned: bool) -> Option<ScalarTerm<'a>> {
    if from == to {
        return Some(term);
    }
    let by_sign = |signed, unsigned| if is_unsigned { unsigned } else { signed };
    let name = match (Number::named(from)?, Number::named(to)?) {
        (Number::Integer(from), Number::Integer(to)) if from < to => by_sign("arith.extsi", "arith.extui"),
        (Number::Integer(_), Number::Integer(_)) => "arith.trunci",
        (Number::Integer(_), Number::Float(_)) => by_sign("arith.sitofp", "arith.uitofp"),
        (Number::Float(_), Number::Integer(_)) => by_sign("arith.fptosi", "arith.fptoui"),
        (Number::Float(from), Number::Float(to)) => match from.cmp(&to) {
            Ordering::Less => "arith.extf",
            Ordering::Greater => "arith.truncf",
            Ordering::Equal => return None,
        },
        (Number::Index, Number::Integer(_)) => "arith.index_cast",
        _ => return None,
    };
    Some(ScalarTerm::Op { name, operands: vec![term] })
}

/// One of linalg's functions, with its number of operands and its op on floats and on integers.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, usize, &str, Option<&str>)] = &[
    ("add", 2, "arith.addf", Some("arith.addi")),
    ("sub", 2, "arith.subf", Some("arith.subi")),
    ("mul", 2, "arith.mulf", Some("arith.muli")),
    ("div", 2, "arith.divf", Some("arith.divsi")),
    ("max", 2, "arith.maximumf", Some("arith.maxsi")),
    ("min", 2, "arith.minimumf", Some("arith.minsi")),
    ("div_unsigned", 2, "arith.divf", Some("arith.divui")),
    ("max_unsigned", 2, "arith.maximumf", Some("arith.maxui")),
    ("min_unsigned", 2, "arith.minimumf", Some("arith.minui")),
    ("select", 3, "arith.select", Some("arith.select")),
    ("powf", 2, "math.powf", None), ("negf", 1, "arith.negf", None), ("abs", 1, "math.absf", None),
    ("ceil", 1, "math.ceil", None), ("floor", 1, "math.floor", None), ("round", 1, "math.round", None),
    ("exp", 1, "math.exp", None), ("log", 1, "math.log", None), ("erf", 1, "math.erf", None),
    ("sqrt", 1, "math.sqrt", None), ("rsqrt", 1, "math.rsqrt", None), ("tanh", 1, "math.tanh", None),
];

fn applied<'a>(function: &str, operands: Vec<ScalarTerm<'a>>, type_name: &str) -> Option<ScalarTerm<'a>> {
    let number = Number::named(type_name)?;
    let name = match (function.trim_end_matches("_signed"), number) {
        ("square", _) => return applied("mul", [operands.clone(), operands].concat(), type_name),
        ("reciprocal", _) => return applied("div", [vec![ScalarTerm::One], operands].concat(), type_name),
        ("add", Number::Integer(1)) => "arith.ori",
        ("mul", Number::Integer(1)) => "arith.andi",
        (function, _) => {
            let &(.., on_floats, on_integers) =
                FUNCTIONS.iter().find(|row| (row.0, row.1) == (function, operands.len()))?;
            if matches!(number, Number::Float(_)) { on_floats } else { on_integers? }
        }
    };
    Some(ScalarTerm::Op { name, operands })
}
