//! Regions, counts and maps are worked out without visiting points. Here they are compared with a visit.

use fastrand::Rng;
use itertools::Itertools;

use super::{findings, lowered, shown, with_cursor};
use crate::ide::{LoweringForm, Request};
use crate::schedule::Tail;

/// A chain of directives on `x` and `y`, and the loops that it leaves.
fn chain(rng: &mut Rng, tails: &[Tail]) -> (String, Vec<String>) {
    let (mut text, mut loops) = (String::new(), vec!["x".to_owned(), "y".to_owned()]);
    for step in 0..rng.usize(0..4) {
        rng.shuffle(&mut loops);
        match (rng.u8(0..5), &loops.clone()[..]) {
            (0, [a, b, ..]) => text += &format!(".reorder({a}, {b})"),
            (1, [a, b, ..]) => {
                text += &format!(".fuse({a}, {b}, t{step})");
                loops.splice(..2, [format!("t{step}")]);
            }
            (_, all) => {
                text += &format!(
                    ".split({}, o{step}, i{step}, {}, {})",
                    all[0],
                    rng.u8(1..6),
                    tails[rng.usize(..tails.len())].name()
                );
                loops.splice(..1, [format!("o{step}"), format!("i{step}")]);
            }
        }
    }
    (text, loops)
}

#[test]
fn regions_and_counts_agree_with_the_stores() {
    let (mut rng, mut compared) = (Rng::with_seed(7), 0);
    for _ in 0..80 {
        let (consumer, loops) = chain(&mut rng, &[Tail::GuardWithIf]);
        let (producer, _) = chain(&mut rng, &[Tail::RoundUp, Tail::ShiftInwards, Tail::GuardWithIf]);
        let text = format!(
            "f(x, y) = x\ng(x, y) = f(x, y) + f(x + 1, y + 2)\noutput g({}, {})\ng.serial(x){consumer}\n$0f.compute_at(g, {}){}{producer}\nshow f.region()",
            rng.u8(1..12),
            rng.u8(1..12),
            loops[0],
            if rng.bool() { ".store_root()" } else { "" },
        );
        let plain = text.replace("$0", "");
        if !findings(&plain).is_empty() {
            continue;
        }
        let stores = lowered(&plain, LoweringForm::Stores);
        let of_f =
            stores.lines().filter_map(|line| line.strip_prefix("f(")?.strip_suffix(')')?.split_once(", "));
        let points: Vec<[i64; 2]> = of_f.map(|(x, y)| [x.parse().unwrap(), y.parse().unwrap()]).collect();
        let (document, offset) = with_cursor(&text);
        let hover = document.hover(offset, &Request::default()).unwrap().markdown.replace(',', "");
        assert!(hover.contains(&format!("Computes {} point", points.len())), "{plain}\n{hover}");
        let region = shown(&plain).remove(0);
        let ends: Vec<i64> =
            region.split([',', '.', '[', ']', ' ']).filter_map(|end| end.parse().ok()).collect();
        // A tile wholly past the end gives an inverted box, in which a fuse may store anywhere.
        if !(producer.contains("fuse") && consumer.contains("split")) {
            assert!(
                points.iter().all(|[x, y]| (ends[0]..ends[1]).contains(x) && (ends[2]..ends[3]).contains(y)),
                "{plain}\n{region}"
            );
        }
        compared += 1;
    }
    assert!(compared > 50);
}

#[test]
fn guards_visit_each_point_once() {
    let mut rng = Rng::with_seed(8);
    for _ in 0..30 {
        let (directives, _) = chain(&mut rng, &[Tail::GuardWithIf]);
        let (width, height) = (rng.usize(1..12), rng.usize(1..12));
        let text = format!(
            "f(x, y) = x\noutput f({width}, {height})\nf.serial(x){directives}\nshow f.iterationMap().isBijective([{width}, {height}])"
        );
        assert_eq!(shown(&text), ["true"], "{text}");
        let stores = lowered(&text, LoweringForm::Stores);
        assert_eq!([stores.lines().count(), stores.lines().unique().count()], [width * height; 2], "{text}");
    }
}
