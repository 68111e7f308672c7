//! GPU layouts in `.affine` files. `$0` marks the cursor.

use expect_test::{Expect, expect};
use itertools::Itertools;

use crate::ide::{Effort, FileKind, Request, open};
use crate::syntax::affine_file::format;
use crate::text::Span;

/// What is shown, and then the findings.
fn check(source: &str, expected: Expect) {
    let (document, request) = (open(FileKind::Affine, source), Request::default());
    let shown = document.shown(&request).into_iter().filter_map(|shown| {
        Some(format!(
            "{}{}\n",
            shown.value.ok()?,
            shown.note.map(|note| format!(": {note}")).unwrap_or_default()
        ))
    });
    let findings = document.diagnostics(Effort::Full, &request).diagnostics.into_iter().map(|finding| {
        let (severity, place) = (finding.severity.name(), &source[finding.span.range()]);
        format!("{severity} {} at `{place}`: {}\n", finding.code.name(), finding.message)
    });
    expected.assert_eq(&shown.chain(findings).join(""));
}

fn hover(source: &str) -> String {
    open(FileKind::Affine, &source.replace("$0", ""))
        .hover(source.find("$0").unwrap(), &Request::default())
        .unwrap()
        .markdown
}

/// The title and the new text of each action against conflicts, which has to make every assertion hold.
fn remedies(source: &str) -> String {
    let (text, request) = (source.replace("$0", ""), Request::default());
    let document = open(FileKind::Affine, &text);
    let fixes = document.refactorings(Span::empty_at(source.find("$0").unwrap()), &request);
    let described = fixes.into_iter().filter(|fix| fix.title.contains("no conflicts")).map(|fix| {
        assert_eq!(document.edited(&fix.edits[0]).errors(&request), []);
        format!("{}\n  {}\n", fix.title, fix.edits[0].text)
    });
    described.collect()
}

