//! C++ declarations among the statements of a `.affine` file, read one at a time, as version 1 of the format has it.
//!
//! This is all that the playground has, since the grammar of C++ is written in C. Where it leaves something out, `paste` takes over.

use super::builtins::type_named;
use super::directives::{self, Entry};
use super::operand::{Argument, Operand};
use super::program::{Location, Meaning};
use super::reader::{Read, Reader};
use crate::affine::{Expr, Param};
use crate::schedule::{Buffer, Extent, Input, MAX_DIMENSIONS, Measure, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{
    AssignOp, BinaryOp, Declarator, Declarators, Form, Kind, Link, Name, Node, Nodes, Statement,
};

impl<'a> Reader<'a> {
    /// The warning for the statement that is being read.
    pub(super) fn skipped(&self) -> Stop {
        let unit = &self.items[self.item].unit;
        let first_line = unit
            .name_at(unit.span())
            .text
            .lines()
            .next()
            .unwrap_or_default()
            .split('\r')
            .next()
            .unwrap_or_default();
        let span = crate::text::Span::new(0, first_line.len()).shifted(unit.span().start as usize);
        let is_func = |word: Name<'_>| {
            matches!(self.meaning(word.text), Some(Meaning::Buffer(_) | Meaning::Declared { .. }))
        };
        let effect = if self.affected_words().into_iter().any(is_func) {
            ", so nothing is said about the funcs that it may change"
        } else {
            ""
        };
        Stop::new(Code::UnsupportedDirective, span, format!("this C++ is skipped{effect}"))
    }

    /// The names that the statement may read or change, if it is not understood.
    pub(super) fn affected_words(&self) -> Vec<Name<'a>> {
        let unit = &self.items[self.item].unit;
        // The macro that ends a generator names it, often as its output is named.
        if unit.words().next().is_some_and(|first| first.text.starts_with("HALIDE_REGISTER")) {
            return Vec::new();
        }
        unit.words().filter(|word| !is_only_hints(&unit.text()[word.span.end as usize..])).collect()
    }

    pub(super) fn skip(&mut self, declares: Nodes<'_>) -> Read {
        let unit = &self.items[self.item].unit;
        for name in declares.map(Node::as_name) {
            if self.meaning(name.text).is_none() {
                self.bind(name, Meaning::Broken);
            }
        }
        // It may define what is only declared, assign to a C++ variable, or update a func.
        for word in self.affected_words() {
            let is_assigned = unit.text()[word.span.end as usize..]
                .trim_start()
                .strip_prefix('=')
                .is_some_and(|rest| !rest.starts_with('='));
            match self.meaning(word.text) {
                Some(Meaning::Size(_)) if is_assigned => self.bind(word, Meaning::Broken),
                Some(Meaning::Values(_)) if !is_assigned => {}
                Some(_) => self.spoil(word),
                None => {}
            }
        }
        Err(self.skipped())
    }

    /// A struct's constructor may stand in a func, and nothing is known of what it gives.
    pub(super) fn note_struct(&mut self) {
        let mut words = self.items[self.item].unit.words();
        if let Some((first, name)) = words.next().zip(words.next())
            && first.text == "struct"
            && self.meaning(name.text).is_none()
        {
            self.bind(name, Meaning::Broken);
        }
    }

    pub(super) fn declaration(
        &mut self,
        ty: Name<'_>,
        types: Option<Name<'_>>,
        declarators: Declarators<'_>,
    ) -> Read {
        let mut outcome = Ok(());
        for declarator in declarators {
            let result = self.declarator(ty.text, types.map_or("", |types| types.text), declarator);
            if result.is_err() {
                self.bind(declarator.name, Meaning::Broken);
            }
            outcome = outcome.and(result);
        }
        outcome
    }

    fn declarator(&mut self, ty: &str, types: &str, own: Declarator<'_>) -> Read {
        let name = own.name;
        let arguments: Vec<Node<'_>> =
            own.arguments.into_iter().flatten().filter(|node| !matches!(node.kind(), Kind::Str)).collect();
        let initial = own.value.or(arguments.first().copied());
        let scalar = type_named(if types.is_empty() { ty } else { types });
        let meaning = match (ty, initial) {
            ("RVar", Some(value)) if self.value(value).is_ok_and(|own| own.as_rvar().is_some()) => {
                Meaning::Values(self.values(value)?)
            }
            ("Var" | "RVar", _) => {
                self.loop_kinds.insert(name.text.into(), ty == "RVar");
                self.program.loop_mentions.push(Location { item: self.item, span: name.span });
                return Ok(());
            }
            ("RDom", _) => match (own.arguments, own.value.map(Node::kind)) {
                (Some(arguments), _) | (_, Some(Kind::Call { arguments, .. })) => {
                    self.rdom(name, arguments).map_err(|stop| self.forgiven(stop))?
                }
                _ => Meaning::Broken,
            },
            ("Func" | "Expr" | "Tuple" | "auto", Some(value))
                if !is_func_constructor(value) && (ty != "Func" || own.value.is_some()) =>
            {
                if self.meaning(name.text).is_none() {
                    self.bind(name, Meaning::Declared { is_output: false });
                }
                return self
                    .named(name, AssignOp::Set, value)
                    .map_err(|stop| if ty == "Expr" { stop } else { self.forgiven(stop) });
            }
            ("Func" | "Expr" | "Output" | "GeneratorOutput", _) => {
                Meaning::Declared { is_output: ty.ends_with("Output") }
            }
            ("ImageParam" | "Buffer", _) => self.pasted_input(name, ty, types, &arguments)?,
            ("Input" | "GeneratorInput", _) if types.contains("Buffer") || types.contains("Func") => {
                self.pasted_input(name, ty, types, &arguments)?
            }
            ("Input" | "GeneratorInput" | "Param", _) => match scalar.ok_or_else(|| self.skipped())? {
                Type::Int(32..) => Meaning::Size(Expr::Param(Param::signed(name.text))),
                other => Meaning::Values(vec![Value::scalar(name.text, other)]),
            },
            (_, Some(value)) if matches!(scalar, Some(Type::Int(_) | Type::UInt(_))) => {
                Meaning::Size(self.size(value).map_err(|stop| self.forgiven(stop))?)
            }
            (_, Some(value)) if let Some(scalar) = scalar => {
                self.variables = Some(Vec::new());
                let value =
                    self.value(value).and_then(|known| super::expression::cast(known, scalar, value.span()));
                Meaning::Values(vec![value.unwrap_or_else(|_| Value::scalar(name.text, scalar))])
            }
            _ => return Err(self.skipped()),
        };
        self.bind(name, meaning);
        Ok(())
    }

    /// The C++ type that a name in the expression was declared with, for each such name.
    pub(super) fn declared_types<'n>(&'n self, node: Node<'n>) -> impl Iterator<Item = &'n str> {
        let symbols = node.descendants().filter_map(|part| self.program.symbol(part.name()?.text));
        symbols.filter_map(|symbol| match self.items[symbol.location.item].unit.statement() {
            Statement::Declare { ty, .. } => Some(ty.text),
            _ => None,
        })
    }

    /// `-size / 2` over C++ integers rounds towards zero, where Halide and this language round down.
    pub(super) fn cpp_quotient(
        &self,
        node: Node<'_>,
        op: BinaryOp,
        a: &Argument,
        b: &Argument,
    ) -> Option<Value> {
        let (BinaryOp::Div | BinaryOp::Rem, &Operand::Literal(a), &Operand::Literal(b)) =
            (op, &a.operand, &b.operand)
        else {
            return None;
        };
        let is_cpp =
            self.items[self.item].unit.form() == Form::Declare || self.declared_types(node).next().is_some();
        if op == BinaryOp::Div { a.checked_div(b) } else { a.checked_rem(b) }
            .filter(|_| is_cpp)
            .map(Value::int)
    }

    /// C++ may use names and calls that mean nothing here. That is no error of the user's.
    fn forgiven(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Mistake(mistake) if matches!(mistake.code, Code::UndefinedName | Code::Type) => {
                self.skipped()
            }
            other => other,
        }
    }

    /// `Input<Buffer<uint8_t, 2>> a{"a"}`, `Input<Buffer<float>> a{"a", 2}`, `ImageParam a(UInt(8), 2)`, `Buffer<float> a(8, 8)`.
    fn pasted_input(
        &mut self,
        name: Name<'_>,
        ty: &str,
        types: &str,
        arguments: &[Node<'_>],
    ) -> Read<Meaning> {
        let words =
            || types.split(['<', '>', ',']).map(str::trim).chain(arguments.iter().map(|node| node.text()));
        let element = words().find_map(type_named).unwrap_or(Type::INDEX);
        let mut dimensions =
            words().find_map(|word| word.parse().ok()).filter(|count| *count <= MAX_DIMENSIONS);
        let mut shape = None;
        if ty == "Buffer" {
            let sizes = arguments
                .iter()
                .map(|node| self.size(*node).ok().map(|extent| Extent { min: Expr::Const(0), extent }));
            shape =
                sizes.collect::<Option<Vec<_>>>().filter(|shape| (1..=MAX_DIMENSIONS).contains(&shape.len()));
            dimensions = shape.as_ref().map(Vec::len);
        }
        Ok(Meaning::Buffer(Buffer::Input(self.pipeline.add_input(Input {
            name: name.text.into(),
            dimensions,
            shape,
            element,
        }))))
    }

    /// Notes what `buffer.dim(0).set_bounds(0, 64)` and its like say.
    pub(super) fn constrain(&mut self, buffer: Buffer, links: &[Link<'_>]) -> Read {
        let mut dimension = None;
        for link in links {
            let mut sizes = || {
                link.arguments
                    .map(|node| self.size(node).ok())
                    .collect::<Option<Vec<Expr>>>()
                    .unwrap_or_default()
            };
            let (min, extent) = match link.name.text {
                "dim" => {
                    dimension = sizes().first().and_then(|own| usize::try_from(own.as_const()?).ok());
                    continue;
                }
                "set_bounds" if let [min, extent] = &sizes()[..] => (Some(min.clone()), Some(extent.clone())),
                "set_min" => (sizes().pop(), None),
                "set_extent" => (None, sizes().pop()),
                "set_stride" | "set_estimate" => {
                    match (dimension, &sizes()[..]) {
                        (Some(dimension), [stride]) => {
                            self.pipeline.constrain(buffer, dimension, Measure::Stride, stride.clone())
                        }
                        (Some(dimension), [min, extent]) => self.pipeline.estimate(
                            buffer,
                            dimension,
                            Extent { min: min.clone(), extent: extent.clone() },
                        ),
                        _ => {}
                    }
                    continue;
                }
                _ => continue,
            };
            let Some(dimension) = dimension else { continue };
            for (measure, value) in [(Measure::Min, &min), (Measure::Extent, &extent)] {
                value
                    .iter()
                    .for_each(|value| self.pipeline.constrain(buffer, dimension, measure, value.clone()));
            }
            let free = self.pipeline.extent(buffer, dimension);
            let known = self.constraints.entry((buffer, dimension)).or_insert(free);
            // `set_extent(src.width() / 8 * 8)` says only that the extent is a multiple of 8, and gives no shape.
            let is_plain = |size: &Expr| {
                crate::affine::params_in([size]).iter().all(|param| self.pipeline.measure_of(param).is_none())
            };
            known.min = min.filter(is_plain).unwrap_or(known.min.clone());
            known.extent = extent.filter(is_plain).unwrap_or(known.extent.clone());
        }
        Ok(())
    }

    pub(super) fn apply_constraints(&mut self) {
        for (buffer, _) in self.constraints.keys() {
            let dimensions =
                self.pipeline.dimensions(*buffer).filter(|_| self.pipeline.shape(*buffer).is_none());
            let given = |dimension| {
                self.constraints
                    .get(&(*buffer, dimension))
                    .filter(|given| !matches!(&given.extent, Expr::Param(own) if self.pipeline.measure_of(own).is_some()))
            };
            let Some(shape) =
                dimensions.and_then(|count| (0..count).map(|dimension| given(dimension).cloned()).collect())
            else {
                continue;
            };
            match *buffer {
                Buffer::Input(input) => self.pipeline.inputs[input].shape = Some(shape),
                Buffer::Func(func) => self.pipeline.want(func, Some(shape)),
            }
        }
    }
}

/// `Func("f")`
fn is_func_constructor(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Call { name, .. } if name.text == "Func")
}

/// Whether the text goes on as `.dim(0).set_estimate(0, 64);` does, with calls that change no answer.
fn is_only_hints(text: &str) -> bool {
    /// Longer chains are not looked into, so that a statement is read in linear time.
    const REACH: usize = 400;
    let mut rest = text[..text.floor_char_boundary(REACH)].trim_start();
    while let Some((name, arguments)) = rest.strip_prefix('.').and_then(|call| call.split_once('(')) {
        let mut depth = 1;
        let end = arguments.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        });
        let is_hint = name.trim() == "dim" || directives::find(name.trim()).is_some_and(Entry::is_hint);
        let Some(end) = end.filter(|_| is_hint) else { return false };
        rest = arguments[end + 1..].trim_start();
        if rest.starts_with(';') {
            return true;
        }
    }
    false
}
