use super::*;

fn check(body: &str, expected: Expect) {
    expected.assert_eq(&verdicts(body, false));
}

#[test]
fn a_tail_that_only_the_size_decides_is_a_warning() {
    check(
        "scf.for %i = %c0 to %n step %c8 {; %v = vector.load %b[%iB], vector<8xf32>; }",
        expect![[r#"
        only if %n mod 8 == 0
        4: requires: this load is in bounds only if `%n mod 8 == 0`; `%n = 1` reaches index 7 in dimension 0 of `%b`, whose size is 1"#]],
    );
    check(
        "affine.for %i = 0 to %n step 4 {; affine.for %j = 0 to 4 {; %p = arith.addi %i, %j : index
        %c = arith.cmpi sle, %p, %n : index; scf.if %c {; memref.store %x, %b[%pB]; }; }; }",
        expect![[r#"
            only if %n mod 4 == 0
            8: requires: this store is in bounds only if `%n mod 4 == 0`; `%n = 1` reaches index 1 in dimension 0 of `%b`, whose size is 1"#]],
    );
    check(
        "affine.for %i = 0 to %n step 4 {; affine.store %x, %b[%i + 1B]; }",
        expect![[r#"
        only if %n mod 4 != 1
        4: requires: this store is in bounds only if `%n mod 4 != 1`; `%n = 1` reaches index 1 in dimension 0 of `%b`, whose size is 1"#]],
    );
}

#[test]
fn what_a_caller_can_prevent_is_only_a_condition() {
    check(
        "affine.for %i = 0 to %k {; affine.store %x, %b[%iB]; affine.store %x, %a[%iA]; }
        memref.store %x, %b[%c3B]; memref.store %x, %a[%kA]; affine.store %x, %b[symbol(%n) - 1B]",
        expect![[r#"
            only if %n >= %k
            only if %k <= 8
            only if %n >= 4
            only if %k >= 0 and %k <= 7
            only if %n >= 1"#]],
    );
}

#[test]
fn an_assertion_counts_as_known() {
    let tiled = "scf.for %i = %c0 to %n step %c8 {; %v = vector.load %b[%iB], vector<8xf32>; }";
    let test = "%r = arith.remui %n, %c8 : index; %ok = arith.cmpi eq, %r, %c0 : index";
    check(&format!("{test}; cf.assert %ok, \"whole tiles\"; {tiled}"), expect!["safe"]);
    check(&format!("cf.assert %flag, \"whole tiles\"; {tiled}"), expect!["only if %n mod 8 == 0"]);
}

#[test]
fn an_access_has_to_stay_inside_the_buffer_behind_its_view() {
    let strided = "memref<8x8xf32, strided<[10, 1]>>";
    check(
        &format!(
            "%v = memref.reinterpret_cast %m to offset: [0], sizes: [8, 8], strides: [10, 1] : memref<8x8xf32> to {strided}
            affine.for %i = 0 to 8 {{; affine.store %x, %v[%i, 0] : {strided}; affine.store %x, %v[0, %i] : {strided}; }}"
        ),
        expect![[r#"
            out of bounds
            safe
            5: out-of-bounds: this store reaches element 70 of the allocation of `%m`, which has 64, when `%i = 7`"#]],
    );
    let tile = "memref<4xf32, strided<[1], offset: ?>>";
    check(
        &format!(
            "scf.for %i = %c0 to %n step %c4 {{; %t = memref.subview %b[%i] [4] [1] : memref<?xf32> to {tile}
            memref.store %x, %t[%c0] : {tile}; memref.store %x, %t[%c3] : {tile}; }}"
        ),
        expect![[r#"
            only if %n mod 4 == 0
            safe
            only if %n mod 4 == 0
            4: requires: this slice is in bounds only if `%n mod 4 == 0`; `%n = 1` reaches index 3 in dimension 0 of `%b`, whose size is 1"#]],
    );
    check(
        "%p = x.pointer : memref<f32>
        %v = memref.reinterpret_cast %p to offset: [0], sizes: [8], strides: [1] : memref<f32> to memref<8xf32>
        memref.store %x, %v[%c3A]",
        expect!["unknown: the size of the allocation behind `%p` is not known"],
    );
}

#[test]
fn a_witness_that_may_not_be_reached_is_no_finding() {
    check(
        "%q = arith.shrsi %c3, %k : index; %c = arith.cmpi sge, %q, %c8 : index; scf.if %c {; memref.store %x, %a[%qA]; }
        affine.for %i = 0 to 8 {; %y = affine.load %a[%iA]; %j = x.index %y : index; memref.store %x, %a[%jA]; }
        scf.if %flag {; memref.store %x, %a[%c8A]; memref.store %x, %a[%c4A]; }",
        expect![[r#"
            unknown: it depends on `%q`, a result of `arith.shrsi` that is not followed
            safe
            unknown: it depends on `%j`, a result of `x.index` that is not followed
            unknown: it runs under a condition, or in a region, that is not read
            safe"#]],
    );
}

#[test]
fn copies_atomics_and_nests_are_accesses() {
    check(
        "memref.copy %a, %b : memref<8xf32> to memref<?xf32>
        %old = memref.atomic_rmw addf %x, %a[%c8] : (f32, memref<8xf32>) -> f32
        linalg.generic {indexing_maps = [affine_map<(i) -> (i * 2)>, affine_map<(i) -> (i)>], iterator_types = [\"parallel\"]} \
        ins(%b : memref<?xf32>) outs(%a : memref<8xf32>) {; ^bb0(%p: f32, %q: f32):; linalg.yield %p : f32; }",
        expect![[r#"
            only if %n >= 8
            out of bounds
            only if %n >= 15
            4: out-of-bounds: this op reaches index 8 in dimension 0 of `%a`, whose size is 8"#]],
    );
}

#[test]
fn a_hover_ends_with_the_verdict() {
    let body = "scf.for %i = %c0 to %n step %c8 {; %v = vector.lo$0ad %b[%iB], vector<8xf32>; }";
    expect!["**In bounds only if** `%n mod 8 == 0`; `%n = 1` reaches index 7 in dimension 0 of `%b`, whose size is 1."].assert_eq(hover(&program(body)).lines().last().unwrap());
}

#[test]
fn a_size_that_a_view_takes_from_elsewhere_is_not_the_buffers_own() {
    check(
        "%v = memref.reinterpret_cast %b to offset: [0], sizes: [%k], strides: [1] : memref<?xf32> to memref<?xf32>
        affine.for %i = 0 to %k {; affine.store %x, %v[%iB]; }",
        expect!["only if %n >= %k"],
    );
}

#[test]
fn a_view_that_may_be_larger_than_its_source_is_not_safe() {
    let store = "affine.for %i = 0 to 8 {; affine.store %x, %v[%iA]; }";
    let choice = "%w = memref.cast %b : memref<?xf32> to memref<8xf32>; %v = arith.select %flag, %a, %w : memref<8xf32>";
    let bytes = |size| {
        format!(
            "%r = memref.alloc() : memref<{size}xi8>; %v = memref.view %r[%c4][] : memref<{size}xi8> to memref<8xf32>"
        )
    };
    let verdict = |view: &str| verdicts(&format!("{view}; {store}"), false);
    assert_eq!(verdict("%v = memref.cast %b : memref<?xf32> to memref<8xf32>"), "only if %n >= 8");
    assert!(verdict(choice).starts_with("unknown") && verdict(&bytes(35)).starts_with("unknown"));
    assert_eq!(verdict(&bytes(36)), "safe");
}
