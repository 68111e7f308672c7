use super::*;

#[test]
fn a_broken_literal_is_one_error_wherever_it_is_but_in_a_comment() {
    let text = "#a = affine_map<(d0) -> (d1)>
#b = affine_map<(d0) -> (d0
// CHECK: affine_map<(d0) -> (d0 * d0)>
%0 = affine.apply #a(%x)
x.op {m = #x.attr<affine_map<(d0) -> (d0 * d0)>>, n = #b, s = \"affine_map<(\"}
x.op affine_set<(d0) : (d0 > 0)> : memref<4xf32, affine_map<(d0) -> (d0 mod 0)>>";
    assert_eq!(codes(text), "1 undefined-name, 2 syntax, 5 not-affine, 6 syntax, 6 bad-divisor");
}

#[test]
fn aliases_belong_to_their_chunk() {
    let define = "#a = affine_map<(d0) -> (d0)>\n";
    let apply = "%0 = affine.apply #a(%x)\n";
    assert_eq!(codes(&format!("{define}{apply}// -----\n{apply}")), "4 undefined-name");
    assert_eq!(
        codes(&format!("{define}{apply}  // -----// IR Dump After x //----- //\n{define}{apply}")),
        ""
    );
    assert_eq!(codes(&format!("{define}{define}{apply}")), "2 duplicate-name");
    assert_eq!(codes(&format!("{define}{apply}// ----------\n{apply}{define}{apply}")), "");
    assert_eq!(
        findings(&format!("{apply}{define}")),
        ["1: undefined-name: `#a` is used before it is defined: move its definition up"]
    );
}

#[test]
fn equal_maps_are_found_but_inline_repeats_are_not() {
    let text = "#a = affine_map<(d0) -> (d0 ceildiv 2)>
#b = affine_map<(i) -> (i ceildiv 2)>
#c = affine_map<(d0) -> ((d0 + 1) floordiv 2)>
#unused = affine_set<(d0) : (d0 >= 0)>
x.op [#a, #b, #c, affine_map<(d0) -> (d0 ceildiv 2)>]
x.op [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>]";
    assert_eq!(codes(text), "2 duplicate-map, 3 equivalent-map, 3 simplifiable, 4 unused, 5 duplicate-map");
}

#[test]
fn a_layout_is_not_simplified() {
    let alias = "#l = affine_map<(d0) -> ((d0 floordiv 4) * 8 + (d0 mod 4) * 2)>\n";
    assert_eq!(codes(&format!("{alias}x.op #l")), "1 simplifiable");
    assert_eq!(codes(&format!("{alias}x.op #l : memref<4xf32, #l>")), "");
    assert_eq!(codes(&format!("{alias}#k = #l\nx.op : memref<4xf32, #k>")), "");
}

#[test]
fn allow_comments_silence_a_statement_or_the_file() {
    let unused = |n| format!("#a{n} = affine_map<(d0) -> (d0 + {n})>");
    let text = format!(
        "// affine-ls: allow(unused)\n{}\n{} // affine-ls: allow(unused)\n{}\n",
        unused(1),
        unused(2),
        unused(3)
    );
    assert_eq!(codes(&text), "4 unused");
    assert_eq!(codes(&(text + "// affine-ls: allow-file(unused)")), "");
}

#[test]
fn maps_have_to_fit_their_operands() {
    let body = "%0 = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%c0, %c1)
%1 = \"affine.apply\"(%c0) <{map = affine_map<(d0) -> (d0, d0)>}> : (index) -> index
%2 = affine.load %a[0, 0] : memref<4xf32>
affine.if affine_map<() -> (0)>() { }
linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = [\"parallel\"]} outs(%a : memref<4xf32>) { }
%3 = affine.load %a[%c1 * %c2] : memref<4xf32>
x.unknown affine_map<(d0, d1) -> (d0)>(%c0)";
    assert_eq!(
        codes(&function("%a: memref<4xf32>", body)),
        "2 arity, 3 arity, 4 arity, 5 type, 6 arity, 7 not-affine"
    );
}

/// The message, if there is one, for `body` in a function with a few buffers and inputs.
fn bounds(body: &str) -> String {
    let arguments = "%a: memref<8xf32>, %b: memref<?xf32>, %t: tensor<8xf32>, %n: index, %p: f32, %flag: i1";
    let body = body.replace("A]", "] : memref<8xf32>").replace("B]", "] : memref<?xf32>").replace("; ", "\n");
    let found = findings(&function(arguments, &body));
    found
        .iter()
        .map(|one| one.split_once("out-of-bounds: ").map_or(one.as_str(), |(_, message)| message))
        .join("\n")
}

#[test]
fn an_access_out_of_bounds_names_its_iteration() {
    assert_eq!(
        bounds(
            "scf.for %i = %c0 to %c8 step %c3 {; %j = arith.addi %i, %c2 : index; %x = memref.load %a[%jA]; }"
        ),
        "this load reaches index 8 in dimension 0 of `%a`, whose size is 8, when `%i = 6`"
    );
    assert_eq!(
        bounds(
            "%s = memref.dim %b, %c0 : memref<?xf32>; affine.for %i = 0 to %s {; affine.store %p, %b[%i + 1B]; }"
        ),
        "this store reaches index 1 in dimension 0 of `%b`, whose size is 1, when `%i = 0, %s = 1`; no other `%s` avoids that"
    );
}

#[test]
fn an_input_that_cancels_out_is_still_named() {
    assert!(
        bounds("%m = memref.alloc(%n) : memref<?xf32>; %x = memref.load %m[%nB]").contains("when `%n = 0`")
    );
}

#[test]
fn what_is_out_of_bounds_for_all_inputs_is_reported() {
    for body in [
        "affine.for %i = 0 to %n {; %x = affine.load %b[%i - 1B]; }",
        "affine.for %k = 0 to %n {; affine.for %i = 0 to 9 {; %x = affine.load %a[%iA]; }; }",
        "%m = memref.alloc(%n) : memref<?xf32>; %x = memref.load %m[%nB]",
        "%s = tensor.extract_slice %t[%c4] [3] [2] : tensor<8xf32> to tensor<3xf32>",
        "%s = tensor.insert_slice %t into %t[%c1] [8] [1] : tensor<8xf32> into tensor<8xf32>",
        "%v = vector.load %a[%c4A], vector<5xf32>",
        "%v = vector.transfer_read %a[%c4], %p {in_bounds = [true]} : memref<8xf32>, vector<8xf32>",
        "%m = vector.constant_mask [5] : vector<8xi1>; vector.maskedstore %a[%c4], %m, %v : memref<8xf32>, vector<8xi1>, vector<8xf32>",
        "affine.for %i = 0 to 16 {; %c = arith.cmpi ule, %i, %c8 : index; scf.if %c {; %x = memref.load %a[%iA]; }; }",
        "affine.for %i = 0 to 16 {; %c = arith.cmpi slt, %i, %c8 : index; scf.if %c {; } else {; %x = memref.load %a[%iA]; }; }",
    ] {
        assert!(bounds(body).contains("reaches index"), "{body}: {}", bounds(body));
    }
}

#[test]
fn what_may_be_in_bounds_is_not() {
    for body in [
        "%x = memref.load %a[%nA]",
        "affine.for %i = 0 to %n {; %x = affine.load %a[%iA]; }",
        "affine.for %i = 0 to 16 {; %x = affine.load %b[%iB]; }",
        "affine.for %i = 0 to 16 {; affine.for %j = affine_map<(d0) -> (d0)>(%i) to %n {; %x = affine.load %a[%jA]; }; }",
        "affine.for %i = 0 to 16 {; %c = arith.cmpi slt, %i, %n : index; scf.if %c {; %x = memref.load %a[%iA]; }; }",
        "affine.for %i = 0 to 16 {; %c = arith.cmpi slt, %i, %c8 : index; scf.if %c {; %x = memref.load %a[%iA]; }; }",
        "affine.for %i = 0 to 16 {; %k = x.count %i : index; affine.for %j = 0 to %k {; %x = affine.load %a[%iA]; }; }",
        "scf.for %i = %c0 to %c8 step %n {; %j = arith.addi %i, %c1 : index; %x = memref.load %a[%jA]; }",
        "affine.for %k = 4 to 4 {; %x = memref.load %a[%c8A]; }",
        "scf.if %flag {; %x = memref.load %a[%c8A]; }",
        "x.maybe {; %x = memref.load %a[%c8A]; }",
        "cf.cond_br %flag, ^a, ^b; ^a:; %x = memref.load %a[%c8A]; ^b:",
        "%i = gpu.thread_id x upper_bound 64; %x = memref.load %a[%iA]",
        "%s = tensor.extract_slice %t[8] [0] [1] : tensor<8xf32> to tensor<0xf32>",
        "%v = vector.transfer_read %a[%c4], %p : memref<8xf32>, vector<8xf32>",
        "%v = vector.maskedload %a[%c4], %m, %q : memref<8xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>",
        "%m = vector.create_mask %c4 : vector<8xi1>; %v = vector.transfer_read %a[%c4], %p, %m {in_bounds = [true]} : memref<8xf32>, vector<8xf32>",
        "%v = vector.mask %m { vector.transfer_read %a[%c4], %p {in_bounds = [true]} : memref<8xf32>, vector<8xf32> } : vector<8xi1> -> vector<8xf32>",
    ] {
        assert_eq!(bounds(body), "", "{body}");
    }
}

#[test]
fn a_condition_that_the_loops_decide_is_noted() {
    let guarded = |set: &str| {
        bounds(&format!(
            "affine.for %i = 0 to 8 step 2 {{; affine.if affine_set<(i) : ({set})>(%i) {{ }}; }}"
        ))
    };
    assert!(guarded("i mod 2 == 0").ends_with("always taken: `%i mod 2 == 0` holds wherever it runs"));
    assert!(guarded("i - 7 >= 0").ends_with("never taken: `%i >= 7` holds nowhere that it runs"));
    assert_eq!(guarded("i - 6 >= 0"), "");
}

#[test]
fn a_chain_ends_where_its_divisions_nest_too_deep() {
    let link =
        |n| format!("%v{} = affine.apply affine_map<(d0) -> ((d0 * 3 + 1) floordiv 2)>(%v{n})\n", n + 1);
    let chain = (0..34).map(link).join("").replace("%v34", "%$0v34");
    assert!(hover(&function("%v0: index", &chain)).starts_with("%v34 = (%v33 * 3) ceildiv 2"));
}

#[test]
fn long_chains_deep_nests_and_cycles_end() {
    let chain = (1..5000).map(|n| format!("%v{n} = arith.addi %v{0}, %v{0} : index\n", n - 1)).join("");
    let nest = (0..3000).map(|n| format!("scf.for %i{} = %c0 to %i{n} step %c1 {{\n", n + 1)).join("");
    let aliases = (1..60).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1)).join("");
    let cycle = "%x = arith.addi %y, %c1 : index\n%y = arith.addi %x, %c1 : index\n%m = memref.cast %m : memref<?xf32> to memref<?xf32>";
    for (before, body, last) in
        [("", chain.as_str(), "%v4999"), ("", &nest, "%i3000"), (&aliases, cycle, "%y")]
    {
        let load = format!("{body}\n%r$0 = memref.load %m[{last}] {{k = #a59}} : memref<?xf32>");
        let text = before.to_owned() + &function("%v0: index, %i0: index", &load);
        assert_eq!(codes(&text.replace("$0", "")), "");
        assert!(!hover(&text).is_empty());
    }
}

#[test]
fn unusual_spellings_that_mlir_takes_are_no_errors() {
    let body = "%0 = affine.min affine_map<(d0)[s0] -> (d0, s0)>(%c0, %c1)
%1 = affine.max affine_map<(d0) -> (d0, 4)>()[%c0]
%2 = memref.load %a[%c0, %c0] : memref<4\tx\t4xf32>
%3 = memref.load %a[%c0, %c0] : memref<4x
  4xf32>
%4 = affine.min affine_map<(d0)[s0] -> (d0, s0)>(%c0)";
    assert_eq!(codes(&function("%a: memref<4x4xf32>", body)), "7 arity");
}

#[test]
fn a_hash_that_wraps_is_not_out_of_bounds() {
    let hashed = "%k = arith.constant 7046029254386353131 : index; %c61 = arith.constant 61 : index
affine.for %i = 0 to 100 {; %h = arith.muli %i, %k : index; %j = arith.shrui %h, %c61 : index; %x = memref.load %a[%jA]; }";
    assert_eq!(bounds(hashed), "");
}

#[test]
fn aliases_that_add_no_word_cannot_blow_up() {
    let aliases = (0..15).map(|n| format!("#a{} ={}\n", n + 1, format!(" #a{n}").repeat(9))).join("");
    assert_eq!(codes(&format!("#a0 =\n{aliases}%0 = affine.apply #a15(%x)")), "");
}

#[test]
fn every_link_of_a_long_chain_can_have_a_finding() {
    let link = |n| format!("%v{} = arith.addi %v{n}, %c1 : index; %x{n} = memref.load %a[%v{n}A]; ", n + 1);
    let found = bounds(&format!("%v0 = arith.constant 8 : index; {}", (0..3000).map(link).join("")));
    assert_eq!(found.lines().count(), 3000);
}

#[test]
fn a_huge_alias_is_opaque() {
    let loads = (0..3000).map(|n| format!("%x{n} = affine.load %a[4] {{a = #a, b = #b}} : memref<4xf32>\n"));
    let aliases = format!("#a = [{}1]\n#b = [{}1]\n", "1,".repeat(200_000), "1,".repeat(300));
    assert_eq!(
        findings(&(aliases + &function("%a: memref<4xf32>", &loads.format("").to_string()))).len(),
        3000
    );
}

#[test]
fn a_dim_may_be_named_as_an_op_is() {
    let map = "#m = affine_map<(\nmodule,\nfunc\n)[\nreturn] -> (\nmodule + 1,\nfunc mod 2,\nreturn)>\n";
    assert_eq!(codes(&format!("{map}x.use {{m = #m}}")), "");
    assert_eq!(codes("#m = affine_map<(d0) -> (d0\nmodule {\nx.use {m = #m}\n}"), "1 syntax");
}

#[test]
fn the_cap_keeps_the_first_findings() {
    let map = "affine_map<(d0) -> (d0)>";
    let uses = function("", &format!("%0 = affine.apply {map}(%c0)\n%1 = affine.apply {map}(%c0)"));
    let document = open(FileKind::Mlir, &format!("#a = {map}\n{uses}#b = {map}\n#c = {map}\n"));
    let found = document.diagnostics(Effort::Full, &Request { most_per_code: Some(2), ..Request::default() });
    let repeats = found.diagnostics.iter().filter(|one| one.code.name() == "duplicate-map");
    assert_eq!(
        repeats.map(|one| document.text().byte_to_line(one.span.start as usize) + 1).collect_vec(),
        [3, 4]
    );
}
