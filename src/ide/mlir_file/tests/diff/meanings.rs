//! Small static shapes, which one run with symbolic data decides.

use expect_test::expect;

use super::{assert_starts, compared, kernel, row_of};

const SUM: &str = "(%a: memref<4x$T>, %s: $T) -> $T";

fn sum(index: &str, add: &str) -> String {
    format!(
        "%r = affine.for %i = 0 to 4 iter_args(%t = %s) -> $T {{
           %x = affine.load %a[{index}] : memref<4x$T>
           %u = arith.{add} %t, %x : $T
           affine.yield %u : $T
         }}
         return %r : $T"
    )
}

#[test]
fn a_reordered_sum_is_equal_for_integers_and_rounding_for_floats() {
    assert_eq!(compared(SUM, "i32", &sum("%i", "addi"), &sum("3 - %i", "addi")), "equal");
    assert_eq!(compared(SUM, "f32", &sum("%i", "maximumf"), &sum("3 - %i", "maximumf")), "equal");
    assert_starts(&compared(SUM, "f32", &sum("%i", "addf"), &sum("3 - %i", "addf")), "rounding");
    assert_starts(&compared(SUM, "f16", &sum("%i", "mulf"), &sum("3 - %i", "mulf")), "rounding");
    assert_starts(&compared(SUM, "i32", &sum("%i", "addi"), &sum("%i floordiv 2", "addi")), "differs");
}

#[test]
fn a_difference_names_the_element_and_the_read_at_which_the_sides_part() {
    let copy = "%x = affine.load %a[0] : $T\n%y = arith.addi %x, %x : i32\naffine.store %y, %t[%i] : $T";
    let back = "%z = affine.load %t[%i] : $T\naffine.store %z, %a[%i] : $T";
    let apart = format!("affine.for %i = 0 to 4 {{\n{copy}\n}}\naffine.for %i = 0 to 4 {{\n{back}\n}}");
    let fused = format!("affine.for %i = 0 to 4 {{\n{copy}\n{back}\n}}");
    expect!["differs: `%a[1]` is 20, where it was 10. The cause: AFTER's line 3 reads `%a[0]` as line 7 wrote it, where BEFORE's line 3 read the original `%a[0]`"].assert_eq(&compared("(%a: $T, %t: $T)", "memref<4xi32>", &apart, &fused));
}

#[test]
fn branches_on_data_equal_selects_and_maxima() {
    let start = "%c = arith.cmpi sgt, %x, %y : $T";
    let branch = format!(
        "{start}\n%r = scf.if %c -> $T {{ scf.yield %x : $T }} else {{ scf.yield %y : $T }}\nreturn %r : $T"
    );
    let select = format!("{start}\n%r = arith.select %c, %x, %y : $T\nreturn %r : $T");
    let extreme = |op| format!("%r = arith.{op} %y, %x : $T\nreturn %r : $T");
    let signature = "(%x: $T, %y: $T) -> $T";
    assert_eq!(compared(signature, "i32", &branch, &select), "equal");
    assert_eq!(compared(signature, "i32", &select, &extreme("maxsi")), "equal");
    assert_starts(&compared(signature, "i32", &select, &extreme("maxui")), "differs");
}

#[test]
fn an_index_from_data_is_followed_for_all_data() {
    let histogram = |step: &str| {
        format!(
            "scf.for %i = %c0 to %c4 step %c1 {{
               %k = memref.load %keys[%i] : memref<4xindex>
               %n = memref.load %counts[%k] : $T
               %one = arith.constant 1 : i32
               %m = {step} : i32
               memref.store %m, %counts[%k] : $T
             }}"
        )
    };
    let compare = |step| {
        compared(
            "(%keys: memref<4xindex>, %counts: $T)",
            "memref<3xi32>",
            &histogram("arith.addi %n, %one"),
            &histogram(step),
        )
    };
    assert_eq!(compare("arith.addi %one, %n"), "equal");
    assert_starts(&compare("arith.ori %n, %one"), "differs");
}

