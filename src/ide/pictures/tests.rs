use super::*;
use crate::ide::{FileKind, Request, Widths, open};

/// The picture of the last `show` in a file.
fn picture(source: &str, kind: Option<PictureKind>) -> Result<String, String> {
    let map = open(FileKind::Affine, source).map_at(source.rfind("show").unwrap(), &Request::default());
    draw(&map.unwrap(), kind, &Cancel::default())
}

/// The labels in the cells of the last table, as they stand in rows.
fn table(svg: &str) -> String {
    let cells = svg.rsplit(r#"<g class="c">"#).next().unwrap().split("</g>").next().unwrap();
    let cells = cells.split_terminator("</text>").map(|cell| {
        let parts = cell.split('"').collect_vec();
        (parts[3].parse::<i64>().unwrap(), parts[1].parse::<i64>().unwrap(), &parts[4][1..])
    });
    let rows = cells.sorted().chunk_by(|cell| cell.0);
    rows.into_iter().map(|(_, row)| row.map(|cell| cell.2).join(" ")).join(" / ")
}

#[test]
fn a_layout_shows_each_result_where_its_point_is() {
    let drawn = |map: &str| table(&picture(&format!("show {map}"), None).unwrap());
    assert_eq!(drawn("affine_map<(i, j) -> (j * 2 + i)>.on([2, 3])"), "0 2 4 / 1 3 5");
    assert_eq!(drawn("affine_map<(i) -> (i floordiv 2, i mod 2)>.on([-1..2])"), "-1,1 0,0 0,1");
    assert_eq!(
        drawn("affine_map<(a, b, c)[s] -> (a * 4 + b * 2 + c + s)>.on([2, 2, 2, 1..2])"),
        "1 2 / 3 4 / 5 6 / 7 8"
    );
    assert_eq!(
        drawn("affine_map<(i, j) -> (j)>.on([3, 3]).on(affine_set<(i, j) : (i - j >= 0)>)"),
        "0 / 0 1 / 0 1 2"
    );
}

#[test]
fn banks_tell_a_conflict_from_a_swizzle() {
    let plain = picture("show affine_map<(i, j) -> (i, j)>.on([32, 32])", Some(PictureKind::Banks)).unwrap();
    assert!(plain.contains("32-way conflict"));
    let swizzled = picture("show affine_map<(i, j) -> (i * 32 + xor(i, j))>.on([32, 32])", None).unwrap();
    assert!(swizzled.contains("no conflict") && table(&swizzled).starts_with("0 / 1 / 2 / "));
}

#[test]
fn banks_count_words_of_real_widths() {
    let drawn = |map: &str, bytes, vector| {
        let placed = open(FileKind::Affine, &format!("show {map}")).map_at(0, &Request::default()).unwrap();
        draw(&PlacedMap { widths: Widths::new(bytes, vector).ok(), ..placed }, None, &Cancel::default())
            .unwrap()
    };
    assert!(drawn("(32,4):(0,1)", 4, 1).contains("no conflict"));
    assert!(drawn("S<3,3,3> o 0 o (64,64):(64,1)", 2, 8).contains("no conflict"));
    assert!(drawn("(64,64):(64,1)", 2, 8).contains("8-way conflict: lanes 0, 1, 2, ..., 7 ask bank 0"));
    assert!(drawn("(32,32):(33,1)", 2, 1).contains("2-way conflict"));
}

#[test]
fn cells_name_their_thread_and_value() {
    let drawn = |map: &str| table(&picture(&format!("show {map}"), None).unwrap());
    assert_eq!(drawn("(3,2):(2,1).onTile([2, 3])"), "T0 V0 T1 V0 T2 V0 / T0 V1 T1 V1 T2 V1");
    let blocked = "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [1, 2], warpsPerCTA = [2, 1], order = [1, 0]}>";
    assert_eq!(drawn(blocked), "T0 V0 T0 V1 T1 V0 T1 V1 / T2 V0 T2 V1 T3 V0 T3 V1");
    let shared = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 2, order = [1, 0]}>";
    assert_eq!(drawn(&format!("{shared}.on([2, 4])")), "0 1 2 3 / 5 4 7 6");
    assert!(picture(&format!("show {blocked}.on([4096, 4096])"), None).unwrap().len() < 72_000);
}

#[test]
fn an_order_numbers_the_visits() {
    let tiled = "show affine_map<(xo, y, xi) -> (xo * 2 + xi, y)>.on([2, 2, 2])";
    let tiled = picture(tiled, Some(PictureKind::Order)).unwrap();
    assert_eq!(table(&tiled), "0 1 4 5 / 2 3 6 7");
    assert!(!tiled.contains("visited again"));
    let shifted = "show affine_map<(xo, xi) -> (min(xo * 4, 2) + xi)>.on([2, 4])";
    let shifted = picture(shifted, Some(PictureKind::Order)).unwrap();
    assert_eq!(table(&shifted), "0 1 2 3 6 7");
    assert!(shifted.contains("visited again"));
}

#[test]
fn a_picture_of_any_size_fits_in_a_hover() {
    for kind in [PictureKind::Layout, PictureKind::Banks, PictureKind::Order] {
        for size in [1, 25, 32, 33, 48, 4096, 1 << 30] {
            let source =
                format!("show affine_map<(i, j) -> ((i * 7 + j * 3) mod 97, j)>.on([{size}, {size}])");
            let bytes = picture(&source, Some(kind)).unwrap().len();
            assert!(bytes < 72_000, "{kind:?} of {size}: {bytes}");
        }
    }
}

#[test]
fn what_cannot_be_drawn_is_explained() {
    let reason = |map: &str| picture(&format!("param N\nshow {map}"), None).unwrap_err();
    assert!(reason("affine_map<(i) -> (i)>.on([N])").contains("`N`"));
    assert!(reason("affine_map<(i)[n] -> (i + n)>.on([4])").contains("symbol `n`"));
    assert!(reason("affine_map<(i) -> (i)>.on([0])").contains("empty"));
    assert!(
        reason("affine_map<(i) -> (i)>.on([-9000000000000000000..9000000000000000000])")
            .contains("too large")
    );
}

#[test]
fn a_picture_comes_near_the_top_of_a_hover() {
    let illustrated = |text: &str| {
        let mut markdown = text.to_owned();
        super::insert_into_hover(&mut markdown, "IMAGE");
        markdown
    };
    assert_eq!(illustrated("```\nmap\n```\n\nFacts.\n\nMore."), "```\nmap\n```\n\nIMAGE\n\nFacts.\n\nMore.");
    assert!(illustrated("```\nfor y:\n  for x:\n    f(x, y)\n```\n\nCosts.").starts_with("IMAGE\n\n```"));
}
