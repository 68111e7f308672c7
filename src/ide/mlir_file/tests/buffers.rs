//! Packs and pads, buffers that loops carry, dynamic layouts, loops of branches, and other projects' ops.

use expect_test::expect;

use super::*;

fn first_lines(count: usize, arguments: &str, body: &str) -> String {
    hover(&function(arguments, body)).lines().take(count).join("\n")
}

#[test]
fn a_pack_names_its_source_and_its_padding() {
    let arguments = "%a: tensor<30x64xf32>, %z: f32";
    let pack = "%e = tensor.empty() : tensor<2x4x32x8xf32>
%p = linalg.pack %a padding_value(%z : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [32, 8] \
into %e : tensor<30x64xf32> -> tensor<2x4x32x8xf32>";
    let generic = "%p = \"linalg.pack\"(%a, %e, %z, %c8) <{inner_dims_pos = array<i64: 1, 0>, outer_dims_perm = array<i64: 1, 0>, \
operandSegmentSizes = array<i32: 1, 1, 1, 1>, static_inner_tiles = array<i64: 32, -9223372036854775808>}> \
: (tensor<30x64xf32>, tensor<2x4x32x8xf32>, f32, index) -> tensor<2x4x32x8xf32>";
    let shown = hover(&function(arguments, &pack.replace("%p", "%$0p")));
    expect![[r#"
        %p[d0, d1, d2, d3] = %a[d1 * 8 + d3, d0 * 32 + d2] if d1 * 8 + d3 <= 29
        %p[d0, d1, d2, d3] = %z otherwise
        %p: tensor<2x4x32x8xf32>
        Comes from `%a: tensor<30x64xf32>`, at `%a[d1 * 8 + d3, d0 * 32 + d2]`"#]]
    .assert_eq(&shown);
    assert_eq!(first_lines(2, arguments, &generic.replace("%p", "%$0p")), shown.lines().take(2).join("\n"));
    let unpack = "%$0u = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [32, 8] \
into %f : tensor<2x4x32x8xf32> -> tensor<30x64xf32>";
    expect![[r#"
        %u[d0, d1] = %p[d1 floordiv 32, d0 floordiv 8, d1 mod 32, d0 mod 8]
        %u: tensor<30x64xf32>
        Comes from `%a: tensor<30x64xf32>`"#]]
    .assert_eq(&hover(&function(arguments, &format!("{pack}\n{unpack}"))));
}

#[test]
fn pad_and_concat_say_where_each_source_is() {
    let arguments = "%a: tensor<?x4xf32>, %b: tensor<3x4xf32>, %z: f32";
    let pad =
        "%p = tensor.$0pad %a low[1, 0] high[%c2, 0] {\n^bb0(%i: index, %j: index):\ntensor.yield %z : f32
} : tensor<?x4xf32> to tensor<?x4xf32>";
    expect![[r#"
        %p[d0, d1] = %a[d0 - 1, d1] if d0 >= 1 and d0 - 1 < dim(%a, 0)
        %p[d0, d1] = %z otherwise"#]]
    .assert_eq(&first_lines(2, arguments, pad));
    let concat = "%j = tensor.$0concat dim(0) %b, %a : (tensor<3x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>";
    expect![[r#"
        %j[d0, d1] = %b[d0, d1] if d0 <= 2
        %j[d0, d1] = %a[d0 - 3, d1] if d0 >= 3"#]]
    .assert_eq(&first_lines(2, arguments, concat));
}

#[test]
fn a_slice_of_what_loops_carry_leads_to_the_argument() {
    let body = "%r = scf.forall (%i) in (4) shared_outs(%o = %t) -> (tensor<?xf32>) {
%at = arith.muli %i, %c8 : index
%part = tensor.extract_slice %o[%at] [8] [1] : tensor<?xf32> to tensor<8xf32>
%s = scf.for %j = %c0 to %c8 step %c2 iter_args(%x = %part) -> (tensor<8xf32>) {
%$0pair = tensor.extract_slice %x[%j] [2] [1] : tensor<8xf32> to tensor<2xf32>
%y = tensor.insert_slice %pair into %x[%j] [2] [1] : tensor<2xf32> into tensor<8xf32>
scf.yield %y : tensor<8xf32>
}
}
%n = tensor.dim %r, %c0 : tensor<?xf32>";
    expect![[r#"
        %pair[d0] = %x[%j + d0]
        %pair: tensor<2xf32>
        where `%j in 0..8 step 2`
        Comes from `%t: tensor<?xf32>`, at `%t[%i * 8 + %j + d0]`
        Footprint: 2 elements, 8 bytes.
        **In bounds** for every input."#]]
    .assert_eq(&hover(&function("%t: tensor<?xf32>", body)));
    let sized =
        format!("%t = tensor.empty(%k) : tensor<?xf32>\n{}", body.replace("$0", "").replace("%n", "%$0n"));
    assert_eq!(first_lines(1, "%k: index", &sized), "%n = %k");
}

#[test]
fn a_loop_passes_a_memref_on_only_if_it_does_not_swap_it() {
    let nest = |yielded: &str| {
        let body = format!(
            "%r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (memref<8xf32>, memref<8xf32>) {{
%v = memref.$0load %x[%i] : memref<8xf32>\nscf.yield {yielded} : memref<8xf32>, memref<8xf32>\n}}"
        );
        hover(&function("%a: memref<8xf32>, %b: memref<8xf32>", &body))
    };
    assert!(nest("%x, %y").starts_with("%x[%i] = %a[%i]\n"));
    let swapped = nest("%y, %x");
    assert!(
        swapped.starts_with("%x[%i]\n")
            && swapped.contains("at `%a[%i]` or `%b: memref<8xf32>`, at `%b[%i]`"),
        "{swapped}"
    );
}

#[test]
fn a_dynamic_view_reads_by_dimension_after_its_metadata_is_expanded() {
    let view = |sizes: &str, strides: &str, shape: &str| {
        let body = format!(
            "%base, %o, %n:4, %s:4 = memref.extract_strided_metadata %a : memref<1x?x?x6xf32> -> memref<f32>, {}
%at = affine.apply affine_map<()[i, j, s] -> (i * s * 4 + j * 6)>()[%i, %j, %s#1]
%$0v = memref.reinterpret_cast %base to offset: [%at], sizes: [{sizes}], strides: [{strides}] : memref<f32> to {shape}",
            ["index"; 9].join(", ")
        );
        first_lines(1, "%a: memref<1x?x?x6xf32>, %i: index, %j: index", &body)
    };
    let tile =
        view("1, 4, 3, 6", "%s#0, %s#1, 6, 1", "memref<1x4x3x6xf32, strided<[?, ?, 6, 1], offset: ?>>");
    expect!["%v[d0, d1, d2, d3] = %a[0, d1 + %i * 4, d2 + %j, d3]"].assert_eq(&tile);
}

#[test]
fn a_views_type_is_compared_with_what_its_op_computes() {
    let found = |op: &str, layout: &str| {
        findings(&function(
            "%a: memref<64x48xf32>",
            &format!("%v = memref.{op} : memref<64x48xf32> to memref<8x8xf32, {layout}>"),
        ))
        .join("")
    };
    let slice = "subview %a[8, 4] [8, 8] [1, 2]";
    assert_eq!(found(slice, "strided<[48, 2], offset: 388>"), "");
    assert_eq!(found(slice, "strided<[?, 2], offset: ?>"), "");
    assert_eq!(
        found(slice, "strided<[48, 2], offset: 516>"),
        "2: type: the type of `%v` says that the offset is 516, but this op makes it 388"
    );
    assert!(
        found(slice, "strided<[48, 1], offset: 388>")
            .contains("stride of dimension 1 is 1, but this op makes it 2")
    );
    assert!(found("subview %a[0, 0] [8, 4] [1, 1]", "strided<[48, 1]>").contains("size of dimension 1 is 8"));
    assert!(
        found("reinterpret_cast %a to offset: [0], sizes: [8, 8], strides: [48, 1]", "1")
            .contains("dimension 0 is 8")
    );
}

const BRANCHES: &str = "cf.br ^outer(%c0 : index)
^outer(%i: index):
%t = arith.cmpi slt, %i, %c8 : index
cf.cond_br %t, ^inner(%i : index), ^end
^inner(%j: index):
%u = arith.cmpi slt, %j, %c8 : index
cf.cond_br %u, ^body, ^next
^body:
%$0d = arith.subi %j, %i : index
%x = memref.load %a[%d] : memref<8xf32>
%j1 = arith.addi %j, %c1 : index
cf.br ^inner(%j1 : index)
^next:
%i1 = arith.addi %i, %c3 : index
cf.br ^outer(%i1 : index)
^end:";

#[test]
fn a_counted_loop_of_branches_gives_a_range() {
    expect![[r#"
        %d = %j - %i, in 0..8
        where `%i in 0..8 step 3`, `%j in %i..8`"#]]
    .assert_eq(&first_lines(2, "%a: memref<8xf32>", BRANCHES));
    for (from, to) in [
        ("^end:", "^end:\nx.use %i"),
        ("%i, %c3", "%i, %n"),
        ("slt, %i", "ne, %i"),
        ("^inner(%i : index), ^end", "^end, ^inner(%i : index)"),
    ] {
        let shown = first_lines(2, "%a: memref<8xf32>, %n: index", &BRANCHES.replace(from, to));
        assert!(!shown.contains("%i in 0..8"), "{to}: {shown}");
    }
}

#[test]
fn irees_bindings_are_sliced_like_tensors() {
    let binding = "!flow.dispatch.tensor<readwrite:tensor<?x64xf32>>{%n}";
    let body = format!(
        "%b = hal.interface.binding.subspan layout(#l) binding(0) : {binding}
%t = flow.dispatch.tensor.load %b, offsets = [%i, 32], sizes = [4, 32], strides = [1, 1] : {binding} -> tensor<4x32xf32>
flow.dispatch.tensor.store %t, %b, offsets = [%n, 0], sizes = [4, 32], strides = [1, 1] : tensor<4x32xf32> -> {binding}"
    );
    let at = |op: &str| first_lines(1, "%n: index, %i: index", &body.replace(op, &format!("$0{op}")));
    assert_eq!(
        [at("load"), at("store")],
        ["%t[d0, d1] = %b[d0 + %i, d1 + 32]", "%b[d0 + %n, d1] = %t[d0, d1]"]
    );
}

#[test]
fn xlas_domain_bounds_a_chain() {
    let alias = "#m = #xla.indexing_map<\"(d0)[s0] -> (d0 * 16 + s0, s0 mod 4), domain: d0 in [0, 6], s0 in [0, 15]\">\n";
    let body = "%r:2 = xla.apply_indexing #m(%a)[%b]\n%$0s = arith.addi %r#0, %c1 : index";
    let shown = hover(&(alias.to_owned() + &function("%a: index, %b: index", body)));
    assert!(shown.starts_with("%s = %a * 16 + %b + 1, in 1..113"), "{shown}");
    assert!(hover(&alias.replace("16 +", "1$06 +")).contains("0..112"));
}

#[test]
fn a_range_says_when_it_may_not_be_tight() {
    let body =
        "affine.for %i = 0 to 2 {\n%q = arith.muli %i, %i : index\n%$0r = arith.andi %q, %c3 : index\n}";
    assert_eq!(first_lines(1, "", body), "%r = %q mod 4, in 0..4 (perhaps less)");
}

#[test]
fn an_access_in_a_loop_of_branches_is_checked() {
    let found = |from: &str, to: &str| {
        let body = BRANCHES.replace("$0", "").replace("8xf32", "7xf32").replace(from, to);
        codes(&function("%a: memref<7xf32>, %flag: i1", &body))
    };
    assert_eq!(found("^end:", "^end:"), "11 out-of-bounds");
    assert_eq!(found("%j, %c8", "%j, %c4"), "");
    // With a second way out, the last iteration need not run.
    assert_eq!(found("cf.br ^inner(%j1 : index)", "cf.cond_br %flag, ^inner(%j1 : index), ^end"), "");
    let guard = "%k = arith.cmpi slt, %d, %c4 : index\ncf.cond_br %k, ^then, ^join\n^then:\n%x = memref.load %a[%d] : memref<7xf32>\ncf.br ^join\n^join:";
    assert_eq!(found("%x = memref.load %a[%d] : memref<7xf32>", guard), "");
    assert_eq!(
        found("%x = memref.load %a[%d] : memref<7xf32>", &guard.replace("slt", "sge")),
        "14 out-of-bounds"
    );
}
