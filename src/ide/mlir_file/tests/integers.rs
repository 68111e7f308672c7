//! Signed divisions, selects, types and GPU ids in chains.

use super::*;
use crate::affine::Expr;
use crate::semantics::mlir_file::{Ir, Pace};
use crate::syntax::mlir_file::Body;

/// The first line of the hover on `%r`. The ops are on `index`, unless they say otherwise.
fn result(arguments: &str, ops: &str) -> String {
    let typed = |op: &str| {
        if op.contains("arith.") && !op.contains(':') { format!("{op} : index") } else { op.to_owned() }
    };
    let body = format!("%m1 = arith.constant -1; {ops}").split("; ").map(typed).join("\n");
    hover(&function(arguments, &body.replace("%r =", "%$0r ="))).lines().next().unwrap_or_default().to_owned()
}

const FLOORDIV: &str = "%t = arith.cmpi slt, %a, %c0; %n = arith.subi %m1, %a; %d = arith.select %t, %n, %a; \
    %q = arith.divsi %d, %c4; %u = arith.subi %m1, %q; %r = arith.select %t, %u, %q";
const CEILDIV: &str = "%t = arith.cmpi sle, %a, %c0; %n = arith.subi %c0, %a; %p = arith.subi %a, %c1; \
    %d = arith.select %t, %n, %p; %q = arith.divsi %d, %c4; %u = arith.subi %c0, %q; %v = arith.addi %q, %c1; \
    %r = arith.select %t, %u, %v";
const MOD: &str = "%q = arith.remsi %a, %c4; %t = arith.cmpi slt, %q, %c0; %u = arith.addi %q, %c4; %r = arith.select %t, %u, %q";

#[test]
fn lowered_divisions_fold_back() {
    assert_eq!(result("%a: index", FLOORDIV), "%r = %a floordiv 4");
    assert_eq!(result("%a: index", CEILDIV), "%r = %a ceildiv 4");
    assert_eq!(result("%a: index", MOD), "%r = %a mod 4, in 0..4");
}

/// Runs `ops` for one `%a`, as MLIR would.
fn run(ops: &[Vec<String>], a: i64) -> i64 {
    let mut values = std::collections::HashMap::from([("%a", a), ("%m1", -1), ("%m4", -4)]);
    values.extend([("%c0", 0), ("%c1", 1), ("%c2", 2), ("%c4", 4)]);
    for op in ops {
        let operands = op[2..].iter().filter_map(|word| values.get(word.as_str()).copied()).collect_vec();
        let (x, y) = (operands[0], operands[1]);
        let value = match (&op[2][6..], op[3].as_str()) {
            ("addi", _) => x + y,
            ("subi", _) => x - y,
            ("divsi", _) => x / y,
            ("remsi", _) => x % y,
            ("xori", _) => x ^ y,
            ("select", _) => operands[if x == 1 { 1 } else { 2 }],
            (_, "slt") => (x < y).into(),
            (_, "sle") => (x <= y).into(),
            _ => (x == y).into(),
        };
        values.insert(&op[0], value);
    }
    values["%r"]
}

#[test]
fn whatever_is_composed_of_sequences_like_those_is_exact() {
    let (mut rng, mut composed) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..240 {
        let words =
            |op: &str| op.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect_vec();
        let mut ops = [FLOORDIV, CEILDIV, MOD][round % 3].split("; ").map(words).collect_vec();
        let op = rng.choice(&mut ops).unwrap();
        let at = rng.usize(2..op.len());
        let others: &[&str] = match op[at].as_str() {
            "%c4" => &["%m4", "%c2"],
            "%c0" | "%c1" | "%m1" => &["%c0", "%c1", "%m1", "%a"],
            "slt" | "sle" => &["slt", "sle", "eq"],
            "arith.addi" | "arith.subi" => &["arith.addi", "arith.subi", "arith.xori"],
            "arith.divsi" | "arith.remsi" => &["arith.divsi", "arith.remsi"],
            "arith.select" | "arith.cmpi" | "%t" => &[],
            _ => &["%a", "%c1"],
        };
        op[at] = rng.choice(others).map_or(op[at].clone(), |other| (*other).to_owned());
        ops.truncate(
            ops.len()
                - usize::from(round % 7 == 0)
                    * (ops.len() - 1 - ops.iter().position(|op| op[0] == "%q").unwrap()),
        );
        ops.last_mut().unwrap()[0] = "%r".into();
        let lines =
            ops.iter().map(|op| format!("{} {} : index", op[..3].join(" "), op[3..].join(", "))).join("\n");
        let text = function(
            "%a: index",
            &format!("%m1 = arith.constant -1 : index\n%m4 = arith.constant -4 : index\n{lines}"),
        );
        let (ir, request) = (Ir::new(&text), Request::default());
        let body = Body::around(&ir.file, 0).unwrap();
        let mut analysis = ir.analysis(&body, Pace { effort: Effort::Quick, cancel: &request.cancel });
        let [a, r] = ["%a:", "%r ="]
            .map(|name| analysis.expr(body.occurrence_at(text.find(name).unwrap()).unwrap().value));
        for input in -9..10 {
            let value = r.rewrite(&mut |part| (*part == a).then_some(Expr::Const(input))).unwrap().as_const();
            assert!(value.is_none_or(|value| value == run(&ops, input)), "at {input}:\n{text}");
            composed += usize::from(value.is_some());
        }
    }
    assert!(composed > 19 * 120, "{composed}");
}

