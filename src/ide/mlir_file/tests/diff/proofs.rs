//! Dynamic and large shapes.

use expect_test::expect;

use super::{assert_starts, compared};

const PRODUCT: &str = "(%a: $T, %b: $T, %c: $T, %n: index)";
const STEP: &str = "%x = affine.load %a[%i, %k] : $T
    %y = affine.load %b[%k, %j] : $T
    %s = affine.load %c[%i, %j] : $T
    %p = arith.mulf %x, %y : f32
    %t = arith.addf %s, %p : f32
    affine.store %t, %c[%i, %j] : $T";

fn product(loops: &[&str]) -> String {
    let heads: String = loops.iter().map(|head| format!("affine.for {head} {{\n")).collect();
    format!("{heads}{STEP}\n{}", "}".repeat(loops.len()))
}

fn tiled(limit: &str) -> String {
    let inner = format!("%k = affine_map<(d) -> (d)>(%kk) to min affine_map<(d)[n] -> ({limit})>(%kk)[%n]");
    product(&["%kk = 0 to %n step 4", "%i = 0 to %n", &inner, "%j = 0 to %n"])
}

#[test]
fn tiling_is_proved_for_all_sizes_and_a_wrong_tile_is_found_at_its_edge() {
    let plain = product(&["%i = 0 to %n", "%j = 0 to %n", "%k = 0 to %n"]);
    let compare = |limit| compared(PRODUCT, "memref<?x?xf32>", &plain, &tiled(limit));
    assert_eq!(compare("d + 4, n"), "equal");
    expect!["differs: with `%a` of 4x4, `%b` of 4x4, `%c` of 4x4, `%n = 4`: `%c[0, 0]` is 108.0, where it was 116.0. The cause: AFTER's line 7 reads the original `%b[2, 0]`, where BEFORE's line 6 read the original `%b[3, 0]`"].assert_eq(&compare("d + 3, n"));
    expect!["differs: with `%a` of 1x1, `%b` of 1x1, `%c` of 1x1, `%n = 1`: AFTER's line 6 reaches `%a[0, 1]`, outside its shape 1x1"].assert_eq(&compare("d + 4"));
}

#[test]
fn a_large_static_shape_gets_a_real_witness_from_one_element() {
    let sized = |k: &str| product(&["%i = 0 to 900", "%j = 0 to 900", k]);
    let compare = |after: &str| compared(PRODUCT, "memref<900x900xf32>", &sized("%k = 0 to 900"), after);
    assert_eq!(compare(&product(&["%k = 0 to 900", "%i = 0 to 900", "%j = 0 to 900"])), "equal");
    assert_starts(&compare(&sized("%k = 1 to 900")), "differs: `%c[0, 0]` is ");
    assert_starts(&compare(&sized("%k = 0 to 901")), "differs: AFTER's line 5 reaches `%a[0, 900]`");
}

fn scale(index: &str) -> String {
    format!(
        "%x = affine.load %a[{index}] : $T\n%y = arith.addi %x, %x : i32\naffine.store %y, %a[{index}] : $T\n"
    )
}

#[test]
fn unrolling_is_right_only_if_the_size_cannot_be_negative() {
    let end = "affine_map<()[n] -> (n floordiv 2 * 2)>()[%n]";
    let body = format!("{}{}", scale("%i"), scale("%i + 1").replace("%x", "%u").replace("%y", "%v"));
    let unrolled = format!(
        "affine.for %i = 0 to {end} step 2 {{\n{body}}}\naffine.for %i = {end} to %n {{\n{}}}",
        scale("%i")
    );
    let plain = format!("affine.for %i = 0 to %n {{\n{}}}", scale("%i"));
    let of_dim = |body: &str| format!("%n = memref.dim %a, %c0 : $T\n{body}");
    assert_eq!(compared("(%a: $T)", "memref<?xi32>", &of_dim(&plain), &of_dim(&unrolled)), "equal");
    expect!["differs: with `%a` of 1, `%n = -1`: AFTER's line 11 reaches `%a[-2]`, outside its shape 1"]
        .assert_eq(&compared("(%a: $T, %n: index)", "memref<?xi32>", &plain, &unrolled));
}

#[test]
fn a_tile_that_was_unrolled_twice_is_proved_and_a_gap_between_its_loops_is_found() {
    let end = |copies| format!("affine_map<()[l] -> (l floordiv {copies} * {copies})>()[%l]");
    let part = |from: &str, to: &str, copies: usize| {
        let copy = |at| {
            let names = |text: String, name| text.replace(name, &format!("{name}{at}"));
            ["%x", "%y"].into_iter().fold(scale(&format!("%t + %i + {at}")), names)
        };
        format!(
            "affine.for %i = {from} to {to} step {copies} {{\n{}}}\n",
            (0..copies).map(copy).collect::<String>()
        )
    };
    let compare = |resumed: &str| {
        let loops = [part("0", &end(25), 25), part(&end(25), &end(5), 5), part(resumed, "%l", 1)].concat();
        let length = "%l = affine.min affine_map<(t)[n] -> (n - t, 64)>(%t)[%n]";
        let tiled = format!("affine.for %t = 0 to %n step 64 {{\n{length}\n{loops}}}");
        let plain = format!("affine.for %i = 0 to %n {{\n{}}}", scale("%i"));
        compared("(%a: $T, %n: index)", "memref<?xi32>", &plain, &tiled)
    };
    assert_eq!(compare(&end(5)), "equal");
    assert_starts(&compare(&end(25)), "differs");
    assert_starts(&compare("affine_map<()[l] -> (l ceildiv 5 * 5)>()[%l]"), "differs");
}

