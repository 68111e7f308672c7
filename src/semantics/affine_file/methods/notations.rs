//! The functions that read a map from a string in another notation.

use super::arguments::{MethodCall, NoValue, broken};
use super::{MethodGroup, Receiver, give, method};
use crate::semantics::affine_file::value::Value;
use crate::semantics::literal::Stop;
use crate::semantics::notation::read;
use crate::syntax::affine_file::{Name, Node};
use crate::syntax::notation::Notation;

#[rustfmt::skip]
pub(super) const NOTATIONS: MethodGroup = MethodGroup {
    title: "Other notations",
    receiver: Receiver::Nothing,
    sees_structure: false,
    methods: &[
        method("python", &["text"], "map",
            "A map from Python or PyTorch Inductor: `python(\"lambda i, j: (i // 4, j % 4)\")`. \
             Without `lambda`, the names that are no params are the dims, in order of first use.",
            |c| read_text(c, Notation::Python)),
        method("c", &["text"], "map",
            "A map from C or CUDA, whose `/` and `%` round towards zero: `c(\"(a + 3) / 4\")`. \
             The names that are no params are the dims, in order of first use.",
            |c| read_text(c, Notation::C)),
        method("isl", &["text"], "map",
            "A map or set from isl, with its domain: `isl(\"{ [i] -> [floor(i / 4)] : 0 <= i < 8 }\")`.",
            |c| read_text(c, Notation::Isl)),
        method("xla", &["text"], "map",
            "An indexing map of XLA, with its domain: `xla(\"(d0) -> (d0 mod 4), domain: d0 in [0, 7]\")`.",
            |c| read_text(c, Notation::Xla)),
    ],
};

fn read_text(call: &MethodCall<'_>, notation: Notation) -> Result<Value, NoValue> {
    let Some(string) = call.nodes.get(0).and_then(Node::string) else {
        return Err(broken(Some(0), format!("expected a string: write `{}(\"...\")`", notation.name())));
    };
    let start = string.span.range().start;
    let param = |name: Name<'_>| {
        let value = call.evaluator.scope.bare(name)?;
        Ok(value.and_then(|value| if let Value::Expr(size) = value { Some(size) } else { None }))
    };
    give(read(notation, string.text, Some(&param)).map_err(|stop| match stop {
        Stop::Mistake(mistake) => Stop::from(mistake.shifted(start)),
        other => other,
    })?)
}
