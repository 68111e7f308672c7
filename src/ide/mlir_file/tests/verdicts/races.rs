use super::*;

fn races(body: &str) -> String {
    findings(&program(body))
        .iter()
        .filter_map(|finding| finding.split_once("race: "))
        .map(|(_, own)| own)
        .join("\n")
}

const PARALLEL: &str = "scf.parallel (%i) = (%c0) to (%c4) step (%c1) {";

#[test]
fn a_race_names_two_iterations_and_the_element() {
    expect!["two iterations of the `affine.parallel` race: `%i = 0, %j = 1` writes `%a[1]`, and `%i = 1, %j = 0` writes it too"]
        .assert_eq(&races("affine.parallel (%i, %j) = (0, 0) to (4, 4) {; affine.store %x, %a[%i + %jA]; }"));
    expect!["two iterations of the `scf.parallel` race: `%i = 0` reads `%a[1]`, and `%i = 1` writes it"]
        .assert_eq(&races(&format!(
            "{PARALLEL}; %v = vector.load %a[%iA], vector<2xf32>; memref.store %x, %a[%iA]; }}"
        )));
}

#[test]
fn atomics_reductions_and_the_callers_choices_are_no_races() {
    let atomic = "%old = memref.atomic_rmw addf %x, %a[%c0] : (f32, memref<8xf32>) -> f32";
    for body in [
        &format!("{PARALLEL}; {atomic}; }}"),
        "%r = affine.parallel (%i) = (0) to (8) reduce (\"addf\") -> f32 {; %y = affine.load %a[%iA]; affine.yield %y : f32; }",
        &format!("{PARALLEL}; %j = arith.muli %i, %k : index; memref.store %x, %b[%jB]; }}"),
        &format!(
            "{PARALLEL}; %j = arith.addi %i, %k : index; %y = memref.load %b[%jB]; memref.store %y, %b[%iB]; }}"
        ),
        &format!("{PARALLEL}; memref.store %x, %a[%iA]; x.barrier; %y = memref.load %a[%c0A]; }}"),
    ] {
        assert_eq!(races(body), "", "{body}");
    }
    assert_ne!(races(&format!("{PARALLEL}; {atomic}; %y = memref.load %a[%c0A]; }}")), "");
}

#[test]
fn inserted_tiles_may_not_overlap() {
    let tiles = |size: usize| {
        races(&format!(
            "%t = tensor.empty() : tensor<16xf32>; %s = tensor.empty() : tensor<{size}xf32>
            %r = scf.forall (%i) = (0) to (12) step (4) shared_outs(%out = %t) -> (tensor<16xf32>) {{; scf.forall.in_parallel {{
            tensor.parallel_insert_slice %s into %out[%i] [{size}] [1] : tensor<{size}xf32> into tensor<16xf32>; }}; }}"
        ))
    };
    assert_eq!(tiles(4), "");
    expect!["two iterations of the `scf.forall` race: `%i = 0` writes `%out[4]`, and `%i = 4` writes it too"]
        .assert_eq(&tiles(5));
}

#[test]
fn a_parallel_iterator_has_to_index_the_output() {
    let sum = |kinds: &str| {
        races(&format!(
            "linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = [{kinds}]}} \
            ins(%m : memref<8x8xf32>) outs(%a : memref<8xf32>) {{; ^bb0(%p: f32, %q: f32):; linalg.yield %p : f32; }}"
        ))
    };
    assert_eq!(sum("\"parallel\", \"reduction\""), "");
    expect!["two iterations that differ in a `parallel` loop race: `d0 = 0, d1 = 0` writes `%a[0]`, and `d0 = 0, d1 = 1` writes it too"].assert_eq(&sum("\"reduction\", \"parallel\""));
}

#[test]
fn a_nest_may_race_through_its_body() {
    let storing = |index: &str| {
        races(&format!(
            "linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = [\"parallel\"]}} outs(%a : memref<8xf32>) {{
            ^bb0(%p: f32):; %i = linalg.index 0 : index; affine.store %p, %b[{index}B]; linalg.yield %p : f32; }}"
        ))
    };
    assert_eq!(storing("%i"), "");
    expect!["two iterations that differ in a `parallel` loop race: `d0 = 0` writes `%b[0]`, and `d0 = 1` writes it too"].assert_eq(&storing("%i floordiv 2"));
}

const SHARED: &str = "memref<8xf32, #gpu.address_space<workgroup>>";

/// Two blocks of four threads. `S]` ends the subscripts of their `%tile`, and `%other` is the thread `3 - %tx`.
fn launch(body: &str) -> String {
    format!(
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1) \
        threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) workgroup(%tile : {SHARED}) {{
        %other = arith.subi %c3, %tx : index; {}; gpu.terminator; }}",
        body.replace("S]", &format!("] : {SHARED}"))
    )
}