#[test]
fn a_tile_that_was_unrolled_whole_is_proved_unless_one_copy_is_wrong() {
    let compare = |column: fn(usize) -> usize| {
        let copy = |at: usize| {
            let own = scale(&format!("%i * 16 + {}, %j * 16 + {}", at / 16, column(at)));
            own.replace("%x", &format!("%x{at}")).replace("%y", &format!("%y{at}"))
        };
        let nest = |end, body: String| {
            format!("affine.for %i = 0 to {end} {{ affine.for %j = 0 to {end} {{\n{body}}} }}")
        };
        let plain = nest("affine_map<()[n] -> (n * 16)>()[%n]", scale("%i, %j"));
        compared("(%a: $T, %n: index)", "memref<?x?xi32>", &plain, &nest("%n", (0..256).map(copy).collect()))
    };
    assert_eq!(compare(|at| at % 16), "equal");
    assert_starts(&compare(|at| if at == 200 { 9 } else { at % 16 }), "differs");
}

#[test]
fn a_coalesced_loop_is_taken_apart_again() {
    let sizes = "%n = memref.dim %a, %c0 : $T\n%m = memref.dim %a, %c1 : $T";
    let nested =
        format!("{sizes}\naffine.for %i = 0 to %n {{ affine.for %j = 0 to %m {{\n{}}} }}", scale("%i, %j"));
    let flat = |divisor: &str| {
        let body = scale(&format!("%v floordiv symbol({divisor}), %v mod symbol({divisor})"));
        format!("{sizes}\naffine.for %v = 0 to affine_map<()[n, m] -> (n * m)>()[%n, %m] {{\n{body}}}")
    };
    assert_eq!(compared("(%a: $T)", "memref<?x?xi32>", &nested, &flat("%m")), "equal");
    assert_starts(&compared("(%a: $T)", "memref<?x?xi32>", &nested, &flat("%n")), "differs");
}

#[test]
fn a_temporary_may_go_and_its_values_be_computed_again() {
    let square = |at: &str, to: &str| {
        format!("%l{to} = affine.load %a[{at}] : $T\n%{to} = arith.mulf %l{to}, %l{to} : f64\n")
    };
    let sum = "%s = arith.subf %p, %q : f64\naffine.store %s, %out[%i] : $T\n";
    let staged = format!(
        "%t = memref.alloc(%n) : $T
         affine.for %i = 0 to %n {{\n{}affine.store %p, %t[%i] : $T\n}}
         affine.for %i = 1 to %n {{\n%p = affine.load %t[%i] : $T\n%q = affine.load %t[%i - 1] : $T\n{sum}}}",
        square("%i", "p")
    );
    let fused = |other: &str| {
        format!("affine.for %i = 1 to %n {{\n{}{}{sum}}}", square("%i", "p"), square(other, "q"))
    };
    let compare = |other| compared("(%a: $T, %out: $T, %n: index)", "memref<?xf64>", &staged, &fused(other));
    assert_eq!(compare("%i - 1"), "equal");
    assert_starts(&compare("(%i - 1) mod 40"), "differs: with `%a` of 42");
}

#[test]
fn a_size_may_be_loaded() {
    let program = |end: &str| {
        format!(
            "%e = memref.load %sizes[%c1] : memref<2xi32>
             %n = arith.index_cast %e : i32 to index
             %end = {end} : index
             scf.for %i = %c0 to %end step %c1 {{ memref.store %e, %a[%i] : $T }}"
        )
    };
    let compare = |end| {
        compared(
            "(%sizes: memref<2xi32>, %a: $T)",
            "memref<?xi32>",
            &program("arith.addi %n, %c0"),
            &program(end),
        )
    };
    assert_eq!(compare("arith.maxsi %n, %c0"), "equal");
    assert_starts(&compare("arith.maxsi %n, %c1"), "differs: with `%sizes` holding 0");
}

#[test]
fn a_sum_of_dynamic_size_may_be_reordered_but_not_lose_or_repeat_a_term() {
    let total = |element: &str, add: &str, loops: &str| {
        let step = format!(
            "%s = affine.load %sum[] : memref<$T>
             %x = affine.load %a[%i, %j] : memref<?x?x$T>
             %t = arith.{add} %s, %x : $T
             affine.store %t, %sum[] : memref<$T>"
        );
        let [before, after] = ["%i = 0 to %n { affine.for %j = 0 to %n", loops]
            .map(|loops| format!("affine.for {loops} {{\n{step}\n}} }}"));
        compared("(%a: memref<?x?x$T>, %sum: memref<$T>, %n: index)", element, &before, &after)
    };
    assert_eq!(total("i32", "addi", "%j = 0 to %n { affine.for %i = 0 to %n"), "equal");
    assert_starts(&total("f32", "addf", "%j = 0 to %n { affine.for %i = 0 to %n"), "rounding");
    assert_starts(&total("f32", "subf", "%j = 0 to %n { affine.for %i = 0 to %n"), "unknown");
    let capped = "%j = 0 to %n { affine.for %i = 0 to min affine_map<()[n] -> (n, 5000)>()[%n]";
    assert_starts(&total("i32", "addi", capped), "unknown");
}
