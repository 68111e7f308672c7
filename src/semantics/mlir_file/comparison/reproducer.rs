//! A program for `mlir-runner` that calls both versions of a function on a witness, and prints the element.

use std::fmt::Write;

use itertools::Itertools;

use crate::diff::{AFTER, BEFORE, Difference, FaultKind, Fill, Origin, Program, Scalar, Symptom};
use crate::semantics::mlir_file::meaning::{FunctionRef, named_ops};
use crate::syntax::mlir_file::{Container, DataType, Kind, Line, Role, StatementKind};

const SIDES: [&str; 2] = ["before", "after"];

/// Takes every dialect that `diff` reads down to LLVM. `{checks}` makes an access out of bounds stop the program.
const LOWERING: &str = "--lower-vector-mask --convert-elementwise-to-linalg --one-shot-bufferize=bufferize-function-boundaries \
--convert-bufferization-to-memref --convert-linalg-to-loops --lower-vector-multi-reduction --convert-vector-to-scf --lower-affine \
{checks}--expand-strided-metadata --lower-affine --arith-expand --convert-scf-to-cf --convert-vector-to-llvm --convert-math-to-libm \
--convert-to-llvm --reconcile-unrealized-casts";

/// A statement with its symbols and aliases renamed, so that both versions fit into one file.
fn renamed(line: Line, side: &str, text: &mut String) {
    let (whole, mut copied) = (line.text(), 0);
    for name in
        line.names().filter(|name| matches!(name.role, Role::Symbol | Role::AliasName | Role::AliasUse))
    {
        let at = name.start - line.start() + name.text.len()
            - name.text.trim_start_matches(['@', '#', '!', '"']).len();
        text.extend([&whole[copied..at], side, "_"]);
        copied = at;
    }
    *text += &whole[copied..];
}

/// The aliases of a version, and the function with all that it names.
fn definitions(version: FunctionRef, side: &str) -> [String; 2] {
    let (module, mut aliases, mut ops) = (version.module, String::new(), String::new());
    let pages = &module.ir.file.pages;
    for line in pages.lines(module.statements.clone()).filter(|line| line.kind() == StatementKind::Alias) {
        renamed(line, side, &mut aliases);
        aliases.push('\n');
    }
    for op in named_ops(module, version.op) {
        module.lines_of(op).for_each(|line| renamed(line, side, &mut ops));
        ops.push('\n');
    }
    [aliases, ops]
}

/// Writes the body of `main`.
struct Main {
    text: String,
    values: usize,
}

impl Main {
    fn line(&mut self, text: &str) {
        self.text.extend(["  ", text, "\n"]);
    }

    fn op(&mut self, text: &str) -> String {
        self.values += 1;
        self.line(&format!("%v{} = {text}", self.values));
        format!("%v{}", self.values)
    }

    fn index(&mut self, number: i64) -> String {
        self.op(&format!("arith.constant {number} : index"))
    }

    /// The element of a fill at a row-major position.
    fn filled(&mut self, fill: Fill, position: &str, element: &str) -> String {
        let (low, prime, stride) = (fill.low, Fill::PRIME, Fill::STRIDE);
        let mixed = self.op(&format!(
            "affine.apply affine_map<(k) -> ((k mod {prime} * {stride} + {}) mod {prime})>({position})",
            fill.salt
        ));
        let square = self.op(&format!("arith.muli {mixed}, {mixed} : index"));
        let number = self.op(&format!(
            "affine.apply affine_map<(x) -> (x mod {prime} mod {} + {low})>({square})",
            fill.period
        ));
        match Scalar::named(element) {
            Scalar::Index => number,
            Scalar::Integer(_) => self.op(&format!("arith.index_cast {number} : index to {element}")),
            _ => {
                let integer = self.op(&format!("arith.index_cast {number} : index to i64"));
                let whole = self.op(&format!("arith.sitofp {integer} : i64 to {element}"));
                let denominator = self.op(&format!("arith.constant {}.0 : {element}", fill.denominator));
                self.op(&format!("arith.divf {whole}, {denominator} : {element}"))
            }
        }
    }

