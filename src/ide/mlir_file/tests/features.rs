use expect_test::expect;

use super::*;
use crate::ide::findings::apply;
use crate::ide::{Failure, Settings, TraceQuery, TraceSource, TraversalSettings};
use crate::text::Span;

/// The first line of the hover on the last result of `ops`, inside a loop.
fn index(ops: &str) -> String {
    let mut ops = ops.replace("; ", "\n");
    ops.insert_str(ops.rfind("%r").expect("a result") + 1, "$0");
    let text = function(
        "%n: index, %w: i32, %t: tensor<4x?xf32>",
        &format!("affine.for %i = 0 to 64 {{\n{ops}\n}}"),
    );
    hover(&text).lines().next().unwrap_or_default().to_owned()
}

#[test]
fn each_op_keeps_its_own_rounding_and_sign() {
    for (ops, answer) in [
        ("%r = arith.divsi %i, %c4 : index", "%r = %i floordiv 4, in 0..16"),
        ("%r = arith.divsi %n, %c4 : index", "%r = max(%n, 0) floordiv 4 + min(%n, 0) ceildiv 4"),
        ("%r = arith.floordivsi %n, %c4 : index", "%r = %n floordiv 4"),
        ("%r = arith.floordivsi %i, %n : index", "%r: index"),
        (
            "%a = arith.subi %i, %c1 : index; %r = arith.remsi %a, %c4 : index",
            "%r = %i - (max(%i, 1) ceildiv 4) * 4 + 3, in -1..4",
        ),
        ("%r = arith.remui %n, %c4 : index", "%r = %n mod 4, in 0..4"),
        ("%r = arith.remui %n, %c3 : index", "%r in 0..3"),
        ("%r = arith.minui %n, %c4 : index", "%r: index"),
        ("%r = index.shrs %n, %c2", "%r = %n floordiv 4"),
        ("%r = arith.andi %n, %c3 : index", "%r = %n mod 4, in 0..4"),
        ("%a = arith.shli %i, %c2 : index; %r = arith.ori %a, %c3 : index", "%r = %i * 4 + 3, in 3..256"),
        ("%r = arith.ori %i, %c3 : index", "%r: index"),
        ("%r = arith.muli %i, %i : index", "%r: index"),
        ("%r = arith.muli %i, %c2 : vector<2xindex>", "%r: vector<2xindex>"),
        ("%a = arith.index_cast %i : index to i8; %r = arith.addi %a, %a : i8", "%r = %i * 2, in 0..127"),
        ("%a = arith.index_cast %i : index to i7; %r = arith.addi %a, %a : i7", "%r in -64..64"),
        ("%r = arith.index_castui %w : i32 to index", "%r in 0.."),
        ("%r = arith.constant 255 : i8", "%r = -1"),
        ("%r = arith.constant \u{2212}5 : index", "%r: index"),
        (
            "%k = index.constant 32; %a = index.shl %n, %k; %r = arith.shrsi %a, %k : index",
            "%r = %a floordiv 4294967296",
        ),
        (
            "%k = index.constant 32; %a = index.shl %i, %k; %r = arith.shrsi %a, %k : index",
            "%r = %i, in 0..64",
        ),
        (
            "%c = arith.cmpi slt, %i, %c8 : index; %r = arith.select %c, %i, %c8 : index",
            "%r = min(%i, 8), in 0..9",
        ),
        ("%r = tensor.dim %t, %c0 : tensor<4x?xf32>", "%r = 4"),
        (
            "%a = hal.interface.workgroup.id[0] upper_bound 4 : index; %r = arith.remsi %a, %c8 : index",
            "%r = %a, in 0..4",
        ),
        (
            "%a = util.assume.int %n[<umin = 4, umax = 8, udiv = 4>, <umin = 8, umax = 16, udiv = 8>] : index; %r = arith.divui %a, %c4 : index",
            "%r = %a floordiv 4, in 1..5",
        ),
        ("%r = util.assume.int %n<umin = 4> : index", "%r: index"),
    ] {
        assert_eq!(index(ops), answer, "{ops}");
    }
}

