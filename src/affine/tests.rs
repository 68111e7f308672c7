use super::*;

fn d(position: usize) -> Expr {
    Expr::dim(position)
}

fn map(dims: &[&str], symbols: &[&str], results: Vec<Expr>) -> Map {
    Map::new(Space::named(dims, symbols).unwrap(), results).unwrap()
}

#[test]
fn folding_keeps_values() {
    for seed in 0..300 {
        let mut generator = crate::solve::tests::generate::Generator::new(seed);
        generator.has_huge_constants = false;
        let (a, b, divisor) = (generator.expr(3), generator.expr(2), generator.rng.i64(1..13));
        let point = Point::of_dims((0..3).map(|_| generator.rng.i64(-50..50)).collect());
        let (x, y, n) = (a.evaluate(&point).unwrap(), b.evaluate(&point).unwrap(), i128::from(divisor));
        let folded =
            [a.minus(&b), a.times(divisor), a.floordiv(divisor), a.ceildiv(divisor), a.modulo(divisor)];
        let expected = [x - y, x * n, x.div_euclid(n), -(-x).div_euclid(n), x.rem_euclid(n)];
        assert_eq!(
            folded.map(|expr| expr.unwrap().evaluate(&point).unwrap()),
            expected,
            "{a}, {b}, {divisor}"
        );
    }
}

#[test]
fn only_a_true_remainder_folds_to_mod() -> Result<()> {
    let multiple = d(0).floordiv(Expr::symbol(0))?.times(Expr::symbol(0))?;
    assert_eq!(d(0).minus(&multiple)?.to_string(), "d0 mod s0");
    assert_eq!(d(0).plus(multiple.minus(1)?)?.to_string(), "d0 + (d0 floordiv s0) * s0 - 1");
    Ok(())
}

#[test]
fn nothing_wraps_or_grows_unseen() -> Result<()> {
    assert_eq!(d(0).times(1 << 62)?.times(4), Err(Error::Overflow));
    assert_eq!(d(0).plus(i64::MIN)?.to_string(), "d0 + (-9223372036854775807 - 1)");
    let doubled = (0..20).try_fold(d(0), |expr, _| expr.floordiv(2)?.plus(expr.modulo(3)?));
    assert!(matches!(doubled, Err(Error::Limit { most: MAX_NODES, .. })));
    Ok(())
}

#[test]
fn printed_names_never_clash() -> Result<()> {
    let shift = map(&["i"], &["n"], vec![d(0).plus(Expr::symbol(0))?]);
    assert_eq!(shift.compose(&shift)?.to_string(), "affine_map<(i)[n, n_1] -> (i + n_1 + n)>");
    let sized = map(&["x"], &[], vec![d(0).times(Expr::Param(Param::new("i")))?]);
    assert_eq!(sized.compose(&shift)?.to_string(), "affine_map<(i_1)[n] -> ((i_1 + n) * i)>");
    Ok(())
}

#[test]
fn composition_carries_both_domains() -> Result<()> {
    let inner = map(&["i"], &[], vec![d(0).floordiv(4)?]).on_shape(&[Range::new(-2, 40)])?;
    let outer = Map::identity(1)?.on_shape(&[Range { start: None, end: Some(8.into()) }])?;
    let expected =
        "affine_map<(i) -> (i floordiv 4)>.on([-2..40]).on(affine_set<(i) : (-(i floordiv 4) + 7 >= 0)>)";
    assert_eq!(outer.compose(&inner)?.to_string(), expected);
    Ok(())
}

#[test]
fn constraints_read_as_a_person_writes_them() -> Result<()> {
    let readable = |constraint: Constraint| constraint.readable(&["i", "j"], &["n"]);
    assert_eq!(readable(Constraint::less(&d(0), Expr::symbol(0))?), "i < n");
    assert_eq!(readable(Constraint::at_least(&d(0), d(1).plus(2)?)?), "i >= j + 2");
    assert_eq!(readable(Constraint::equal(&Expr::Const(3), d(1).modulo(4)?)?), "j mod 4 == 3");
    Ok(())
}

#[test]
fn a_hash_is_the_same_on_every_run_and_platform() -> Result<()> {
    let hash = crate::hash::structural_hash(
        &map(&["i"], &[], vec![d(0).modulo(Expr::Param(Param::new("T")))?]),
        false,
    );
    expect_test::expect!["772c9f45a90cd9a8"].assert_eq(&format!("{hash:016x}"));
    Ok(())
}
