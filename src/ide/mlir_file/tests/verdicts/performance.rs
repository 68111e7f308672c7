use super::*;
use crate::text::apply;

/// The lines of a hover that start with one of the words.
fn said(body: &str, words: &[&str]) -> String {
    hover(&program(body)).lines().filter(|line| words.iter().any(|word| line.starts_with(word))).join("\n")
}

#[test]
fn an_access_gives_its_stride_along_the_innermost_loop() {
    let stride = |subscripts: &str| {
        let body = format!(
            "affine.for %i = 0 to 4 {{; affine.for %j = 0 to 4 {{; %y = affine.lo$0ad %m[{subscripts}M]; }}; }}"
        );
        said(&body, &["Stride"])
    };
    expect![[r#"
        Stride along `%j`: 1 element, contiguous.
        Stride along `%j`: 8 elements.
        Stride along `%j`: 0, the same element.
        Stride along `%j`: -8 elements.
        Stride along `%j`: uneven, in 1..8."#]]
    .assert_eq(&["%i, %j", "%j, %i", "%i, 0", "3 - %j, 0", "%j floordiv 2, %j mod 2"].map(stride).join("\n"));
}

#[test]
fn a_tile_gives_its_footprint() {
    let tile = |size: &str, written: &str| {
        let body = format!(
            "affine.for %i = 0 to 8 step 3 {{; %s = affine.min affine_map<(i) -> (8 - i, 3)>(%i)
            %t = memref.sub$0view %m[%i, 0] [{size}, 8] [1, 1] : memref<8x8xf32> to memref<{written}x8xf32, strided<[8, 1], offset: ?>>; }}"
        );
        said(&body, &["Footprint"])
    };
    expect![[r#"
        Footprint: 2 x 8 = 16 elements, 64 bytes.
        Footprint: at most 24 elements, 96 bytes.
        Footprint: `%k * 8` elements of 4 bytes."#]]
    .assert_eq(&[tile("2", "2"), tile("%s", "?"), tile("%k", "?")].join("\n"));
}

#[test]
fn a_loop_says_what_it_never_writes() {
    let coverage = |head: &str, store: &str| {
        said(
            &format!(
                "affine.f$0or %i = {head} {{; affine.for %j = 0 to 2 {{; affine.store %x, {store}; }}; }}"
            ),
            &["Writes", "Never", "Leaves"],
        )
    };
    let loops = [
        ("0 to 8 step 2", "%a[%i + %jA]"),
        ("0 to 6 step 2", "%a[%i + %jA]"),
        ("0 to 8 step 3", "%a[%i + %jA]"),
        ("1 to 8", "%m[%i, %jM]"),
        ("0 to affine_map<()[n] -> (n - 1)>()[%n] step 2", "%b[%i + %jB]"),
    ];
    expect![[r#"
        Writes all of `%a`.
        Never writes `%a[6..8]`.
        Leaves holes: it never writes `%a[2]`.
        Never writes `%m[0..1, ..]` or `%m[.., 2..8]`.
        Leaves holes: it never writes `%b[0]` when `%n = 1`."#]]
    .assert_eq(&loops.map(|(head, store)| coverage(head, store)).join("\n"));
    let on_tensors = "%t = tensor.empty() : tensor<10xf32>; %s = tensor.empty() : tensor<4xf32>
        %r = scf.f$0or %i = %c0 to %c8 step %c4 iter_args(%out = %t) -> (tensor<10xf32>) {
        %u = tensor.insert_slice %s into %out[%i] [4] [1] : tensor<4xf32> into tensor<10xf32>; scf.yield %u : tensor<10xf32>; }";
    expect!["Never writes `%out[8..10]`."].assert_eq(&said(on_tensors, &["Never"]));
}

#[test]
fn a_guard_says_when_it_matters() {
    let guards = |end: &str| {
        let body = format!(
            "affine.for %i = 0 to {end} step 4 {{; %s = affine.min affine_map<(i)[e] -> (e - i, 4)>(%i)[%e]
            %mask = vector.create_mask %s : vector<4xi1>; %c = arith.cmpi sge, %s, %c4 : index; scf.if %c {{; }}; }}"
        );
        let body = format!("%e = affine.apply affine_map<()[n] -> ({})>()[%n]; {body}", end.replace('%', ""));
        let last = |name: &str| {
            hover(&program(&body.replace(name, &format!("$0{name}")))).lines().last().map(str::to_owned)
        };
        ["affine.min", "vector.create_mask", "scf.if"].into_iter().filter_map(last).join(" ")
    };
    expect![[r#"
        Below 4 only at `%i = 68`, where it is 2. Partial only at `%i = 68`, 2 of 4 lanes. Skipped only at `%i = 68`.
        Always `4`. Always full. Always taken.
        Below 4 only in the last iteration of `%i`. Partial only in the last iteration of `%i`. Skipped only in the last iteration of `%i`."#]].assert_eq(&["70", "72", "%n"].map(guards).join("\n"));
}

#[test]
fn a_redundant_guard_can_be_taken_out() {
    let text = program(
        "affine.for %i = 0 to 8 step 4 {
  %s = affine.min affine_map<(i) -> (8 - i, 4)>(%i)
  %t = affine.min affine_map<(i) -> (8 - i, 9)>(%i)
  %u = arith.maxsi %i, %c0 : index
  %mask = vector.create_mask %t : vector<4xi1>
  %c = arith.cmpi slt, %u, %c8 : index
  %r = scf.if %c -> f32 {
    %0 = memref.load %a[%uA]
    %1 = arith.negf %0 : f32
    scf.yield %1 : f32
  } else {
    scf.yield %x : f32
  }
  %1 = arith.negf %r : f32
}",
    );
    let document = open(FileKind::Mlir, &text);
    let found = document.diagnostics(Effort::Full, &Request::default()).diagnostics;
    expect![[r#"
        this `affine.min` is always `4`
        this `affine.min` is always `-%i + 8`
        this `arith.maxsi` is always `%i`
        this mask is always full
        this `scf.if` is always taken: `max(%i, 0) <= 7` holds wherever it runs"#]]
    .assert_eq(&found.iter().map(|one| &one.message).join("\n"));
    let edits =
        found.iter().flat_map(|one| one.fixes[0].edits.clone()).sorted_by_key(|edit| edit.span).collect_vec();
    expect![[r#"
        affine.for %i = 0 to 8 step 4 {
          %s = arith.constant 4 : index
          %t = affine.apply affine_map<(i) -> (-i + 8)>(%i)
          %mask = vector.constant_mask [4] : vector<4xi1>
          %c = arith.cmpi slt, %i, %c8 : index
          %0 = memref.load %a[%i] : memref<8xf32>
          %v1_1 = arith.negf %0 : f32
          %1 = arith.negf %v1_1 : f32
        }
        return
        }"#]]
    .assert_eq(&apply(document.text(), &edits).lines().skip(2).join("\n"));
}