    fn argument(&mut self, written: &DataType, shape: &[i64], fill: Fill) -> String {
        let (zero, element) = (self.index(0), &written.element);
        let Some(container) = written.shape.as_ref().map(|shape| shape.container) else {
            return self.filled(fill, &zero, element);
        };
        let sized = |container| {
            format!(
                "{container}<{}{element}>",
                shape.iter().format_with("", |size, f| f(&format_args!("{size}x")))
            )
        };
        let is_exact = container == Container::Memref && !written.text.contains('?');
        let own = if is_exact { written.text.clone() } else { sized("memref") };
        let (buffer, one) = (self.op(&format!("memref.alloc() : {own}")), self.index(1));
        let (mut position, mut at) = (zero.clone(), Vec::new());
        for size in shape {
            let (end, index) = (self.index(*size), format!("%i{}", self.values));
            self.line(&format!("scf.for {index} = {zero} to {end} step {one} {{"));
            position = self
                .op(&format!("affine.apply affine_map<(row, i) -> (row * {size} + i)>({position}, {index})"));
            at.push(index);
        }
        let value = self.filled(fill, &position, element);
        self.line(&format!("memref.store {value}, {buffer}[{}] : {own}", at.join(", ")));
        shape.iter().for_each(|_| self.line("}"));
        match container {
            Container::Memref if is_exact => buffer,
            Container::Memref => self.op(&format!("memref.cast {buffer} : {own} to {}", written.text)),
            Container::Tensor => {
                let tensor = self.op(&format!(
                    "bufferization.to_tensor {buffer} restrict writable : {own} to {}",
                    sized("tensor")
                ));
                self.op(&format!("tensor.cast {tensor} : {} to {}", sized("tensor"), written.text))
            }
            Container::Vector => {
                let origin = shape.iter().map(|_| &zero).join(", ");
                let padding = self.filled(fill, &zero, element);
                self.op(&format!(
                    "vector.transfer_read {buffer}[{origin}], {padding} : {own}, {}",
                    written.text
                ))
            }
        }
    }

    /// Prints an element of a value, or its sizes if `at` is `None`.
    fn print(&mut self, value: &str, written: &DataType, at: Option<&[i64]>) {
        let (text, element) = (&written.text, &written.element);
        let dialect = if text.starts_with("tensor") { "tensor" } else { "memref" };
        let Some(at) = at else {
            for dim in 0..written.shape.as_ref().map_or(0, |shape| shape.rank()) {
                let dim = self.index(dim as i64);
                let size = self.op(&format!("{dialect}.dim {value}, {dim} : {text}"));
                self.line(&format!("vector.print {size} : index"));
            }
            return;
        };
        let indices = at.iter().map(|index| self.index(*index)).join(", ");
        let number = match written.shape.as_ref().map(|shape| shape.container) {
            None => value.to_owned(),
            Some(Container::Memref) => self.op(&format!("memref.load {value}[{indices}] : {text}")),
            Some(Container::Tensor) => self.op(&format!("tensor.extract {value}[{indices}] : {text}")),
            Some(Container::Vector) => {
                self.op(&format!("vector.extract {value}[{}] : {element} from {text}", at.iter().join(", ")))
            }
        };
        self.line(&format!("vector.print {number} : {element}"));
        // Floats print with six digits only.
        if let scalar @ Scalar::Float(_) = Scalar::named(element) {
            let bits = self.op(&format!("arith.bitcast {number} : {element} to i{}", scalar.bits()));
            self.line(&format!("vector.print {bits} : i{}", scalar.bits()));
        }
    }

