//! Ops on single numbers, and on each element of a vector or tensor: `arith`, `index`, `math`, and affine maps.

use itertools::Itertools;

use super::arrays::{Array, Elements, Held};
use super::builder::{Builder, Lowered, MALFORMED, Nesting, Typed};
use super::lowering::Lowering;
use crate::affine::{Expr, Op};
use crate::diff::{Operand, Origin, Purpose, Scalar};
use crate::semantics::mlir_file::row_major::{combined, linearize};
use crate::syntax::mlir_file::{
    Arithmetic, Combine, Container, Kind, OpRef, Orderings, Reading, Sign, Token,
};

/// A larger table of constants is an input whose numbers are not known.
const LARGEST_TABLE: usize = 4096;

/// The row-major indices of a position. `inner` holds every size but the outermost.
///
/// It divides by the innermost size first, as coalescing does, so that no divisor is a product.
pub(super) fn digits(position: &Expr, inner: &[Expr]) -> Lowered<Vec<Expr>> {
    let mut digits = vec![position.clone()];
    for size in inner.iter().rev() {
        let high = digits.remove(0);
        digits.splice(..0, [high.floordiv(size)?, high.modulo(size)?]);
    }
    Ok(digits)
}

const FAST_MATH: [&str; 7] = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];

/// MLIR prints more than 100 elements as `dense<"0x0100000002000000...">`, each with its lowest byte first.
fn from_blob(text: &str, element: Scalar) -> Option<Vec<i64>> {
    let (blob, width) = (text.strip_prefix("dense<\"0x")?.strip_suffix("\">")?, element.bits() as usize / 4);
    let is_fit =
        element != Scalar::Other && element.bits().is_multiple_of(8) && blob.len() <= LARGEST_TABLE * width;
    let number = |digits: &[u8]| {
        let digits: Vec<u8> = digits.rchunks(2).flatten().copied().collect();
        element.parse(&format!("0x{}", str::from_utf8(&digits).ok()?))
    };
    is_fit.then(|| blob.as_bytes().chunks(width).map(number).collect())?
}

fn integer_comparison(builder: &mut Builder, predicate: &str, a: Typed, b: Typed) -> Lowered<Typed> {
    let less = Arithmetic::Less(if predicate.starts_with('u') { Sign::Unsigned } else { Sign::Signed });
    let (test, operands, is_negated) = match predicate.trim_start_matches(['s', 'u']) {
        "eq" => (Arithmetic::Equal, [a, b], false),
        "ne" => (Arithmetic::Equal, [a, b], true),
        "lt" => (less, [a, b], false),
        "ge" => (less, [a, b], true),
        "gt" => (less, [b, a], false),
        "le" => (less, [b, a], true),
        _ => return Err(MALFORMED),
    };
    let holds = builder.compute(test, &operands, Scalar::BOOL);
    Ok(if is_negated { builder.not(holds) } else { holds })
}

