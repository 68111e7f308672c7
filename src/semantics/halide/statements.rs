//! Reads each statement in turn, and those that declare inputs, reduction domains and outputs.

use itertools::Itertools;

use super::program::{Item, Meaning};
use super::reader::{Read, Reader, flattened};
use crate::affine::{self, Expr, counted};
use crate::schedule::{Buffer, Extent, Input, MAX_DIMENSIONS, Type};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{Stop, at};
use crate::syntax::affine_file::{Form, Kind, Name, Node, Nodes, Statement};

impl Reader<'_> {
    pub(super) fn read_definitions(&mut self, is_read: fn(&Item) -> bool) {
        let (items, mut schedules) = (self.items, 0);
        for (item, Item { unit, .. }) in items.iter().enumerate().filter(|(_, own)| is_read(own)) {
            (self.item, self.variables) = (item, None);
            self.resolves_sizes = matches!(unit.form(), Form::Input | Form::Output);
            let result = match unit.statement() {
                Statement::Param(params) | Statement::Import { names: params, .. } => {
                    params.for_each(|own| {
                        self.declare(
                            own.name,
                            (self.param)(own.name.text).map_or(Meaning::Broken, Meaning::Size),
                        )
                    });
                    Ok(())
                }
                Statement::Input { name, shape, element } => {
                    self.define(name, |reader| reader.input(name, shape, element))
                }
                Statement::Rdom { name, bounds } => self.define(name, |reader| reader.rdom(name, bounds)),
                Statement::Output { name, shape } => self.output(name, shape),
                Statement::Define { target, op, value } => self.assignment(target, op, value),
                Statement::Chain(chain) => self.definition_chain(chain),
                Statement::OpenSchedule(name) => {
                    schedules += usize::from(name.text != "default");
                    if name.text != "default" {
                        self.declare(name, Meaning::Schedule(schedules));
                    }
                    Ok(())
                }
                Statement::Declare { ty, types, declarators } => self.declaration(ty, types, declarators),
                Statement::Foreign { declares } => self.skip(declares),
                Statement::OpenScope => {
                    self.note_struct();
                    Ok(())
                }
                Statement::Broken { form: Form::Chain | Form::Assume, .. } => Ok(()),
                Statement::Broken { names, .. } => {
                    names.for_each(|name| self.spoil(name.as_name()));
                    Err(Stop::Uses(String::new()))
                }
                _ => Ok(()),
            };
            if let Err(stop) = result {
                self.stopped(stop);
                self.doubt_mentions();
            }
        }
        self.resolves_sizes = false;
        self.apply_constraints();
    }

    /// A statement that was not understood may read any buffer that it names, so their regions become unknown.
    fn doubt_mentions(&mut self) {
        for word in self.affected_words() {
            if let Some(&Meaning::Buffer(buffer)) = self.meaning(word.text) {
                self.pipeline.doubt(buffer);
            }
        }
    }

    fn define(&mut self, name: Name<'_>, read: impl FnOnce(&mut Self) -> Read<Meaning>) -> Read {
        let meaning = read(self);
        self.declare(name, meaning.as_ref().map_or(Meaning::Broken, Meaning::clone));
        meaning.map(drop)
    }

    fn input(
        &mut self,
        name: Name<'_>,
        shape: Option<Nodes<'_>>,
        element: Option<Name<'_>>,
    ) -> Read<Meaning> {
        let shape = shape.map(|shape| self.shape(shape)).transpose()?;
        let element = element.map_or(Ok(Type::INDEX), super::arguments::element_type)?;
        let input =
            Input { name: name.text.into(), dimensions: shape.as_ref().map(Vec::len), shape, element };
        Ok(Meaning::Buffer(Buffer::Input(self.pipeline.add_input(input))))
    }

    pub(super) fn shape(&mut self, shape: Nodes<'_>) -> Read<Vec<Extent>> {
        if let Some(extra) = shape.get(MAX_DIMENSIONS) {
            return Err(at(extra.span())(affine::Error::Limit { what: "dimensions", most: MAX_DIMENSIONS }));
        }
        let extent = |node: Node<'_>| {
            let (min, end) = match node.kind() {
                Kind::Range(Some(min), Some(end)) => (self.size(min)?, self.size(end)?),
                Kind::Range(..) => {
                    return Err(Stop::new(Code::Type, node.span(), "a buffer's range needs both its ends"));
                }
                _ => (Expr::Const(0), self.size(node)?),
            };
            match end.minus(&min).map_err(at(node.span()))? {
                Expr::Const(extent @ ..=0) => Err(Stop::new(
                    Code::Precondition,
                    node.span(),
                    format!("this extent is {extent}, but has to be at least 1"),
                )),
                extent => Ok(Extent { min, extent }),
            }
        };
        shape.map(extent).collect()
    }

    pub(super) fn rdom(&mut self, name: Name<'_>, bounds: Nodes<'_>) -> Read<Meaning> {
        let whole = bounds.get(0).filter(|_| bounds.len() == 1).and_then(|only| self.buffer(only));
        let bounds: Vec<Node<'_>> =
            bounds.flat_map(flattened).filter(|own| !matches!(own.kind(), Kind::Str)).collect();
        let extents: Vec<Extent> = match whole
            .and_then(|buffer| Some((buffer, self.pipeline.dimensions(buffer)?)))
        {
            Some((buffer, dimensions)) => {
                (0..dimensions).map(|dimension| self.pipeline.unsized_extent(buffer, dimension)).collect()
            }
            None if bounds.is_empty() || bounds.len() % 2 == 1 || bounds.len() > 2 * MAX_DIMENSIONS => {
                let message = format!(
                    "a reduction domain takes a minimum and an extent for each of 1 to {MAX_DIMENSIONS} dimensions, as in `rdom {}(0, 3)`",
                    name.text
                );
                return Err(Stop::new(Code::Arity, name.span, message));
            }
            None => bounds
                .into_iter()
                .tuples()
                .map(|(min, extent)| Ok(Extent { min: self.size(min)?, extent: self.size(extent)? }))
                .collect::<Read<_>>()?,
        };
        if let Some(extent) =
            extents.iter().filter_map(|own| own.extent.as_const()).find(|extent| *extent < 0)
        {
            let message = format!(
                "an extent of `{}` is {extent}; the numbers are pairs of a minimum and an extent",
                name.text
            );
            return Err(Stop::new(Code::Precondition, name.span, message));
        }
        Ok(Meaning::Rdom(self.pipeline.add_rdom(name.text, extents)))
    }

    fn output(&mut self, name: Name<'_>, shape: Option<Nodes<'_>>) -> Read {
        let func = self.func(name)?;
        let shape = shape.map(|shape| self.shape(shape)).transpose()?;
        let own = &self.pipeline.funcs[func];
        if own.shape.is_some() {
            return Err(Stop::new(
                Code::DuplicateName,
                name.span,
                format!("`{}` already has a shape: remove one of them", name.text),
            ));
        }
        if let Some(shape) = shape.as_ref().filter(|shape| shape.len() != own.arguments.len()) {
            let (has, given) = (counted(own.arguments.len(), "dimension"), counted(shape.len(), "size"));
            return Err(Stop::new(
                Code::Arity,
                name.span,
                format!("`{}` has {has}, but this gives {given}", name.text),
            ));
        }
        self.pipeline.want(func, shape);
        Ok(())
    }
}
