//! Halide's own classes.

use super::*;

fn generator(members: &str, body: &str) -> String {
    format!(
        "#include \"Halide.h\"\nstruct G : Halide::Generator<G> {{
        Input<Buffer<float, 1>> in{{\"in\"}}; Output<Buffer<float, 1>> out{{\"out\"}};
        void generate() {{ {body} }}\nVar x; {members} }};\nHALIDE_REGISTER_GENERATOR(G, first)\n"
    )
}

#[test]
fn a_generator_is_configured_generated_and_scheduled() {
    let members = "Func edge; Input<float> *gain; void configure() { gain = add_input<float>(\"gain\"); }
        void schedule() { edge.compute_at(out, x).vectorize(_0, natural_vector_size<float>()); }";
    let text =
        generator(members, "edge = BoundaryConditions::repeat_edge(in); out(x) = edge(x - 1) * *gain;");
    assert_eq!(found(&text), "");
    assert!(nest(&text).contains("vectorized _0.i in 0..8"), "{}", nest(&text));
}

#[test]
fn an_output_has_its_declared_type_and_a_definition() {
    assert_eq!(found(&generator("", "out(x) = x;")), "type `out(x)`");
    assert_eq!(found(&generator("", "")), "bad-definition `G`");
}

#[test]
fn a_python_generator_has_params_and_inputs() {
    let text = "import halide as hl\n# affine-ls: param(lanes=LANES)\n@hl.generator()\nclass G:\n    lanes = hl.GeneratorParam(4)
    src = hl.InputBuffer(hl.UInt(8), 1)\n    out = hl.OutputBuffer(hl.UInt(8), 1)\n    def generate(self):\n        x = hl.Var()
        self.out[x] = self.src[x] + 1\n        self.out.vectorize(x, self.lanes, hl.TailStrategy.GuardWithIf)\n";
    assert!(nest(&text.replace("LANES", "16")).contains("in 0..16"));
    assert_eq!(found(&text.replace("LANES", "0")), "bad-factor `self.lanes`");
    assert_eq!(found(&text.replace("lanes=LANES", "lane=2")), "undefined-name `lane=2`");
}

#[test]
fn each_realize_is_checked_with_the_schedule_and_the_sizes_of_its_time() {
    let text = cpp("f(x) = x; f.realize({3}); f.vectorize(x, 4); f.realize({8}); g(x) = f(x + 1);");
    assert_eq!(found(&text), "");
    assert!(found(&text.replace("{8}", "{3}")).starts_with("out-of-bounds"));
}

#[test]
fn a_buffer_in_memory_has_its_shape() {
    let text = cpp("Buffer<int> in(8); in.set_min(-1); f(x) = in(x - 1) + in(x + 1); f.realize({6});");
    assert_eq!(found(&text), "");
    assert_eq!(found(&text.replace("{6}", "{7}")), "out-of-bounds `in(x + 1)`");
    assert_eq!(found(&text.replace("realize({6})", "compile_jit()")), "");
}

#[test]
fn a_variable_is_known_by_its_name_or_else_by_its_declaration() {
    assert_eq!(found(&cpp("f(x) = x; f.parallel(Var(\"x\"));")), "");
    assert_eq!(
        found(&cpp_with("Func make() { Var u; Func h; h(u) = u; return h; }", "Var u; make().parallel(u);")),
        "unknown-loop `u`"
    );
}

#[test]
fn a_placement_waits_for_its_funcs_and_its_level() {
    let late = "LoopLevel level; f.compute_at(level); f(x, y) = x; g(x, y) = f(x, y); level.set({g, y}); g.realize({4, 4});";
    let plain = "f(x, y) = x; f.compute_at(g, y); g(x, y) = f(x, y); g.realize({4, 4});";
    assert!(nest(&cpp(plain)).contains("produce f"));
    assert_eq!(nest(&cpp(late)), nest(&cpp(plain)));
    assert_eq!(found(&cpp(&late.replace("level.set({g, y});", ""))), "bad-placement `level`");
}

#[test]
fn the_placeholder_stands_for_the_other_dimensions() {
    let text = cpp(
        "ImageParam in(Int(32), 3); f(x, _) = in(x, _); f(x, _) += 1; f.parallel(f.args()[2]); f.update().parallel(_1);",
    );
    assert_eq!(found(&text), "");
    assert_eq!(found(&text.replace("(_1)", "(_2)")), "unknown-loop `_2`");
}

