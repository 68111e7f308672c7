use itertools::Itertools;

use super::*;
use crate::text::TextEdit;

/// Each op, indented by its depth, as `results = name(operands) [arguments of its first region]`.
fn outline(text: &str) -> String {
    let file = File::new(text);
    let body = Body::new(&file, [file.pages.everything()]);
    let line = |op| {
        let names = |values: Vec<ValueId>| {
            let name = |value| body.name(value) + if body.owner(value).is_some() { "" } else { "?" };
            values.into_iter().map(name).join(" ")
        };
        let (results, arguments) = (names(body.results(op).collect()), names(body.entry_arguments(op)));
        let call = format!("{}({})", body.read(op).name(), names(body.operands(op).to_vec()));
        let parts = [results, call, arguments].into_iter().filter(|part| !part.is_empty()).join(" ");
        "  ".repeat(body.ancestors(op).count() - 1) + &parts + "\n"
    };
    body.ops().map(line).collect()
}

#[test]
fn unknown_ops_have_scopes_in_custom_and_generic_form() {
    let text = r#"
func.func @f(%n: index {x.unit}) attributes {a = "} // {", b} {
  %r:2 = x.launch tiles(%a, %b) in (%c = %n, 4) with(%n : index) {x.flag} {
    %r = x.use %a, %c : tensor<?xf32>{%b}
  } then {
  ^stage(%a: index):
    x.use %a, %b
  }
  %s, %t = "x.generic"(%r#1) <{k = 1}> ({ x.yield %r }, {
  }) {k = [{a}]} : (index) -> (index, index)
  linalg.fill
    ins(%s: f32)
    outs(%t: f32)
  %u = x.one %n  %v = x.two %u  return
}"#;
    expect_test::expect![[r#"
        func.func() %n
          %r#0 %r#1 x.launch(%n %n) %a %b %c
            %r x.use(%a %c %b)
            x.use(%a %b?)
          %s %t x.generic(%r#1)
            x.yield(%r#0)
          linalg.fill(%s %t)
          %u x.one(%n)
          %v x.two(%u)
          return()
    "#]]
    .assert_eq(&outline(text));
}

#[test]
fn a_line_may_break_anywhere_in_a_definition() {
    let text =
        "x.outer {\n %a, // first\n %b\n = scf.for\n %i\n = %n to %n step %n {\n x.use %i\n }\n x.use %b\n}";
    assert_eq!(outline(text), "x.outer()\n  %a %b scf.for(%n? %n? %n?) %i\n    x.use(%i)\n  x.use(%b)\n");
    let file = File::new("x.op\n#a\n  = 1\nx.op");
    assert_eq!(file.alias("#a", 14).map(|(_, alias)| &*alias.value), Some("1"));
}

#[test]
fn a_half_typed_op_leaves_the_next_ones_alone() {
    for broken in
        ["x.op(%n, [", "x.op <{a = ", "x.op \"open", "x.op affine_map<(d0) -> (d0", "%z =", "x.op ) ]", "%"]
    {
        let read = outline(&format!("func.func @f(%n: index) {{\n  {broken}\n  %a = x.next %n\n}}\nx.after"));
        assert!(read.ends_with("  %a x.next(%n)\nx.after()\n"), "{broken}\n{read}");
    }
}

#[test]
fn a_value_may_be_used_in_a_block_before_its_own() {
    let text = "func.func @f() {\n cf.br ^b\n^a:\n x.use %v\n^b:\n %v = x.make\n cf.br ^a\n}\nfunc.func @g() {\n x.use %v\n}";
    assert_eq!(
        outline(text).lines().filter(|line| line.contains("x.use")).join(","),
        "  x.use(%v),  x.use(%v?)"
    );
}

#[test]
fn a_function_sees_nothing_outside_it() {
    assert!(
        outline("%a = x.make\nfunc.func @f() {\n x.use %a\n}\nx.last %a")
            .ends_with("  x.use(%a?)\nx.last(%a)\n")
    );
}

#[test]
fn an_edit_reads_only_the_pages_around_it() {
    let function = "func.func @f(%n: index) {\n  %a = x.op %n : index\n  return\n}\n";
    let text = function.repeat(500);
    let (_, splice) = File::new(&text).edited(&TextEdit::insert(function.len() * 250, "x.op ({\"\n"));
    assert!(splice.old.len() <= 3, "{:?}", splice.old);
}
