//! A function's arguments and results, and the calls that it makes.

use super::arrays::{Array, Elements, Held};
use super::builder::{Lowered, MALFORMED, Nesting, Unsupported, expr_of, unsupported};
use super::layouts::stated_steps;
use super::lowering::Lowering;
use super::module::Module;
use crate::affine::Expr;
use crate::diff::{Action, Argument, Operand, Origin, Passing, Program, Purpose, Scalar};
use crate::syntax::mlir_file::{Container, Kind, Layout, OpRef, Reading, ValueId};

pub(crate) fn lower(module: &Module, function: OpRef) -> Result<Program, Unsupported> {
    let mut lowering = Lowering::new(module);
    let site = module.body.read(function).name_span();
    lowering.builder.site = site;
    let lowered = lowering.block(|this| {
        let arguments = module.body.entry_arguments(function).into_iter().map(|value| this.argument(value));
        let arguments = arguments.collect::<Lowered<Vec<_>>>()?;
        let results = this.enter(function, arguments)?;
        results.iter().enumerate().try_for_each(|(position, result)| {
            this.result(
                &if results.len() == 1 { "result".to_owned() } else { format!("result#{position}") },
                result,
            )
        })
    });
    let (body, ()) = lowered.map_err(|why| lowering.placed(why, function))?;
    if let Some(site) = lowering.builder.bad_write {
        let why = unsupported("a constant global, or the buffer of a tensor, may be written");
        return Err(Unsupported { site: Some(site), ..why });
    }
    Ok(Program { body, ..lowering.builder.program })
}

impl<'a> Lowering<'_, 'a> {
    fn argument(&mut self, value: ValueId) -> Lowered<Held> {
        let name = self.module.body.name(value);
        let unfit = || unsupported(format!("the type of `{name}` has no rank, is scalable or holds vectors"));
        let written = self.module.body.argument_type(value).ok_or_else(unfit)?;
        let (position, element) = (self.builder.program.arguments.len(), Scalar::named(&written.element));
        let sizes = written.shape.as_ref().map_or(Vec::new(), |shape| shape.sizes.to_vec());
        let buffer =
            self.builder.buffer(&name, element, sizes.len(), Origin::Argument(position), Purpose::Written);
        let passing = match written.shape.as_ref().map(|shape| shape.container) {
            None => Passing::Number,
            Some(Container::Memref) => Passing::Memref,
            Some(_) => Passing::Value,
        };
        self.builder.program.arguments.push(Argument {
            buffer,
            sizes: sizes.clone(),
            steps: written.shape.as_ref().map_or(Vec::new(), stated_steps),
            passing,
            element_name: written.element,
        });
        let Some(shape) = written.shape else { return Ok(Held::Number(self.builder.load_cell(buffer))) };
        if shape.holds_vectors || (shape.container == Container::Vector && sizes.contains(&None)) {
            return Err(unfit());
        }
        self.require_own_addresses(&name, &shape)?;
        let size = |(dim, size): (usize, &Option<i64>)| {
            size.map(|size| Ok(Expr::Const(size))).unwrap_or_else(|| {
                let to = self.builder.register();
                self.builder.push(Action::Size { to, argument: position, dim });
                expr_of(Operand::Register(to))
            })
        };
        let sizes = sizes.iter().enumerate().map(size).collect::<Lowered<Vec<_>>>()?;
        if shape.layout == Layout::RowMajor {
            self.builder.row_major.insert(buffer, sizes.clone());
        }
        Ok(Held::Array(Array::new(shape.container, element, sizes, Elements::Buffer(buffer)).borrowed()))
    }

    fn result(&mut self, name: &str, result: &Held) -> Lowered<()> {
        let array = match result {
            Held::Array(array) => array.clone(),
            Held::Number(number) => {
                Array::new(Container::Tensor, number.1, Vec::new(), Elements::Splat(number.0))
            }
        };
        let copy = self.builder.copy(name, &array, Container::Tensor)?;
        self.builder.program.results.extend(copy.buffer());
        Ok(())
    }

    /// Writes a function's body in.
    fn enter(&mut self, function: OpRef, arguments: Vec<Held>) -> Lowered<Vec<Held>> {
        if let Some(span) = self.module.unread_in(function) {
            return Err(Unsupported {
                site: Some(span),
                ..unsupported("some of the function could not be read")
            });
        }
        if self.calls.contains(&function) {
            return Err(unsupported("a function calls itself"));
        }
        self.calls.push(function);
        let results = self.with_own_stack(function, arguments);
        self.calls.pop();
        results
    }

    /// Runs an op's region, at whose end the memory from `memref.alloca` in it is gone.
    pub(super) fn with_own_stack(&mut self, op: OpRef, arguments: Vec<Held>) -> Lowered<Vec<Held>> {
        let height = self.builder.on_stack.len();
        let results = self.region_values(op, 0, arguments)?;
        let gone = self.builder.on_stack.split_off(height);
        let is_gone = |held: &Held| matches!(held, Held::Array(array) if array.buffer().is_some_and(|it| gone.contains(&it)));
        if results.iter().any(is_gone) {
            return Err(unsupported("memory from `memref.alloca` outlives its scope"));
        }
        Ok(results)
    }

    pub(super) fn call(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (body, symbol) = (&self.module.body, self.module.body.symbol(op).ok_or(MALFORMED)?);
        let has_body = |callee: &OpRef| {
            body.kind(*callee) == Kind::Function
                && body
                    .op(*callee)
                    .regions
                    .first()
                    .is_some_and(|it| body.block(body.region(*it).blocks[0]).last.is_some())
        };
        let callee = self.module.definition(op, symbol).filter(has_body);
        let callee = callee
            .ok_or_else(|| unsupported(format!("`@{symbol}` is called, and its body is not in the text")))?;
        let lent = |held| if let Held::Array(array) = held { Held::Array(array.borrowed()) } else { held };
        let arguments = self.all_held(&reading.operands)?.into_iter().map(lent).collect();
        let (statements, results) = self.block(|this| this.enter(callee, arguments))?;
        self.builder.append(statements);
        Ok(results)
    }
}