#[test]
fn what_a_directive_gives_can_be_scheduled() {
    let text = cpp("RDom r(0, 16); RVar ro, ri; f(x) = x; g() = 0; g() += f(r);
        Func part = g.update().split(r, ro, ri, 4).rfactor(ro, y); part.compute_root().update().parallel(y); g.realize();");
    assert_eq!(found(&text), "");
    assert!(nest(&text).contains("parallel y in 0..4"), "{}", nest(&text));
}

#[test]
fn a_func_is_defined_before_it_is_read() {
    assert_eq!(found(&cpp("g(x) = f(x);")), "bad-definition `f(x)`");
    assert_eq!(found(&python("f[x] = x\nf.vectorise(x, 4)")), "undefined-name `vectorise`");
}

#[test]
fn a_function_that_nothing_calls_is_checked_on_its_own() {
    let text = "#include \"Halide.h\"\nFunc twice(ImageParam in) { Var x, y; Func f; f(x) = x; f.unroll(y); return f; }";
    assert_eq!(found(text), "unknown-loop `y`");
}

#[test]
fn an_older_generator_returns_its_output_from_build() {
    let text = "struct G : Halide::Generator<G> { Func build() { Var x; Func f, g; f(x) = x; g(x) = x; return f; } };";
    assert!(nest(text).starts_with("produce f") && !nest(text).contains("produce g"));
}

#[test]
fn an_assertion_about_the_target_is_passed_and_another_ends_the_run() {
    let asserting =
        |condition| found(&generator("", &format!("assert({condition}); out(x) = in(x); out.unroll(_0);")));
    assert!(asserting("get_target().has_feature(Target::NoAsserts)").ends_with("unknown-loop `_0`"));
    assert_eq!(asserting("1 > 2"), "unsupported-directive `assert(1 > 2)`");
}

#[test]
fn what_halide_refuses_at_run_time_is_found() {
    let cases = [
        ("f.realize({4}); f(x) += 1;", "bad-definition `f(x)`"),
        ("g.define_extern(\"e\", {g}, Int(32), 1);", "bad-definition `{g}`"),
        ("Pipeline(f).add_requirement(x > 0);", "bad-definition `x > 0`"),
        ("Buffer<float> out = f.realize({4});", "type `f.realize({4})`"),
        ("Buffer<int> a(4), b(4); f.realize({a, b});", "arity `f.realize({a, b})`"),
        ("ImageParam in(Int(32), 1); in.set(Buffer<int>(4, 4));", "arity `in.set(Buffer<int>(4, 4))`"),
        ("Func h({UInt(8), Int(32)}, 1, \"h\"); h(x) = {x, x};", "type `h(x)`"),
        ("Func h(Int(32), 1, \"h\"); h.define_extern(\"e\", {}, Int(32), {x, y});", "arity `{x, y}`"),
        ("Func h({Int(8), Int(8)}, 1, \"h\"); h.define_extern(\"e\", {}, {Int(8)}, 1);", "type `{Int(8)}`"),
        (
            "f.memoize(EvictionKey(1)).memoize(EvictionKey(2)); g(x) = f(x); f.compute_root();",
            "bad-placement `EvictionKey(2)`",
        ),
        ("g(x) = {x, x}; g.output_buffers()[1].dim(0).set_stride(2).set_min(4);", "bad-definition `set_min`"),
    ];
    for (body, expected) in cases {
        assert_eq!(found(&cpp(&format!("f(x) = x; {body}"))), expected);
    }
}

#[test]
fn an_extern_stage_keeps_its_dimensions_and_is_never_vectorized() {
    let after = |rest| found(&cpp(&format!("f.define_extern(\"e\", {{}}, Int(32), {{x, y}}); {rest}")));
    assert!(after("g(x) = f(x);").ends_with("arity `f(x)`"));
    assert!(after("f.vectorize(x, 4);").ends_with("illegal-loop-kind `vectorize`"));
    assert_eq!(after("f.parallel(y); g(x) = f(x, 0);"), after(""));
}

#[test]
fn funcs_without_a_name_run_in_the_order_of_their_reads() {
    let body = "z(x) = x; a(x) = x; f(x) = z(x) + a(x); z.compute_root(); a.compute_root(); f.realize({4});";
    assert!(nest(&cpp(&format!("Func z, a; {body}"))).starts_with("produce z"));
    assert!(nest(&cpp(&format!("Func z(\"z\"), a(\"a\"); {body}"))).starts_with("produce a"));
}
