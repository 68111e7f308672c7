//! Hovers on `linalg` ops, and on any other op that has an indexing map for each operand.

use itertools::Itertools;

use super::hints::{MapReading, readings};
use crate::affine::Expr;
use crate::ide::markdown::{block, code};
use crate::semantics::mlir_file::Analysis;
use crate::syntax::mlir_file::{OpRef, ScalarBody, ScalarTerm};

pub(super) fn nest(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    let nest = analysis.body.read(op).structured()?;
    let accesses = readings(analysis, op).iter().map(MapReading::with_subject).collect_vec();
    let (inputs, outputs) =
        accesses.split_at_checked(nest.inputs).filter(|_| accesses.len() == nest.operands.len())?;
    let lists = [("ins ", inputs), ("outs", outputs)].into_iter().filter(|(_, list)| !list.is_empty());
    let lines = match (analysis.body.scalar_body(op), outputs) {
        (Some(ScalarBody::Implied(term) | ScalarBody::Outlined(term)), [output]) => {
            let result = analysis.body.results(op).next().map(|result| analysis.body.name(result));
            let subscripts = output.find('[').map_or("", |at| &output[at..]);
            format!(
                "{} = {}",
                result.map_or(output.clone(), |name| name + subscripts),
                formula(&term, &accesses)
            )
        }
        _ => lists.map(|(key, list)| format!("{key} {}", list.join(", "))).join("\n"),
    };
    let names = analysis.literal(&nest.maps.first()?.0)?.map()?.input_names().0;
    let mut rows = String::from("| loop | extent | kind |\n| --- | --- | --- |");
    for (dim, name) in names.iter().enumerate() {
        let extent = analysis
            .extent(&nest, dim)
            .as_ref()
            .map_or("?".to_owned(), |extent: &Expr| code(&analysis.variables.show(extent)));
        let kind = nest.iterators.as_ref().and_then(|kinds| kinds.get(dim)).copied();
        let kind = kind.filter(|kind| kind.bytes().all(|byte| byte.is_ascii_alphabetic())).unwrap_or("?");
        rows += &format!("\n| {} | {extent} | {kind} |", code(name));
    }
    Some([block("mlir", &lines)].into_iter().chain((!names.is_empty()).then_some(rows)).join("\n\n"))
}

/// `addf(%c[m, n], mulf(%a[m, k], %b[k, n]))`, where `elements` has the text of each operand's element.
fn formula(term: &ScalarTerm, elements: &[String]) -> String {
    match term {
        ScalarTerm::Operand(position) => elements.get(*position).map_or("?", String::as_str).to_owned(),
        ScalarTerm::One => "1".to_owned(),
        ScalarTerm::Op { name, operands } => {
            let name = name.split_once('.').map_or(*name, |(_, own)| own);
            format!("{name}({})", operands.iter().map(|own| formula(own, elements)).join(", "))
        }
    }
}