    fn call(
        &mut self,
        side: usize,
        version: FunctionRef,
        program: &Program,
        difference: &Difference,
    ) -> Option<()> {
        let body = &version.module.body;
        let types = body
            .entry_arguments(version.op)
            .into_iter()
            .map(|it| body.argument_type(it))
            .collect::<Option<Vec<_>>>()?;
        let is_return =
            |op: &_| body.kind(*op) == Kind::Yield && body.ancestors(*op).nth(1) == Some(version.op);
        let results = body.read(body.ops().find(is_return)?).operand_data_types()?;
        let inputs = itertools::izip!(&types, &difference.inputs.shapes, &difference.inputs.fills);
        let arguments =
            inputs.map(|(written, shape, fill)| self.argument(written, shape, *fill)).collect_vec();
        let listed = |types: &[DataType]| types.iter().map(|written| &written.text).join(", ");
        let (name, symbol) = (SIDES[side], body.symbol(version.op)?);
        let named = if results.is_empty() { String::new() } else { format!("%{name}:{} = ", results.len()) };
        self.line(&format!("vector.print str \"{name}:\\0A\""));
        self.line(&format!(
            "{named}func.call @\"{name}_{symbol}\"({}) : ({}) -> ({})",
            arguments.join(", "),
            listed(&types),
            listed(&results)
        ));
        let (buffer, at) = match &difference.symptom {
            Symptom::Element(wrong) => (wrong.buffers[side], Some(&wrong.at[..])),
            Symptom::Shape { buffers, .. } => (buffers[side], None),
            Symptom::Fault(_) => return Some(()),
        };
        match program.buffers[buffer].origin {
            Origin::Argument(position) => self.print(&arguments[position], &types[position], at),
            _ => {
                let position = program.results.iter().position(|result| *result == buffer)?;
                self.print(&format!("%{name}#{position}"), results.get(position)?, at);
            }
        }
        Some(())
    }
}

/// `None` where the arguments cannot be made, or the element is one of a global.
pub(super) fn reproducer(
    versions: [FunctionRef; 2],
    programs: [&Program; 2],
    difference: &Difference,
    message: &str,
) -> Option<String> {
    let mut main = Main { text: String::new(), values: 0 };
    if programs[BEFORE]
        .arguments
        .iter()
        .any(|own| programs[BEFORE].buffers[own.buffer].element == Scalar::Other)
    {
        return None;
    }
    [BEFORE, AFTER]
        .into_iter()
        .try_for_each(|side| main.call(side, versions[side], programs[side], difference))?;
    let (checks, shows) = match &difference.symptom {
        Symptom::Fault(fault) if matches!(fault.kind, FaultKind::OutOfBounds { .. }) => (
            "--generate-runtime-verification ",
            "The second call stops at the access, unless a vector op makes it or its value is never used.",
        ),
        Symptom::Fault(_) => ("", "It makes the call that is undefined. A run need not show that."),
        Symptom::Shape { .. } => ("", "It prints the sizes that each version returns."),
        Symptom::Element(_) => {
            ("", "It prints the element as each version leaves it, and then a float's bits.")
        }
    };
    let mut text = format!("// {}\n// {shows}\n//\n", message.replace(['\n', '\r'], " "));
    writeln!(text, "// RUN: mlir-opt %s {} \\", LOWERING.replace("{checks}", checks)).ok()?;
    writeln!(
        text,
        "// RUN:   | mlir-runner -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils\n"
    )
    .ok()?;
    let [[old_aliases, old], [new_aliases, new]] =
        [BEFORE, AFTER].map(|side| definitions(versions[side], SIDES[side]));
    let parts = [old_aliases, new_aliases, old, new].into_iter().filter(|part| !part.is_empty());
    let parts = parts
        .map(|part| part.lines().map(str::trim_end).filter(|line| !line.is_empty()).join("\n"))
        .join("\n\n");
    write!(text, "{parts}\n\nfunc.func @main() {{\n{}  return\n}}\n", main.text).ok()?;
    Some(text)
}