#[test]
fn tensors_may_become_buffers() {
    let before = kernel(
        "(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>, %c: tensor<2x2xf32>) -> tensor<2x2xf32>",
        "%r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
         return %r : tensor<2x2xf32>",
    );
    let after = |depth: usize| {
        kernel(
            "(%a: memref<2x3xf32>, %b: memref<3x2xf32>, %c: memref<2x2xf32>) -> memref<2x2xf32>",
            &format!(
                "affine.for %k = 0 to {depth} {{ affine.parallel (%i, %j) = (0, 0) to (2, 2) {{
                   %x = affine.load %a[%i, %k] : memref<2x3xf32>
                   %y = affine.load %b[%k, %j] : memref<3x2xf32>
                   %s = affine.load %c[%i, %j] : memref<2x2xf32>
                   %p = arith.mulf %x, %y : f32
                   %t = arith.addf %s, %p : f32
                   affine.store %t, %c[%i, %j] : memref<2x2xf32>
                 }} }}
                 return %c : memref<2x2xf32>"
            ),
        )
    };
    assert_eq!(
        [3, 2, 4].map(|depth| row_of(&before, &after(depth)).witness.map(|it| it.reason)),
        [None, Some("value"), Some("out-of-bounds")]
    );
    assert_eq!(row_of(&before, &after(3)).verdict.name(), "equal");
}

#[test]
fn a_tensor_keeps_its_value_after_an_insertion_into_it() {
    let program = |read: &str| {
        format!(
            "%t = tensor.insert %x into %a[%c1] : $T
             %u = tensor.insert %y into %t[%c1] : $T
             %r = tensor.extract {read}[%c1] : $T
             return %r : f32"
        )
    };
    let compare = |read| {
        compared("(%a: $T, %x: f32, %y: f32) -> f32", "tensor<2xf32>", &program(read), "return %x : f32")
    };
    assert_eq!(compare("%t"), "equal");
    assert_starts(&compare("%u"), "differs");
}

#[test]
fn masked_vectors_leave_out_their_last_lanes() {
    let scalar = "affine.for %i = 0 to 3 {
        %x = affine.load %a[%i] : $T
        %y = arith.mulf %x, %x : f32
        affine.store %y, %a[%i] : $T
    }";
    let vector = |lanes: &str| {
        format!(
            "%pad = ub.poison : f32
             %m = vector.create_mask {lanes} : vector<4xi1>
             %x = vector.mask %m {{ vector.transfer_read %a[%c0], %pad {{in_bounds = [true]}} : $T, vector<4xf32> }} : vector<4xi1> -> vector<4xf32>
             %y = arith.mulf %x, %x : vector<4xf32>
             vector.transfer_write %y, %a[%c0] : vector<4xf32>, $T"
        )
    };
    let compare = |lanes| compared("(%a: $T)", "memref<3xf32>", scalar, &vector(lanes));
    assert_eq!(compare("%c3"), "equal");
    assert_starts(&compare("%c2"), "differs: `%a[2]` is uninitialized");
    assert_eq!(compare("%c4"), "differs: AFTER's line 4 reaches `%a[3]`, outside its shape 3");
}