#[test]
fn a_hover_composes_and_simplifies_with_the_loops() {
    let body = "affine.for %i = 0 to 128 {
scf.forall (%j) in (32) {
%flat = affine.linearize_index [%i, %j] by (128, 32) : index
%$0row = affine.apply affine_map<(d0) -> (d0 floordiv 64)>(%flat)
}
}";
    expect![[r#"
        %row = %i floordiv 2, in 0..64
        where `%i in 0..128`
        Before simplifying: `(%i * 32 + %j) floordiv 64`
        As written: `%flat floordiv 64`"#]]
    .assert_eq(&hover(&function("", body)));
}

#[test]
fn an_access_through_views_names_the_element_of_the_buffer() {
    let body = "%base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %a : !any -> memref<f32>, index, index, index, index, index
%turned = memref.reinterpret_cast %base to offset: [%offset], sizes: [8, 4], strides: [%strides#1, %strides#0] : memref<f32> to !turned
%row = memref.subview %turned[%k, 0] [1, 4] [1, 1] : !turned to memref<4xf32, strided<[?], offset: ?>>
%v = vector.load %r$0ow[%c1] : memref<4xf32, strided<[?], offset: ?>>, vector<2xf32>";
    let types = "!any = memref<4x8xf32, strided<[?, ?], offset: ?>>\n!turned = memref<8x4xf32, strided<[?, ?], offset: ?>>\n";
    expect![[r#"
        %row[1] = %a[1, %k]
        Linear offset: `%strides#0 + %k * %strides#1 + %offset`
        Reads 2 elements along dimension 0.
        **In bounds only if** `%k >= 0` and `%k <= 7`; `%k = -1` reaches index -1 in dimension 1 of `%a`, whose size is 8."#]]
    .assert_eq(&hover(&(types.to_owned() + &function("%a: !any, %k: index", body))));
}

#[test]
fn a_reinterpreted_buffer_is_found_by_its_linear_offset() {
    let body = "%a = x.buffer(%c0) : memref<1xi8>
%part = memref.subview %a[2, 0] [2, 8] [1, 1] : memref<4x8xf32> to memref<2x8xf32, strided<[8, 1], offset: 16>>
%$0v = memref.reinterpret_cast %part to offset: [4], sizes: [16], strides: [1] : memref<2x8xf32, strided<[8, 1], offset: 16>> to memref<16xf32, strided<[1], offset: 4>>";
    expect![[r#"
        %v[d0] = %a[(d0 + 4) floordiv 8, (d0 + 4) mod 8]
        %v: memref<16xf32, strided<[1], offset: 4>>
        Linear offset of `%v[d0]`: `d0 + 4`
        Comes from `%a: memref<4x8xf32>`"#]]
    .assert_eq(&hover(&function("", body)));
}

const NEST: &str = "#trait = {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>], iterator_types = [\"parallel\", \"reduction\"]}
func.func @f(%A: tensor<4x?xf32>, %s: tensor<4xf32>, %i: index) {
  %r = linalg.gen$0eric #trait ins(%A : tensor<4x?xf32>) outs(%s : tensor<4xf32>) {
  } -> tensor<4xf32>
  affine.for %j = 0 to min affine_map<(d0) -> (d0 + 4, 9)>(%i) {
    %x = affine.apply affine_map<(d0, d1) -> (d0 * 32 + d1)>(%j, %i)
  }
}";

#[test]
fn a_nest_shows_its_accesses_and_loops() {
    expect![[r#"
        ins  %A[m, k]
        outs %s[m]
        | loop | extent | kind |
        | --- | --- | --- |
        | `m` | `4` | parallel |
        | `k` | `dim(%A, 1)` | reduction |
        `linalg.generic`: A nest of loops that reaches each operand through its indexing map.
        **No race** between the iterations of its parallel loops.
        **In bounds** for every input."#]]
    .assert_eq(&hover(NEST));
}

#[test]
fn hints_write_the_operands_in() {
    let document = with_cursor(NEST).0;
    let hints = document.inlay_hints(Span::new(0, document.text().len_bytes()), &Request::default());
    let labels = hints.iter().map(|hint| hint.label.as_str()).collect_vec();
    assert_eq!(labels, ["[m, k]", "[m]", "= min(%i + 4, 9)", "= %j * 32 + %i"]);
}

#[test]
fn a_literal_in_a_comment_or_without_its_keyword_has_a_hover() {
    assert!(
        hover("// CHECK: #[[M:.+]] = affine_map<(d0, d1) -> (d1,$0 d0)>\nx.op").contains("A permutation.")
    );
    assert!(hover("x.op #x.layout<(d0, d1) -> (d1,$0 d0), dense>").contains("A permutation."));
    assert_eq!(hover("// CHECK: affine_map<(d0) -> (d0 +$0 {{.*}})>"), "");
    for name in ["i32", "i4", "bf16", "ui8", "index"] {
        assert_eq!(hover(&format!("x.op : ({name}) ->$0 ({name})")), "");
    }
}

fn renamed(text: &str, name: &str) -> Result<String, String> {
    let (document, offset) = with_cursor(text);
    document.rename(offset, name).map(|edits| apply(document.text(), &edits))
}

#[test]
fn rename_follows_scopes() {
    let values = "x.a { %r:2 = x.op\n x.use %$0r#1, %r }\nx.b { %r = x.op\n %s = x.use %r }";
    assert_eq!(
        renamed(values, "s").unwrap(),
        "x.a { %s:2 = x.op\n x.use %s#1, %s }\nx.b { %r = x.op\n %s = x.use %r }"
    );
    assert_eq!(
        renamed("%a = x.op\nx.b { %$0b = x.op }", "%a"),
        Err("`%a` is already in use here".to_owned())
    );
    assert!(renamed("%$0a = x.op", "a b").is_err());
    let aliases = "#a = 1\nx.op #$0a // #a\n// -----\n#a = 2";
    assert_eq!(renamed(aliases, "#b").unwrap(), "#b = 1\nx.op #b // #a\n// -----\n#a = 2");
    let symbols = "\"func.func\"() <{sym_name = \"f\"}> ({\n call @$0f() }) : () -> ()";
    assert_eq!(
        renamed(symbols, "g").unwrap(),
        "\"func.func\"() <{sym_name = \"g\"}> ({\n call @g() }) : () -> ()"
    );
}

#[test]
fn a_function_goes_on_after_one_inside_it() {
    let text = "func.func @f(%$0a: index) {\n module {\n func.func @g(%a: index) { }\n }\n return %a\n}";
    assert_eq!(renamed(text, "b").unwrap(), text.replace("%$0a", "%b").replace("return %a", "return %b"));
}

#[test]
fn a_value_that_an_unknown_function_may_capture_is_left_alone() {
    let text = "%a = arith.addi %n, %n : index\n%b = arith.addi %a, %n : index\nx.func @f() {\n x.use %a\n}";
    assert!(renamed(&text.replacen("%a", "%$0a", 1), "c").is_err());
    assert!(after_action(&text.replace("%b", "%$0b"), "Compose").unwrap().starts_with("%a = "));
}

#[test]
fn the_outline_nests_and_folds() {
    let document =
        open(FileKind::Mlir, "#a = 1\nmodule @m {\n  func.func private @g()\n  func.func @f() {\n  }\n}");
    let symbols = document.symbols();
    let names = symbols
        .iter()
        .map(|s| format!("{}[{}]", s.name, s.children.iter().map(|c| &c.name).join(" ")))
        .join(" ");
    assert_eq!(names, "#a[] @m[@g @f]");
    assert_eq!(document.folds().len(), 3);
}

#[test]
fn completion_offers_what_is_in_scope() {
    let (document, offset) =
        with_cursor("func.func @f(%n: index) {\n x.a { %gone = x.op }\n %here = x.op\n %r = x.use %$0\n}");
    let labels =
        document.completions(offset, &Request::default()).into_iter().map(|item| item.label).collect_vec();
    assert_eq!(labels, ["%here", "%n"]);
}

fn after_action(text: &str, title: &str) -> Option<String> {
    let (document, offset) = with_cursor(text);
    let (request, here) = (Request::default(), Span::empty_at(offset));
    let found = document
        .diagnostics(Effort::Full, &request)
        .diagnostics
        .into_iter()
        .filter(|one| one.span.meets(here));
    let mut fixes = found.flat_map(|one| one.fixes).chain(document.refactorings(here, &request));
    fixes.find(|fix| fix.title.starts_with(title)).map(|fix| apply(document.text(), &fix.edits))
}

#[test]
fn composing_removes_the_links_that_nothing_else_uses() {
    let text = "func.func @f(%n: index) {
  affine.for %i = 0 to 8 {
    %a = arith.muli %i, %n : index // row
    %b = affine.apply affine_map<(d0) -> (d0 + 1)>(%a)
    %$0c = affine.apply affine_map<(d0) -> (d0 * 2)>(%b) loc(#here)
    x.use %a, %c
  }
}";
    expect![[r#"
        func.func @f(%n: index) {
          affine.for %i = 0 to 8 {
            %a = arith.muli %i, %n : index // row
            %c = affine.apply affine_map<(d0)[s0] -> ((d0 * s0 + 1) * 2)>(%i)[%n] loc(#here)
            x.use %a, %c
          }
        }"#]]
    .assert_eq(&after_action(text, "Compose").unwrap());
}

#[test]
fn simplifying_and_dropping_keep_dims_and_symbols_apart() {
    let looped = |op: &str| format!("affine.for %i = 0 to 8 {{\n{op}\n}}");
    let after = |op: &str, title| after_action(&looped(op), title);
    let load = "%x = affine.lo$0ad %a[%i mod 8 + symbol(%n)] : memref<?xf32>";
    assert_eq!(
        after(load, "Simplify with"),
        Some(looped("%x = affine.load %a[%i + symbol(%n)] : memref<?xf32>"))
    );
    let min = "%x = affine.m$0in affine_map<(a, b)[n, m] -> (b, m)>(%k, %i)[%p, %q]";
    assert_eq!(after(min, "Drop"), Some(looped("%x = affine.min affine_map<(b)[m] -> (b, m)>(%i)[%q]")));
    let symbol = "%a = arith.addi %i, %i : index\n%b = arith.ad$0di %a, %i : index\n%c = affine.apply affine_map<()[s] -> (s)>()[%b]";
    assert_eq!(after(symbol, "Compose"), None);
}

#[test]
fn aliases_are_merged_extracted_and_inlined() {
    let (a, b) = ("affine_map<(d0) -> (d0 + 1)>", "affine_map<(i) -> (i + 1)>");
    let twins = format!("#a = {a}\n  #$0b = {b}\n// Note.\nx.op [#b, #a]");
    assert_eq!(after_action(&twins, "Merge `#b`").unwrap(), format!("#a = {a}\n// Note.\nx.op [#a, #a]"));
    assert_eq!(after_action(&twins, "Merge all"), after_action(&twins, "Merge `#b`"));
    assert_eq!(after_action(&twins, "Inline").unwrap(), format!("#a = {a}\n// Note.\nx.op [{b}, #a]"));
    let inline = format!("#map = 1\nmodule {{\n  x.op $0{a}\n}}");
    assert_eq!(
        after_action(&inline, "Extract").unwrap(),
        format!("#map = 1\n#map1 = {a}\nmodule {{\n  x.op #map1\n}}")
    );
}

#[test]
fn only_affine_ops_are_given_a_longer_spelling() {
    let (long, plain) = ("affine_map<(i) -> (i floordiv 2 + i ceildiv 2)>", "affine_map<(i) -> (i)>");
    let offers = |first: &str, second: &str, op: &str| {
        let merged = format!("#a = {first}\n#$0b = {second}\n{}", op.replace("MAP", "#b"));
        let in_place = format!("#a = {first}\n{}", op.replace("MAP", &format!("$0{second}")));
        [after_action(&merged, "Merge `#b`").is_some(), after_action(&in_place, "Use").is_some()]
    };
    let transfer =
        "%v = vector.transfer_read %m[%i], %p {permutation_map = MAP} : memref<8xf32>, vector<4xf32>";
    assert_eq!(offers(long, plain, transfer), [false; 2]);
    assert_eq!(offers(plain, long, transfer), [true; 2]);
    assert_eq!(offers(long, plain, "%x = affine.apply MAP(%i)"), [true; 2]);
}

const FLOWS: &str = "func.func @same(%p: !t) -> !t { return %p : !t }
func.func @f(%t: !t, %u: !t, %c: i1) {
  %base = tensor.insert %f into %t[%i] {__inplace_operands_attr__ = [\"none\", \"false\", \"none\"]} : !t
  %part = tensor.extract_slice %base[2] [4] [1] : !t to tensor<4xf32>
  %cast = tensor.cast %base : !t to !t
  %diamond = arith.select %c, %cast, %base : !t
  %odd = \"x.mix\"(%u, %c) : (!t, i1) -> !t
  %called = call @same(%u) : (!t) -> !t
  cf.br ^loop(%u : !t)
^loop(%round: !t):
  cf.br ^loop(%round : !t)
}";

fn origins(value: &str, until: Option<&str>, set: fn(&mut TraversalSettings)) -> Result<String, Failure> {
    let text = format!("!t = tensor<8xf32>\n{FLOWS}");
    let mut settings = Settings::default();
    set(&mut settings.traversal);
    let (document, request) =
        (open(FileKind::Mlir, &text), Request { settings: settings.into(), ..Request::default() });
    let line =
        Span::of_line(document.text(), document.text().byte_to_line(text.find(value).unwrap())).unwrap();
    let query = TraceQuery { line, value: value.to_owned(), until: until.map(str::to_owned) };
    let TraceSource::Buffer { origins } = document.trace(&query, &request)?.source else {
        panic!("{value} is a tensor")
    };
    Ok(origins.iter().map(|origin| &origin.value).join(" "))
}

#[test]
fn the_walk_obeys_each_flag() {
    let found = |value, set| origins(value, None, set).unwrap();
    assert_eq!(found("%part", |_| {}), "%t");
    assert_eq!(found("%part", |flags| flags.always_include_leaves = false), "");
    assert_eq!(found("%part", |flags| flags.follow_in_place_only = true), "%base");
    assert_eq!(found("%part", |flags| flags.follow_equivalent_only = true), "%part");
    assert_eq!(found("%part", |flags| flags.follow_same_type_or_casts_only = true), "%part");
    assert_eq!(found("%odd", |_| {}), "%odd");
    assert_eq!(found("%odd", |flags| flags.follow_unknown_ops = true), "%u");
    assert_eq!(found("%diamond", |_| {}), "%t %base");
    assert_eq!(found("%diamond", |flags| flags.revisit_already_visited_values = true), "%t");
    assert_eq!(found("%called", |flags| flags.follow_equivalent_only = true), "%u");
    assert_eq!(origins("%part", Some("tensor.insert"), |_| {}).unwrap(), "%base");
    let endless = origins("%round", None, |flags| flags.revisit_already_visited_values = true).unwrap_err();
    assert!(endless.to_string().contains("comes back to `%round`"), "{endless}");
}
