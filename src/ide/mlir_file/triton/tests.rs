use expect_test::{Expect, expect};
use itertools::Itertools;

use crate::ide::{Effort, FileKind, Request, open};
use crate::text::{Span, TextEdit};

/// The hover at the last place where each of some words stands.
fn hovers(source: &str, words: &[&str], expected: Expect) {
    let document = open(FileKind::Mlir, source);
    let hover = |word: &&str| {
        let found = document.hover(source.rfind(word).unwrap() + 1, &Request::default());
        let markdown = found.map_or("none".to_owned(), |hover| hover.markdown);
        markdown.lines().filter(|line| !line.is_empty() && !line.starts_with("```")).join("\n  ") + "\n"
    };
    expected.assert_eq(&words.iter().map(hover).join(""));
}

const KERNEL: &str = "
tt.func @kernel(%A: !tt.ptr<f16>, %K: i32, %M: i32) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %pid = tt.get_program_id x : i32
  %top = arith.muli %pid, %c64 : i32
  %tops = tt.splat %top : i32 -> tensor<64xi32>
  %r = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>
  %rows = arith.addi %tops, %r : tensor<64xi32>
  %column = tt.expand_dims %rows {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %grid = tt.broadcast %column : tensor<64x1xi32> -> tensor<64x32xi32>
  %Ks = tt.splat %K : i32 -> tensor<64x32xi32>
  %starts = arith.muli %grid, %Ks : tensor<64x32xi32>
  %c = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32>
  %row = tt.expand_dims %c {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %cs = tt.broadcast %row : tensor<1x32xi32> -> tensor<64x32xi32>
  %offsets = arith.addi %starts, %cs : tensor<64x32xi32>
  %As = tt.splat %A : !tt.ptr<f16> -> tensor<64x32x!tt.ptr<f16>>
  %p = tt.addptr %As, %offsets : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
  %Ms = tt.splat %M : i32 -> tensor<64x32xi32>
  %step = arith.constant dense<32> : tensor<64x32xi32>
  %inside = arith.cmpi slt, %grid, %Ms : tensor<64x32xi32>
  %always = arith.cmpi slt, %cs, %step : tensor<64x32xi32>
  %mask = arith.andi %inside, %always : tensor<64x32xi1>
  %last:2 = scf.for %k = %c0 to %K step %c32 iter_args(%q = %p, %s = %p) -> (tensor<64x32x!tt.ptr<f16>>, tensor<64x32x!tt.ptr<f16>>) : i32 {
    %x = tt.load %q, %mask : tensor<64x32x!tt.ptr<f16>>
    %next = tt.addptr %q, %step : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
    %ks = tt.splat %k : i32 -> tensor<64x32xi32>
    %faster = tt.addptr %s, %ks : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
    scf.yield %next, %faster : tensor<64x32x!tt.ptr<f16>>, tensor<64x32x!tt.ptr<f16>>
  }
  %after = tt.trans %last#0 {order = array<i32: 1, 0>} : tensor<64x32x!tt.ptr<f16>> -> tensor<32x64x!tt.ptr<f16>>
  %eight = arith.constant dense<8> : tensor<64x32xi32>
  %wrapped = arith.remsi %cs, %eight : tensor<64x32xi32>
  %runs = tt.addptr %As, %wrapped : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
  %prime = arith.constant dense<-766435501> : tensor<64x32xi32>
  %hash = arith.muli %grid, %prime : tensor<64x32xi32>
  %scattered = tt.addptr %As, %hash : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
  tt.return
}";

#[test]
fn a_count_of_tiles_reads_as_one_division() {
    let kernel = "
tt.func @kernel(%A: !tt.ptr<f16>, %K: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c31 = arith.constant 31 : i32
  %c32 = arith.constant 32 : i32
  %sum = arith.addi %K, %c31 : i32
  %tiles = arith.divsi %sum, %c32 : i32
  %any = arith.cmpi sgt, %tiles, %c0 : i32
  %x = tt.load %A, %any : !tt.ptr<f16>
  scf.for %k = %c0 to %tiles step %c1 : i32 {
    %p = tt.addptr %A, %k : !tt.ptr<f16>, i32
  }
  tt.return
}";
    hovers(
        kernel,
        &["tt.load", "%p ="],
        expect![[r#"
            %A
              The mask lets through the elements with `(%K + 31) floordiv 32 >= 1`.
              `i32` index arithmetic is taken not to overflow.
              `tt.load`: Reads at each pointer that the mask lets through.
            %p = %A + %k
              where `%k in 0..((%K + 31) floordiv 32)`
              `i32` index arithmetic is taken not to overflow.
        "#]],
    );
}

#[test]
fn pointers_compose_through_a_loop() {
    hovers(
        KERNEL,
        &["%top =", "%r =", "%p =", "tt.load", "%faster =", "%after", "%runs", "%scattered"],
        expect![[r#"
            %top = %pid * 64, in 0..
              where `%pid in 0..`
              `i32` index arithmetic is taken not to overflow.
            %r[i] = i
              where `i in 0..64`
            %p[i, j] = %A + (%pid * 64 + i) * %K + j
              where `i in 0..64`, `j in 0..32`, `%pid in 0..`
              Along `i`, the stride is `%K`. Along `j`, all 32 elements are contiguous.
              `i32` index arithmetic is taken not to overflow.
            %q[i, j] = %A + %k + (%pid * 64 + i) * %K + j
              where `i in 0..64`, `j in 0..32`, `%k in 0..%K step 32`, `%K in 1..`, `%pid in 0..`
              Along `i`, the stride is `%K`. Along `j`, all 32 elements are contiguous.
              The mask lets through the elements with `i + %pid * 64 < %M`.
              `i32` index arithmetic is taken not to overflow.
              `tt.load`: Reads at each pointer that the mask lets through.
            %faster[i, j] = %s[i, j] + %k
              where `i in 0..64`, `j in 0..32`, `%k in 0..%K step 32`
              Along `i`, no contiguity is proved. Along `j`, no contiguity is proved.
            %after[i, j] = %A + max(%K ceildiv 32, 0) * 32 + i + (%pid * 64 + j) * %K
              where `i in 0..32`, `j in 0..64`, `%pid in 0..`
              Along `i`, all 32 elements are contiguous. Along `j`, the stride is `%K`.
              `i32` index arithmetic is taken not to overflow.
            %runs[i, j] = %A + j mod 8
              where `i in 0..64`, `j in 0..32`
              Along `i`, the address stays the same. Along `j`, runs of 8 elements are contiguous.
            %scattered[i, j] = %A + %hash[i, j]
              where `i in 0..64`, `j in 0..32`
              Along `i`, no contiguity is proved. Along `j`, no contiguity is proved.
              `i32` index arithmetic is taken not to overflow.
        "#]],
    );
}

const MOVES: &str = "
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#down = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 2], warpsPerCTA = [4, 1], order = [0, 1]}>
#pairs = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#listed = #ttg.linear<{register = [[0, 2], [0, 1], [0, 4], [16, 0], [32, 0]], lane = [[0, 8], [0, 16], [0, 32], [1, 0], [2, 0]], warp = [[4, 0], [8, 0]], block = []}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#swizzled = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @moves(%t: tensor<64x64xf16, #rows>, %small: tensor<8xf16, #ttg.slice<{dim = 0, parent = #rows}>>) {
  %a = ttg.convert_layout %t : tensor<64x64xf16, #rows> -> tensor<64x64xf16, #listed>
  %b = ttg.convert_layout %t : tensor<64x64xf16, #rows> -> tensor<64x64xf16, #pairs>
  %c = ttg.convert_layout %t : tensor<64x64xf16, #rows> -> tensor<64x64xf16, #down>
  %m = ttg.local_alloc %t : (tensor<64x64xf16, #rows>) -> !ttg.memdesc<64x64xf16, #plain, #smem>
  %d = ttg.local_load %m : !ttg.memdesc<64x64xf16, #plain, #smem> -> tensor<64x64xf16, #down>
  ttg.local_store %d, %n : tensor<64x64xf16, #down> -> !ttg.memdesc<64x64xf16, #swizzled, #smem, mutable, 3x64x64>
  tt.return
}";

#[test]
fn encodings_say_who_holds_what() {
    hovers(
        MOVES,
        &["#rows =", "#ttg.slice", "#swizzled", "%d ="],
        expect![[r#"
        #rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
          **On `64x64`.** In 4 warps of 32 lanes, each thread holds 32 elements, 8 contiguous along dim 1. Nothing is replicated.
          register = [[0, 1], [0, 2], [0, 4], [16, 0], [32, 0]]
          lane     = [[0, 8], [0, 16], [0, 32], [1, 0], [2, 0]]
          warp     = [[4, 0], [8, 0]]
        #ttg.slice<{dim = 0, parent = #rows}>
          **On `8`.** In 4 warps of 32 lanes, each thread holds 8 elements, 8 contiguous along dim 0. Each element is replicated over 32 lanes x 4 warps.
          register = [[1], [2], [4]]
          lane     = [[0], [0], [0], [0], [0]]
          warp     = [[0], [0]]
        #swizzled = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
          **On `64x64`.** The elements lie in runs of 8 contiguous along dim 1, and the rows are swizzled.
          offset   = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [1, 8], [2, 16], [4, 32], [8, 0], [16, 0], [32, 0]]
        **8-way bank conflict**: lanes 0, 1, 2, ..., 7 ask bank 0 for 8 different words.
          A lane moves 8 elements of 2 bytes at a time. This counts plain loads and stores on 32 banks; a backend may find a matrix instruction, such as `ldmatrix`, instead.
    "#]],
    );
}

#[test]
fn moves_say_what_they_cost() {
    let hints = open(FileKind::Mlir, MOVES).inlay_hints(Span::new(0, MOVES.len()), &Request::default());
    expect!["within each thread, within each warp, through shared memory, no bank conflict, 8-way bank conflict, no bank conflict"].assert_eq(&hints.iter().map(|hint| &hint.label).join(", "));
}

const FAULTS: &str = "
#a = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [1, 0]}>
#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [0, 1]}>
#c = #triton_gpu.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [1, 0], CTAsPerCGA = [1, 1], CTASplitNum = [1, 1], CTAOrder = [1, 0]}>
#bad = #ttg.blocked<{sizePerThread = [3], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#new = #ttg.amd_wmma<{version = 2}>
#operand = #ttg.dot_op<{opIdx = 1, parent = #ttg.amd_wmma<{ctaLayout = {warp = []}}>, kWidth = 16}>
#own = #ttg.slice<{dim = 0, parent = #own}>
#stages = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
tt.func private @f(tensor<32x4xf32, #b>, tensor<48x4xf32, #a>, tensor<48x4xf32, #a>, tensor<4xf32, #bad>, tensor<4xf32, #ttg.slice<{dim = 0, parent = #new}>>,
  tensor<4xf32, #ttg.slice<{dim = 2, parent = #a}>>, !ttg.memdesc<3xi64, #stages, #ttg.shared_memory>, !ttg.memdesc<3x1xi64, #stages>)
// -----
#d = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 1], order = [1, 0]}>
";

#[test]
fn faults_are_named_once_at_their_place() {
    let findings = open(FileKind::Mlir, FAULTS).diagnostics(Effort::Full, &Request::default()).diagnostics;
    let lines = findings
        .iter()
        .map(|one| format!("{} at `{}`: {}\n", one.severity.name(), &FAULTS[one.span.range()], one.message));
    expect![[r#"
        information at `#b`: `#b` is another spelling of `#a` on `32x4`
        information at `#c`: `#c` is the same as `#a`
        error at `sizePerThread = [3]`: `sizePerThread` is 3, which is no power of two
        information at `#ttg.amd_wmma`: the encoding `#ttg.amd_wmma` is not known, so what uses it is not analysed
        warning at `tensor<48x4xf32, #a>`: the shape [48, 4] holds 48, which is no power of two
        error at `dim = 2`: `dim` is 2, but the parent has 2 dims
    "#]].assert_eq(&lines.collect::<String>());
}

#[test]
fn edits_give_what_a_fresh_open_gives_and_no_hover_panics() {
    let (mut random, request) = (fastrand::Rng::with_seed(4), Request::default());
    for source in [KERNEL, MOVES, FAULTS].repeat(8) {
        let mut document = open(FileKind::Mlir, source);
        for _ in 0..4 {
            let (at, from) =
                (random.usize(..document.text().len_bytes() - 8), random.usize(..source.len() - 8));
            let edit = TextEdit::replace(
                Span::new(at, at + random.usize(..4)),
                &source[from..from + random.usize(..8)],
            );
            document = document.edited(&edit);
            let fresh = open(FileKind::Mlir, &document.text().to_string());
            let [edited, fresh] = [&document, &fresh].map(|one| {
                (
                    one.diagnostics(Effort::Full, &request).diagnostics,
                    one.hover(at, &request).map(|hover| hover.markdown),
                )
            });
            assert_eq!(edited, fresh);
        }
    }
}