#[test]
fn a_barrier_orders_the_threads_of_one_block() {
    let (store, load) = ("memref.store %x, %tile[%txS]", "%y = memref.load %tile[%otherS]");
    expect!["two threads race: `%tx = 0` writes `%tile[0]`, and `%tx = 3` reads it"]
        .assert_eq(&races(&launch(&format!("{store}; {load}"))));
    assert_eq!(races(&launch(&format!("{store}; gpu.barrier; {load}"))), "");
    let looped =
        |end| launch(&format!("scf.for %i = %c0 to %k step %c1 {{; {store}; gpu.barrier; {load}; {end}; }}"));
    expect!["two threads race: `%tx = 0, %i = 0` reads `%tile[3]`, and `%tx = 3, %i = 1` writes it"]
        .assert_eq(&races(&looped("")));
    assert_eq!(races(&looped("gpu.barrier")), "");
    expect!["two threads race: `%bx = 0, %tx = 0` writes `%a[0]`, and `%bx = 1, %tx = 0` writes it too"]
        .assert_eq(&races(&launch("memref.store %x, %a[%txA]")));
}

#[test]
fn a_barrier_that_may_not_run_proves_nothing() {
    let body = launch(
        "memref.store %x, %tile[%txS]; scf.if %flag {; gpu.barrier; }; %y = memref.load %tile[%otherS]",
    );
    expect!["Whether its threads race is **unknown**: a barrier inside `scf.if` may not run (line 6)."]
        .assert_eq(hover(&program(&body.replace("gpu.launch", "gpu.$0launch"))).lines().last().unwrap());
}

#[test]
fn a_kernel_of_unknown_size_races_only_if_two_threads_do() {
    let kernel = |index: &str| {
        races(&format!(
            "%t = gpu.thread_id x; %g = gpu.block_id x; %i = affine.apply affine_map<(t, g) -> ({index})>(%t, %g)
            memref.store %x, %b[%iB]"
        ))
    };
    assert_eq!(kernel("g * 256 + t"), "");
    expect!["two threads race: `%g = 0, %t = 0` writes `%b[0]`, and `%g = 0, %t = 1` writes it too"]
        .assert_eq(&kernel("g * 256 + t floordiv 2"));
}

#[test]
fn an_access_gives_its_stride_across_threads() {
    let text =
        hover(&program(&launch("scf.for %i = %c0 to %c4 step %c1 {; %y = memref.lo$0ad %m[%i, %txM]; }")));
    expect!["Stride along `%i`: 8 elements. Stride across the threads `%tx`: 1 element, coalesced."]
        .assert_eq(text.lines().find(|line| line.starts_with("Stride")).unwrap());
}

#[test]
fn threads_that_start_a_loop_at_their_own_id_share_its_iterations() {
    let launch = "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {";
    let found = races(&format!(
        "{launch}; scf.for %i = %tx to %c8 step %c4 {{; memref.store %x, %a[%c1A]; gpu.barrier; }}; gpu.terminator; }}"
    ));
    assert!(found.starts_with("two threads"), "{found}");
}

#[test]
fn a_race_has_to_be_one_that_the_program_can_reach() {
    let asserted = "%small = arith.cmpi sle, %n, %c1 : index; cf.assert %small, \"n\"";
    for body in [
        format!("{asserted}; scf.parallel (%i) = (%c0) to (%n) step (%c1) {{; memref.store %x, %a[%c0A]; }}"),
        format!("{PARALLEL}; %t = gpu.alloc() : memref<8xf32>; memref.store %x, %t[%c0A]; }}"),
    ] {
        assert_eq!(races(&body), "", "{body}");
    }
}

#[test]
fn a_loop_is_not_parallel_on_evidence_that_is_missing() {
    let overlapping = "memref<8x8xf32, affine_map<(i, j) -> (i * 4 + j)>>";
    for body in [
        "affine.for %i = 0 to 7 {; %y = affine.load %a[%iA]; + affine.store %y, %a[%i + 1A]; }".to_owned(),
        "affine.for %i = 0 to 7 {; affine.store %x, %m[%i, symbol(%k)M]; gpu.barrier; }".to_owned(),
        format!(
            "%t = memref.alloc() : {overlapping}; affine.for %i = 0 to 8 {{; affine.for %j = 0 to 8 {{; affine.store %x, %t[%i, %j] : {overlapping}; }}; }}"
        ),
    ] {
        assert!(!verdicts(&body, true).starts_with("%i true"), "{body}");
    }
}
