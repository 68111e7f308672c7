use super::*;

fn check(body: &str, expected: Expect) {
    expected.assert_eq(&verdicts(body, true));
}

#[test]
fn a_dependence_names_its_accesses_its_element_and_its_distance() {
    check(
        "affine.for %i = 0 to 6 {; affine.for %j = 0 to 8 {; %y = affine.load %m[%i, %jM]; affine.store %y, %m[%i + 2, %jM]; }; }
        affine.for %i = 0 to %n {; %y = affine.load %b[%iB]; affine.store %y, %b[symbol(%n) - 1 - %iB]; }",
        expect![[r#"
            %i false `%m[%i + 2, %j]` (line 6) writes `%m[2, 0]` at `%i = 0, %j = 0`, and `%m[%i, %j]` (line 5) reads it at `%i = 2, %j = 0`. The distance is always 2 iterations
            %j true
            %i false `%b[-%i + %n - 1]` (line 11) writes `%b[1]` at `%i = 0`, and `%b[%i]` (line 10) reads it at `%i = 1`, when `%n = 2`. The distance there is 1 iteration"#]],
    );
}

#[test]
fn two_views_of_one_buffer_overlap_and_two_arguments_do_not() {
    check(
        "%flat = memref.collapse_shape %m [[0, 1]] : memref<8x8xf32> into memref<64xf32>
        affine.for %i = 0 to 7 {; %y = affine.load %flat[%i * 8 + 8] : memref<64xf32>; affine.store %y, %m[%i, 0M]; }
        affine.for %i = 0 to 7 {; %y = affine.load %flat[%i * 8 + 9] : memref<64xf32>; affine.store %y, %m[%i, 0M]; }
        affine.for %i = 0 to 7 {; %y = affine.load %a[%i + 1A]; affine.store %y, %b[%iB]; }",
        expect![[r#"
            %i false `%flat[%i * 8 + 8]` (line 5) reads `%m[1, 0]` at `%i = 0`, and `%m[%i, 0]` (line 6) writes it at `%i = 1`. The distance is always 1 iteration
            %i true
            %i true"#]],
    );
}

#[test]
fn what_a_loop_allocates_is_its_own_and_what_it_carries_is_not() {
    check(
        "affine.for %i = 0 to 8 {; %t = memref.alloc() : memref<8xf32>; affine.store %x, %t[0A]; memref.dealloc %t : memref<8xf32>; }
        %r = affine.for %i = 0 to 8 iter_args(%sum = %x) -> f32 {; affine.yield %sum : f32; }",
        expect![[r#"
            %i true
            %i false it carries `%sum`"#]],
    );
}

#[test]
fn what_is_not_known_is_never_parallel() {
    check(
        "affine.for %i = 0 to 8 {; %y = x.touch %a : memref<8xf32>; }
        affine.for %i = 0 to 8 {; func.call @g() : () -> (); }
        affine.for %i = 0 to 8 {; %j = x.index %i : index; memref.store %x, %a[%jA]; }
        %s = arith.select %flag, %b, %b : memref<?xf32>
        affine.for %i = 0 to 8 {; %y = affine.load %s[%i + 1B]; affine.store %y, %b[%iB]; }
        affine.for %i = 0 to 8 {; scf.if %flag {; affine.store %x, %a[0A]; }; }
        affine.for %i = 0 to 8 {; scf.if %flag {; affine.store %x, %a[%iA]; }; %y = x.pure %x : f32; }",
        expect![[r#"
            %i unknown two accesses to `%a` may meet: which elements `x.touch` touches is not known (line 4)
            %i unknown what `func.call` does to memory is not known (line 7)
            %i unknown two accesses to `%a` may meet: it depends on `%j`, a result of `x.index` that is not followed (line 11)
            %i unknown `%b` and `%s` may be the same memory (line 16)
            %i unknown two accesses to `%a` may meet: it runs under a condition, or in a region, that is not read (line 20)
            %i true"#]],
    );
}

#[test]
fn two_mentions_of_a_global_and_a_stride_of_zero_are_one_place() {
    check(
        "affine.for %i = 0 to 7 {; %g = memref.get_global @g : memref<8xf32>; %h = memref.get_global @g : memref<8xf32>
        %y = affine.load %g[%iA]; affine.store %y, %h[%i + 1A]; }
        %z = x.buffer : memref<8xf32, strided<[0]>>
        affine.for %i = 0 to 8 {; affine.store %x, %z[%i] : memref<8xf32, strided<[0]>>; }",
        expect![[r#"
            %i false `%h[%i + 1]` (line 7) writes `%h[1]` at `%i = 0`, and `%g[%i]` (line 6) reads it at `%i = 1`. The distance is always 1 iteration
            %i false `%z[%i]` (line 11) writes `%z at offset 0` at `%i = 0`, and `%z[%i]` (line 11) writes it at `%i = 1`. The distance there is 1 iteration"#]],
    );
}

#[test]
fn a_nest_says_how_it_may_be_reordered() {
    let nest = |read: &str| {
        let body = format!(
            "affine.f$0or %t = 0 to 4 {{; affine.for %i = 1 to 7 {{; affine.for %j = 1 to 7 {{
            %y = affine.load %m[{read}M]; affine.store %y, %m[%i, %jM]; }}; }}; }}"
        );
        hover(&program(&body))
            .lines()
            .filter(|line| line.contains("nterchang") || line.contains("tiled"))
            .join("\n")
    };
    expect!["`%t`, `%i` and `%j` may be interchanged in any way, and tiled together."]
        .assert_eq(&nest("%i, %j"));
    expect![[r#"
        - Legal interchanges: `%i` with `%j`.
        - Interchanging `%t` with `%i` is illegal: `%m[%i - 1, %j]` (line 6) reads `%m[1, 1]` at `%t = 0, %i = 2, %j = 1`, and `%m[%i, %j]` (line 7) writes it at `%t = 1, %i = 1, %j = 1`.
        - Interchanging `%t` with `%j` is illegal: `%m[%i - 1, %j]` (line 6) reads `%m[1, 1]` at `%t = 0, %i = 2, %j = 1`, and `%m[%i, %j]` (line 7) writes it at `%t = 1, %i = 1, %j = 1`.
        - May be tiled together: `%i` and `%j`."#]].assert_eq(&nest("%i - 1, %j"));
}

#[test]
fn an_unrolled_body_is_decided_within_the_budget() {
    let unrolled = |last: usize| {
        let pair = |n| {
            format!(
                "%y{n} = affine.load %b[%i * 300 + {}B]; affine.store %x, %b[%i * 300 + {}B]; ",
                2 * n + 1,
                2 * n
            )
        };
        let body = format!(
            "affine.for %i = 0 to 8 {{; {}affine.store %x, %b[%i * 300 + {last}B]; }}",
            (0..150).map(pair).join("")
        );
        verdicts(&body, true)
    };
    expect!["%i true"].assert_eq(&unrolled(3));
    expect!["%i false `%b[%i * 300 + 577]` (line 304) writes `%b[577]` at `%i = 0`, and `%b[%i * 300 + 277]` (line 280) reads it at `%i = 1`. The distance is always 1 iteration"].assert_eq(&unrolled(577));
}