#[test]
fn layouts_are_read_as_they_are_printed() {
    check(
        "param M
show [(4, (2, 3)):(2, (1, 8)), 8:-1, (_4,_8):(_8,_-1), ((8,2),):((4,1),), (M * 2):1, (M,(M + 1) * 2):(1,M)]
show [Sw<3,3,3> o _0 o (_8,_64):(_64,_1), Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1), S<1,0,-2> o 1 o 4:1]
show [(4,2):(1,10).compose([2, 1]), S<3,3,3> o 0 o (8,64):(64,1).compose([1, 0]), S<1,0,-2> o 1 o 4:1.compose([0])]
show true ? (8:1) : (4:2)
show [coalesce((2,4):(1,2)) == (2,4):(1,2), 4:1 == 8:1, (2,4):(4,1) == affine_map<(i, j) -> (i * 4 + j)>]
show (4,(2,3)):(2,1)
show (4,2):(2,1,8)
show (4,0):(1,4)
show S<3,3,2> o 0 o 64:1
assert (4,2):(1,4) == (4,2):(2,1)",
        expect![[r#"
            [(4,(2,3)):(2,(1,8)), 8:-1, (4,8):(8,-1), ((8,2)):((4,1)), (M * 2):1, (M,(M + 1) * 2):(1,M)]
            [S<3,3,3> o 0 o (8,64):(64,1), S<3,3,3> o 0 o (8,64):(64,1), S<1,0,-2> o 1 o 4:1]
            [[12], [72], [5]]
            8:1
            [true, false, true]
            error bad-layout at `1`: the stride `1` is one number, but the shape `(2,3)` is a tuple; a shape and its stride need the same structure
            error bad-layout at `(2,1,8)`: the stride `(2,1,8)` has 3 modes, but the shape `(4,2)` has 2; a shape and its stride need the same structure
            error bad-layout at `0`: this size is 0, but a mode has at least 1 element
            error bad-layout at `S<3,3,2> o 0 o 64:1`: `S<3,3,2>` is no swizzle: a shift of 2 is less than its 3 bits, so the bits that it reads and writes overlap
            error assert-failed at `(4,2):(1,4) == (4,2):(2,1)`: the assertion is false: at `d0 = 0, d1 = 1`, the left side is `4` and the right side `1`
        "#]],
    );
}

#[test]
fn the_words_of_layouts_stay_free_as_names() {
    check(
        "param S = 1, o = 2, _4 = 5, size = 3
input image(8): uint8
cosize(x) = image(x)
output cosize(8)
show [S<3,3,3> o, S<3,3,3> o - 1, true ? _4 : size, false ? (1):(2), true ? false ? 1:2:3]",
        expect![[r#"
            [true, 3, true, true, 3, true, 5, 2, 2]
        "#]],
    );
}

#[test]
fn the_formatter_leaves_pasted_layouts_alone() {
    let tidy = "#a = Sw<3,3,3> o _0 o (_8,(_2,_4)):(_8,(_-1,_2))
show size((4,2):(1,4)) == 8
#e = #ttg.slice<{dim = 0, parent = #b}>
show #e.on([4])
";
    assert_eq!(format(tidy), []);
    assert_eq!(format("show  8:1\n").len(), 1);
}

#[test]
fn the_algebra_names_what_fails() {
    check(
        "show composition((4,2):(1,10), (3,2):(1,2))
show composition((4,6):(1,10), 2:6)
show composition((4,6):(1,10), 6:1)
show complement((2,2):(1,3), 12)
show complement((4,2):(1,2))
show left_inverse((2,2):(1,0))
show left_inverse((2,2):(2,3))
show cosize(S<1,0,1> o 0 o 3:1)
show logical_divide(8:1, [2, 2])
show tile_to_shape((8,8):(8,1), [16, 12])
show tile_to_shape(S<3,3,3> o 0 o (8,64):(64,1), [128, 128], [1, 0])
show zipped_divide(affine_map<(i, j) -> (i * 8 + j)>.on([4, 8]), [2, 4])",
        expect![[r#"
            (3,2):(1,2)
            2:6
            2:1
            3
            S<3,3,3> o 0 o ((8,16),(64,2)):((64,1024),(1,512))
            ((2,4),(2,2)):((8,1),(16,4))
            warning bad-layout at `composition((4,2):(1,10), (3,2):(1,2))`: CuTe's `(3,2):(1,2)` is not the composition of `(4,2):(1,10)` with `(3,2):(1,2)`: at `[2, 1]` it gives 4, and the composition 10
            error bad-layout at `composition((4,6):(1,10), 2:6)`: the mode `2:6` cannot be composed with `(4,6):(1,10)`: a stride of 6 reaches the mode `4:1`, and is neither below 4 nor a multiple of 4
            error bad-layout at `composition((4,6):(1,10), 6:1)`: the mode `6:1` cannot be composed with `(4,6):(1,10)`: the mode `4:1` gives 4 of the 6 elements, and 4 does not divide 6
            warning bad-layout at `complement((2,2):(1,3), 12)`: `(2,2):(1,3)` and CuTe's complement of it, `2:6`, leave a gap: together they never reach 2
            error bad-layout at `complement((4,2):(1,2))`: `(4,2):(1,2)` has no complement: its mode `4:1` spans 4, but the next stride, of `2:2`, is only 2
            warning bad-layout at `left_inverse((2,2):(1,0))`: CuTe's `2:1` is no left inverse of `(2,2):(1,0)`: the index `[2]` comes back as 0
            error bad-layout at `left_inverse((2,2):(2,3))`: `(2,2):(2,3)` has no left inverse: the stride of its mode `2:3` is no positive multiple of 2, the next smaller one
            warning bad-layout at `cosize(S<1,0,1> o 0 o 3:1)`: CuTe's cosize, 3, leaves out the swizzle: at `[2]` the layout gives 3
            error bad-layout at `logical_divide(8:1, [2, 2])`: the tiler has 2 modes, but `8:1` has only 1
            error bad-layout at `tile_to_shape((8,8):(8,1), [16, 12])`: mode 1 of the block, `8:1`, has size 8, which does not divide 12
        "#]],
    );
}

#[test]
fn params_stand_where_the_result_does_not_depend_on_them() {
    check(
        "param M, N, K
assume K mod 8 == 0
show [coalesce((M,N):(1,M)), size((M,N):(N,1)), cosize((M,N):(1,M)), right_inverse((M,N):(1,M))]
show zipped_divide((M,N):(N,1), [4, 8])
show composition((K,N):(N,1), 4:2)
show composition((M,N):(N,1), 4:1)
show logical_product(M:1, 4:1)",
        expect![[r#"
            [(M * N):1, M * N, M * N, (M * N):1]
            ((4,8),(M ceildiv 4,N ceildiv 8)):((N,1),(N * 4,8))
            4:(N * 2)
            unknown: the layout depends on whether `4 <= M`; say which with `assume`
            (M,4):(1,M)
        "#]],
    );
}

#[test]
fn a_hover_gives_the_layout_of_a_map() {
    let layout = |map: &str| {
        hover(&format!("param N\n#$0m = {map}"))
            .split_once("As a CuTe layout: ")
            .map(|(_, rest)| rest.to_owned())
    };
    let is = |map: &str, expected: &str| assert_eq!(layout(map), Some(format!("`{expected}`.")), "{map}");
    is("affine_map<(t) -> (t mod 4 * 32 + t floordiv 4)>.on([128])", "((4,32)):((32,1))");
    is("affine_map<(i, j) -> (i * N + j)>.on([4, N])", "(4,N):(N,1)");
    is(
        "affine_map<(r, c) -> (r * 64 + xor(c floordiv 8, r) * 8 + c mod 8)>.on([8, 64])",
        "S<3,3,3> o 0 o (8,64):(64,1)",
    );
    assert_eq!(layout("affine_map<(t) -> (min(t, 1000))>.on([1024])"), None);
    assert_eq!(layout("affine_map<(t) -> (t + 1)>.on([8])"), None);
}

#[test]
fn conflicts_count_words() {
    check(
        "param K
show [32:0.bankConflicts(4), 32:1.bankConflicts(1), 32:32.bankConflicts(4), 32:33.bankConflicts(4), 32:33.bankConflicts(2)]
show [affine_map<(t, k) -> (t * 2 + k)>.bankConflicts(4), affine_map<(t, k) -> (t + k * K)>.on([32, K]).bankConflicts(4)]
show [32:4.sectors(4, 4), (32,8):(1,1).sectors(4), 32:1024.sectors(4)]
show (32,K):(1,1).sectors(4)
show 32:K.bankConflicts(4)
show 32:8.bankConflicts(4, 8)
assert (32,8):(64,8).bankConflicts(2, 8) == 1",
        expect![[r#"
            [1, 1, 32, 1, 1]
            [2, 1]
            [16, 5, 32]
            unknown: this needs a domain of constant size; give one with `.on(...)`
            unknown: it may depend on the value of `K`
            error precondition at `bankConflicts(4, 8)`: a lane would move 8 x 4 bytes, but the most is 16; count the rest in a further dim
            error assert-failed at `(32,8):(64,8).bankConflicts(2, 8) == 1`: the assertion is false: the left side is `8` and the right side `1`; at `d1 = 0`, lanes 0, 1, 2, ..., 7 ask bank 0 for 8 different words
        "#]],
    );
    assert!(
        hover("show 32:33.bank$0Conflicts(4, 4)").contains("starts at element 33, which is no multiple of 4")
    );
}

#[test]
fn an_action_ends_the_conflicts_of_all_asserted_accesses() {
    let accesses = "
#rows = affine_map<(t, k) -> (t floordiv 8 + k * 4, t mod 8 * 8)>.on([32, 16])
#read = #tile.compose(affine_map<(t, k) -> (t, k * 8)>.on([32, 8]))
assert #tile.compose(#rows).bankConflicts(2, 8) == 1
assert #read.bankConflicts(2, 8) == 1";
    let of_layout = remedies(&format!("#$0tile = (64,64):(64,1){accesses}"));
    expect![[r#"
        Swizzle `#tile` with `S<3,3,3>`: no conflicts, no more memory
          S<3,3,3> o 0 o (64,64):(64,1)
        Pad `#tile` from 64 to 72: no conflicts, 504 more elements
          (64,64):(72,1)
    "#]]
    .assert_eq(&of_layout);
    assert_eq!(remedies(&format!("#tile = (64,64):(64,1){accesses}$0")), of_layout);
    expect![[r#"
        Swizzle `#tile` with `S<3,3,3>`: no conflicts, no more memory
          affine_map<(r, c) -> (xor(r * 64 + c, (r mod 8) * 8))>.on([64, 64])
        Pad `#tile` from 64 to 72: no conflicts, 504 more elements
          affine_map<(r, c) -> (r * 72 + c)>.on([64, 64])
    "#]]
    .assert_eq(&remedies(&format!("#$0tile = affine_map<(r, c) -> (r * 64 + c)>.on([64, 64]){accesses}")));
    assert_eq!(remedies(&format!("#$0tile = (64,64):(72,1){accesses}")), "");
}

#[test]
fn encodings_give_maps_and_name_their_faults() {
    check(
        "#b = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8],
  warpsPerCTA = [2, 1], order = [1, 0]}>
show #b.on([4, 32]).bases()
show #ttg.slice<{dim = 0, parent = #b}>
show #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16], isTransposed = true}>.on([16, 16]).bases()
show #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 2, order = [1, 0], CGALayout = [[1, 0]]}>.on([4, 4]).bases()
show #ttg.amd_rotating_shared<{vec = 1, perPhase = 1, maxPhase = 2, order = [1, 0]}>.on([8, 4]).bases()
show #b.on([4, 24])
show #b.on([4])
show #ttg.blocked<{sizePerThread = [3], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
show #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1]}>
show #ttg.linear<{register = [[1]], lane = [[4]], warp = [], block = []}>
show #ttg.slice<{dim = 0, parent = #missing}>
show #ttg.padded_shared<[32:+4] {order = [1, 0]}>.on([4, 4])",
        expect![[r#"
            [[[0, 1], [0, 16]], [[0, 2], [0, 4], [0, 8], [1, 0], [2, 0]], [[0, 0]]]
            #ttg.slice<{dim = 0, parent = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], order = [1, 0]}>}>
            [[[0, 1], [0, 2]], [[1, 0], [2, 0], [4, 0], [8, 0], [0, 4], [0, 8]], []]
            [[[0, 1], [0, 2], [1, 2]], [[2, 0]]]
            [[[0, 1], [0, 2], [1, 1], [2, 1], [4, 0]]]
            unknown: the encoding `#ttg.padded_shared` is not known, so what uses it is not analysed
            error bad-layout at `[4, 24]`: the shape [4, 24] holds 24, which is no power of two
            error bad-layout at `[4]`: the encoding has rank 2, but the shape [4] has rank 1
            error bad-layout at `sizePerThread = [3]`: `sizePerThread` is 3, which is no power of two
            error bad-layout at `#ttg.blocked`: `#ttg.blocked` needs the field `order`
            error bad-layout at `#ttg.linear`: the bases span 8 elements, but leave some of them to nobody
            error undefined-name at `#missing`: `#missing` is not defined
            information bad-layout at `#ttg.padded_shared`: the encoding `#ttg.padded_shared` is not known, so what uses it is not analysed
        "#]],
    );
}