/// One that is true with a NaN is the opposite of one that is not: `ult` is not `oge`.
fn float_comparison(builder: &mut Builder, predicate: &str, a: Typed, b: Typed) -> Lowered<Typed> {
    let is_negated = predicate.starts_with('u') || predicate == "true";
    let orders = match predicate {
        "false" | "uno" => [false; 3],
        "true" | "ord" => [true; 3],
        _ => match predicate.get(1..) {
            Some("eq") => [false, true, false],
            Some("ne") => [true, false, true],
            Some("lt") => [true, false, false],
            Some("le") => [true, true, false],
            Some("gt") => [false, false, true],
            Some("ge") => [false, true, true],
            _ => return Err(MALFORMED),
        },
    };
    let [less, equal, greater] = orders.map(|holds| holds != is_negated);
    let (orderings, operands) = match greater && !less {
        true => (Orderings { less: greater, equal, greater: less }, [b, a]),
        false => (Orderings { less, equal, greater }, [a, b]),
    };
    let holds = builder.compute(Arithmetic::FloatCompare(orderings), &operands, Scalar::BOOL);
    Ok(if is_negated { builder.not(holds) } else { holds })
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn number_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        let indices = match (reading.kind, reading.name()) {
            (_, "arith.constant" | "index.constant" | "index.bool.constant") => {
                return Ok(Some(vec![self.constant(op, reading)?]));
            }
            (_, "ub.poison") => return Ok(Some(vec![Self::splat(reading, Operand::Poison)?])),
            (_, "arith.cmpi" | "index.cmp" | "arith.cmpf") => {
                return Ok(Some(vec![self.comparison(op, reading)?]));
            }
            (Kind::Apply(combine), "affine.apply" | "affine.min" | "affine.max") => {
                let results = self.applied(&reading.applied().ok_or(MALFORMED)?)?;
                let is_fit = combine != Combine::Only || results.len() == 1;
                vec![
                    combined(if combine == Combine::Max { Op::Max } else { Op::Min }, results)
                        .filter(|_| is_fit)
                        .ok_or(MALFORMED)?,
                ]
            }
            (Kind::Linearize | Kind::Delinearize, _) => self.reindexed(op, reading)?,
            (_, name) => {
                return Arithmetic::of_op(name)
                    .map(|function| self.arithmetic(op, reading, function))
                    .transpose();
            }
        };
        let indices = self.builder.indices(&indices)?;
        Ok(Some(indices.into_iter().map(|index| Held::Number(Typed(index, Scalar::Index))).collect()))
    }

    fn reindexed(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Expr>> {
        let (values, basis) = reading.basis().ok_or(MALFORMED)?;
        let (values, basis) = (self.value_exprs(values)?, self.exprs(&basis)?);
        let rank =
            if reading.kind == Kind::Linearize { values.len() } else { self.module.body.results(op).len() };
        // The outermost size is only a promise, and may be left out.
        let outer =
            (basis.len() + 1).checked_sub(rank).filter(|outer| *outer <= 1 && rank > 0).ok_or(MALFORMED)?;
        match reading.kind {
            Kind::Linearize => Ok(vec![linearize(&values, &basis[outer..]).ok_or(MALFORMED)?]),
            _ => digits(values.first().ok_or(MALFORMED)?, &basis[outer..]),
        }
    }

    /// A result of the op's type, each of whose elements is the number.
    fn splat(reading: &Reading<'a>, number: Operand) -> Lowered<Held> {
        let written = Self::result_type(reading)?;
        if written.shape.is_none() {
            return Ok(Held::Number(Typed(number, Scalar::named(&written.element))));
        }
        let (container, element, sizes) = Self::result_shape(reading, &[])?;
        Ok(Held::Array(Array::new(container, element, sizes, Elements::Splat(number))))
    }

    fn constant(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Held> {
        let numbers = reading.literal_numbers().unwrap_or_default();
        let Some(written) = reading.data_type(0, 1) else {
            let element = match (reading.name(), &numbers[..]) {
                (_, ["true" | "false"]) => Scalar::BOOL,
                ("index.constant", [_]) => Scalar::Index,
                _ => return Err(MALFORMED),
            };
            return Ok(Held::Number(Typed(
                Operand::Constant(element.parse(numbers[0]).ok_or(MALFORMED)?),
                element,
            )));
        };
        if written.shape.is_some() {
            return self
                .table(&self.result_name(op), reading, &written.element, Self::result_shape(reading, &[])?)
                .map(Held::Array);
        }
        let element = Scalar::named(&written.element);
        Ok(Held::Number(match numbers.iter().exactly_one().ok().and_then(|number| element.parse(number)) {
            Some(number) => Typed(Operand::Constant(number), element),
            None => self.builder.compute_unknown(
                &reading.literal().ok_or(MALFORMED)?.printed(),
                &written.element,
                0,
                element,
                &[],
            ),
        }))
    }

    /// The literal of a constant or of a constant global, as an array that is never written.
    pub(super) fn table(
        &mut self,
        name: &str,
        literal: &Reading<'a>,
        element_name: &str,
        (container, element, sizes): (Container, Scalar, Vec<Expr>),
    ) -> Lowered<Array> {
        let shape = sizes.iter().filter_map(Expr::as_const).collect_vec();
        let count = shape.iter().try_fold(1_usize, |all, size| all.checked_mul(usize::try_from(*size).ok()?));
        let numbers = literal.literal_numbers().filter(|numbers| numbers.len() <= LARGEST_TABLE);
        let numbers: Option<Vec<i64>> =
            numbers.and_then(|numbers| numbers.iter().map(|it| element.parse(it)).collect());
        let numbers = numbers.or_else(|| from_blob(&self.module.literal_text(literal)?, element));
        match numbers.as_deref() {
            Some(&[only]) => {
                let splat = Array::new(container, element, sizes, Elements::Splat(Operand::Constant(only)));
                Ok(Array { checked_as: Some(name.into()), ..splat })
            }
            Some(numbers) if Some(numbers.len()) == count => {
                let table = self.builder.allocate(name, container, element, &sizes)?;
                for (position, number) in (0..).zip(numbers) {
                    let at = if sizes.is_empty() {
                        Vec::new()
                    } else {
                        digits(&Expr::Const(position), &sizes[1..])?
                    };
                    self.builder.store(Typed(Operand::Constant(*number), element), &table, &at)?;
                }
                Ok(table.borrowed())
            }
            _ => {
                let text = self.module.literal_text(literal).ok_or(MALFORMED)?;
                if !text.starts_with("dense<") {
                    return Err(super::builder::unsupported(
                        "the numbers of a constant are not in the op's own text",
                    ));
                }
                self.named_input(name, format!("{text} : {element_name}"), (container, element, sizes))
            }
        }
    }

    /// An input that both sides share if they give it the same `key`.
    pub(super) fn named_input(
        &mut self,
        name: &str,
        key: String,
        (container, element, sizes): (Container, Scalar, Vec<Expr>),
    ) -> Lowered<Array> {
        let shape: Vec<i64> = sizes.iter().map(Expr::as_const).collect::<Option<_>>().ok_or(MALFORMED)?;
        let origin = Origin::Named(key.as_str().into(), shape.clone());
        let buffer = *self
            .globals
            .entry(format!("{key} {shape:?}"))
            .or_insert_with(|| self.builder.buffer(name, element, sizes.len(), origin, Purpose::Written));
        self.builder.row_major.insert(buffer, sizes.clone());
        Ok(Array::new(container, element, sizes, Elements::Buffer(buffer)).borrowed())
    }

    /// Applies a function to numbers, or to each element of arrays. A number among arrays stands for all elements.
    fn elementwise(
        &mut self,
        op: OpRef,
        reading: &Reading<'a>,
        to: Option<Scalar>,
        function: impl Fn(&mut Builder, &[Typed], Scalar) -> Lowered<Typed>,
    ) -> Lowered<Held> {
        let operands = self.all_held(&reading.operands)?;
        let element = |held: &Held| match held {
            Held::Number(number) => number.1,
            Held::Array(array) => array.element,
        };
        let from = operands.last().map(element);
        // An `index` is taken never to overflow.
        let is_index = from == Some(Scalar::Index) && to.is_none_or(|to| to == Scalar::Index);
        let promises = &mut self.builder.program.promises;
        for flag in reading.flags().filter(|flag| !(is_index && *flag == "nsw")) {
            match flag {
                "fast" => promises.extend(FAST_MATH.map(|own| format!("`fastmath<{own}>`"))),
                _ if FAST_MATH.contains(&flag) => _ = promises.insert(format!("`fastmath<{flag}>`")),
                _ => _ = promises.insert(format!("`{flag}` on `{}`", reading.name())),
            }
        }
        let to = to.or(from).ok_or(MALFORMED)?;
        let apply = |builder: &mut Builder, at: &[Expr]| {
            let numbers = operands.iter().map(|held| match held {
                Held::Number(number) => Ok(*number),
                Held::Array(array) => builder.load(array, at),
            });
            let numbers = numbers.collect::<Lowered<Vec<_>>>()?;
            function(builder, &numbers, to)
        };
        let arrays = operands
            .iter()
            .filter_map(|held| if let Held::Array(array) = held { Some(array) } else { None })
            .collect_vec();
        let Some(first) = arrays.first() else { return apply(&mut self.builder, &[]).map(Held::Number) };
        if arrays.iter().any(|array| array.container == Container::Memref) {
            return Err(MALFORMED);
        }
        for (a, b) in arrays.iter().flat_map(|other| first.sizes.iter().zip(&other.sizes)) {
            self.builder.require_same(a, b)?;
        }
        let result = self.builder.allocate(&self.result_name(op), first.container, to, &first.sizes)?;
        self.builder.for_each(&first.sizes, |builder, at| {
            let value = apply(builder, at)?;
            builder.store(value, &result, at)
        })?;
        Ok(Held::Array(result))
    }

    fn comparison(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Held> {
        let is_float = reading.name() == "arith.cmpf";
        let predicate =
            if is_float { reading.float_predicate() } else { reading.predicate() }.ok_or(MALFORMED)?;
        self.elementwise(op, reading, Some(Scalar::BOOL), |builder, operands, _| match *operands {
            [a, b] if is_float => float_comparison(builder, predicate, a, b),
            [a, b] => integer_comparison(builder, predicate, a, b),
            _ => Err(MALFORMED),
        })
    }

    fn arithmetic(&mut self, op: OpRef, reading: &Reading<'a>, function: Arithmetic) -> Lowered<Vec<Held>> {
        if reading.clause().words().iter().any(|word| word.token == Token::Other) {
            return Err(MALFORMED);
        }
        let results = self.module.body.results(op).len();
        let result = |position: usize| {
            let written = function
                .converts()
                .then(|| reading.data_type(position, results).ok_or(MALFORMED))
                .transpose()?;
            // The custom forms of these write their operand's type only.
            let is_test =
                matches!(reading.name(), "math.isnan" | "math.isinf" | "math.isfinite" | "math.isnormal");
            let written = written.map(|written| if is_test { "i1".to_owned() } else { written.element });
            let is_custom_complex = reading.name().starts_with("complex.") && !reading.is_generic();
            let to = match (reading.name(), &written) {
                ("complex.re" | "complex.im" | "complex.abs" | "complex.angle", Some(name))
                    if is_custom_complex =>
                {
                    Some(Scalar::named(name.trim_start_matches("complex<").trim_end_matches('>')))
                }
                (_, name) => name.as_deref().map(Scalar::named),
            };
            let details =
                reading.attribute_text() + &written.filter(|_| to == Some(Scalar::Other)).unwrap_or_default();
            self.elementwise(op, reading, to, |builder, operands, to| {
                let is_exotic = function != Arithmetic::Select
                    && operands.iter().map(|it| it.1).chain([to]).contains(&Scalar::Other);
                Ok(match function == Arithmetic::Unknown || is_exotic || reading.has_rounding_mode() {
                    true => builder.compute_unknown(reading.name(), &details, position, to, operands),
                    false => builder.compute(function, operands, to),
                })
            })
        };
        (0..results).map(result).collect()
    }
}