#[test]
fn blocks_calls_and_swapped_buffers_are_followed() {
    let swapping = "%r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%from = %a, %to = %b) -> ($T, $T) {
        func.call @double(%from, %to) : ($T, $T) -> ()
        scf.yield %to, %from : $T, $T
    }";
    let blocks = "cf.br ^head(%c0, %a, %b : index, $T, $T)
        ^head(%i: index, %from: $T, %to: $T):
        %more = arith.cmpi slt, %i, %c3 : index
        cf.cond_br %more, ^body, ^end
        ^body:
        func.call @double(%from, %to) : ($T, $T) -> ()
        %next = arith.addi %i, %c1 : index
        cf.br ^head(%next, %to, %from : index, $T, $T)
        ^end:
        return";
    let double = "func.func @double(%from: $T, %to: $T) {
        %x = memref.load %from[] : $T
        %y = arith.addi %x, %x : i8
        memref.store %y, %to[] : $T
        return
    }";
    let file = |body: &str| (kernel("(%a: $T, %b: $T)", body) + double).replace("$T", "memref<i8>");
    assert_eq!(row_of(&file(swapping), &file(blocks)).verdict.name(), "equal");
    assert_eq!(
        row_of(&file(swapping), &file(&blocks.replace("%next, %to, %from", "%next, %from, %to")))
            .verdict
            .name(),
        "differs"
    );
}

#[test]
fn a_race_or_a_freed_buffer_is_a_difference() {
    let add = |head: &str| {
        format!(
            "{head} {{\n%x = affine.load %a[0] : $T\n%y = arith.addi %x, %x : i32\naffine.store %y, %a[0] : $T\n}}"
        )
    };
    let raced = compared(
        "(%a: $T)",
        "memref<1xi32>",
        &add("affine.for %i = 0 to 2"),
        &add("affine.parallel (%i) = (0) to (2)"),
    );
    assert_starts(&raced, "differs: two iterations of a parallel loop race on `%a[0]`");
    let freed = "%t = memref.alloc() : $T\nmemref.copy %a, %t : $T to $T\nmemref.dealloc %t : $T\nmemref.copy %t, %a : $T to $T";
    assert_eq!(
        compared("(%a: $T)", "memref<1xi32>", "", freed),
        "differs: AFTER's line 5 uses `%t` after it is freed"
    );
}

#[test]
fn a_store_through_a_selected_memref_reaches_the_one_that_was_chosen() {
    let store = |chosen: &str| format!("{chosen}\nmemref.store %c1, %to[] : $T");
    let selected = store("%is = arith.cmpi ult, %c1, %c2 : index\n%to = arith.select %is, %a, %b : $T");
    let compare = |after: &str| compared("(%a: $T, %b: $T)", "memref<index>", &selected, after);
    assert_eq!(compare(&store("%to = memref.cast %a : $T to $T")), "equal");
    assert_starts(&compare(""), "differs");
}

#[test]
fn packing_equals_padding_and_splitting_and_unpacking_undoes_it() {
    let pack = "%e = tensor.empty() : tensor<2x2x$T>
        %p = linalg.pack %a padding_value(%x : $T) inner_dims_pos = [0] inner_tiles = [2] into %e : tensor<3x$T> -> tensor<2x2x$T>";
    let padded = |low: u8| {
        format!(
            "%q = tensor.pad %a low[{low}] high[{}] {{\n^bb0(%i: index):\ntensor.yield %x : $T\n}} : tensor<3x$T> to tensor<4x$T>
             %p = tensor.expand_shape %q [[0, 1]] output_shape [2, 2] : tensor<4x$T> into tensor<2x2x$T>
             return %p : tensor<2x2x$T>",
            1 - low
        )
    };
    let compare = |low| {
        compared(
            "(%a: tensor<3x$T>, %x: $T) -> tensor<2x2x$T>",
            "f32",
            &format!("{pack}\nreturn %p : tensor<2x2x$T>"),
            &padded(low),
        )
    };
    assert_eq!(compare(0), "equal");
    assert_starts(&compare(1), "differs: `result[0, 0]`");
    let unpacked = format!(
        "{pack}\n%o = tensor.empty() : tensor<3x$T>
         %u = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [2] into %o : tensor<2x2x$T> -> tensor<3x$T>
         return %u : tensor<3x$T>"
    );
    assert_eq!(
        compared("(%a: tensor<3x$T>, %x: $T) -> tensor<3x$T>", "f32", "return %a : tensor<3x$T>", &unpacked),
        "equal"
    );
}