#[test]
fn a_division_of_what_is_never_positive_rounds_up() {
    assert_eq!(
        result("", "affine.for %a = -16 to -3 {; %r = arith.divsi %a, %c4; }"),
        "%r = %a ceildiv 4, in -4..0"
    );
    assert!(result("%a: index", "%r = arith.remsi %a, %c4").ends_with("in -3..4"));
}

#[test]
fn a_narrow_type_gives_a_range() {
    assert_eq!(result("%a: i8", "%r = arith.index_castui %a : i8 to index"), "%r in 0..256");
    assert_eq!(result("%a: i8", "%r = arith.index_cast %a : i8 to index"), "%r = %a, in -128..128");
    assert_eq!(result("%a: i32", "%r = arith.index_cast %a : i32 to index"), "%r = %a");
}

#[test]
fn a_launch_gives_its_ids_their_ranges() {
    let ops =
        "%t = gpu.thread_id x; %n = gpu.block_dim x; %b = arith.muli %bx, %n; %r = arith.addi %b, %t; }";
    let custom = "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1) \
        threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {";
    let arguments =
        "bx by bz tx ty tz gx gy gz sx sy sz".split(' ').map(|name| format!("%{name}: index")).join(", ");
    let generic = format!(
        "\"gpu.launch\"(%c4, %c1, %c1, %c8, %c1, %c1) <{{operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0>}}> ({{; ^bb0({arguments}):"
    );
    assert_eq!(result("", &format!("{custom}; {ops}")), "%r = %bx * 8 + %tx, in 0..32");
    assert_eq!(result("", &format!("{generic}; {ops})")), "%r = %bx * 8 + %tx, in 0..32");
}

#[test]
fn the_ids_of_a_function_are_one_variable() {
    let kernel = |attributes: &str, ops: &str| {
        let text = format!("gpu.func @k(%f: i1) kernel attributes {{{attributes}}} {{\n{ops}\n}}");
        hover(&text).lines().next().unwrap_or_default().to_owned()
    };
    let sum = "%a = gpu.thread_id y\n%b = gpu.thread_id y\n%$0r = arith.addi %a, %b : index";
    assert_eq!(kernel("known_block_size = array<i32: 32, 4, 1>", sum), "%r = %a * 2, in 0..7");
    let guarded = "%a = gpu.thread_id x\nscf.if %f {\n%b = gpu.thread_id x upper_bound 4\n}\n%$0r = arith.addi %a, %a : index";
    assert_eq!(kernel("", guarded), "%r = %a * 2, in 0..");
    let sizes = "known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 3, 1, 1>";
    assert_eq!(kernel(sizes, "%$0r = gpu.global_id x"), "%r in 0..96");
}

#[test]
fn a_mask_around_a_transfer_counts_in_the_order_of_the_buffer() {
    let body = "%m = vector.create_mask %c2, %c3 : vector<4x8xi1>
%v = vector.mask %m { vector.$0transfer_read %a[%c0, %c0], %p {in_bounds = [true, true], \
permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x3xf32>, vector<8x4xf32> } : vector<4x8xi1> -> vector<8x4xf32>";
    let text = function("%a: memref<2x3xf32>, %p: f32", body);
    assert!(
        hover(&text)
            .contains("3 elements along dimension 1, and 2 elements along dimension 0, under the mask `%m`")
    );
    assert_eq!(codes(&text.replace("$0", "")), "");
    assert_eq!(codes(&text.replace("$0", "").replace("%c2, %c3", "%c3, %c2")), "3 out-of-bounds");
}

#[test]
fn a_named_op_reads_as_its_formula() {
    let body = "%r = linalg.$0conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}
ins(%i, %k : tensor<1x9x2xf16>, tensor<3x2x5xf32>) outs(%o : tensor<1x4x5xf32>) -> tensor<1x4x5xf32>";
    let shown = hover(&function("%i: tensor<1x9x2xf16>, %k: tensor<3x2x5xf32>, %o: tensor<1x4x5xf32>", body));
    assert!(
        shown.starts_with(
            "%r[n, ow, f] = addf(%o[n, ow, f], mulf(extf(%i[n, ow * 2 + kw, c]), %k[kw, c, f]))"
        ),
        "{shown}"
    );
    assert!(shown.contains("| `kw` | `3` | reduction |"), "{shown}");
}
