use expect_test::{Expect, expect};
use itertools::Itertools;

use super::*;
use crate::ide::findings::apply;

pub(super) const MAPS: &str = "
    /// The side of a tile.
    param T = 4
    /// Splits an index, <b>twice</b>.
    #split = affine_map<(i) -> (i floordiv T, i mod T)>
    #join = affine_map<(o, r) -> (o * T + r)>
";

#[track_caller]
fn check_hover(line: &str, expected: Expect) {
    let (document, cursor) = with_cursor(&format!("{MAPS}{line}"));
    let hover = document.hover(cursor, &Request::default()).unwrap();
    expected.assert_eq(&format!("[{}]\n{}\n", text_at(&document, hover.span), hover.markdown));
}

#[test]
fn hover_on_a_name_gives_its_value_and_documentation() {
    check_hover(
        "show #sp$0lit",
        expect![[r#"
            [#split]
            ```affine
            #split = affine_map<(i) -> (i floordiv 4, i mod 4)>
            ```

            Splits an index, \<b\>twice\</b\>.

            The results lie in `[.., 0..4]`. Injective.
        "#]],
    );
    check_hover(
        "show affine_map<(i) -> (i * $0T)>",
        expect![[r#"
        [T]
        ```affine
        param T = 4
        ```

        The side of a tile.
    "#]],
    );
    check_hover(
        "param W\nassume W mod 8 == 0\nshow W$0",
        expect![[r#"
        [W]
        ```affine
        param W
        assume W mod 8 == 0
        ```

        An unknown size of at least 1.
    "#]],
    );
}

#[test]
fn hover_on_a_step_gives_the_value_so_far() {
    check_hover(
        "#same = affine_map<(k) -> (k)>\n#both$0 = #join.compose(#split)",
        expect![[r#"
        [#both]
        ```affine
        #both = affine_map<(i) -> ((i floordiv 4) * 4 + i mod 4)>
        ```

        Simplifies to
        ```affine
        affine_map<(i) -> (i)>
        ```

        The identity.

        Equal to `#same`.
    "#]],
    );
    check_hover(
        "show #join.com$0pose(#split).on([8]).bounds()",
        expect![[r#"
            [compose]
            ```affine
            affine_map<(i) -> ((i floordiv 4) * 4 + i mod 4)>
            ```

            Simplifies to
            ```affine
            affine_map<(i) -> (i)>
            ```

            The identity.

            ---

            ```affine
            map.compose(inner) -> map
            map.compose(values) -> map
            ```

            Applies `inner` first, then this map. This map's symbols come first, and both domains are kept. With a list of integers, one for each dim, it gives the results at that point of the domain.
        "#]],
    );
    check_hover(
        "show #join =$0= affine_map<(o, r) -> (o + r)>",
        expect![[r#"
            [#join == affine_map<(o, r) -> (o + r)>]
            ```affine
            false
            ```

            At `o = 1, r = 0`, the left side is `4` and the right side `1`.
        "#]],
    );
}

fn renamed(fixture: &str, name: &str) -> Result<String, String> {
    let (document, cursor) = with_cursor(fixture);
    Ok(apply(document.text(), &document.rename(cursor, name)?).trim_end().to_owned())
}

#[test]
fn rename_keeps_what_each_statement_means() {
    assert!(
        renamed("param $0T\nshow T < 3", "cast").is_err() && renamed("param $0T\nshow T", "cast").is_ok()
    );
    assert!(renamed("param $0T\nshow (T) - 1", "int").is_err());
    assert!(renamed("f($0x) = x\nf.split(x, xo, xi, 4, RoundUp)", "RoundUp").is_err());
    assert_eq!(renamed("show s0\nparam $0s0\nshow s0", "n").unwrap(), "show s0\nparam n\nshow n");
}

#[test]
fn rename_follows_scopes() {
    assert_eq!(renamed("#a = 1 // #a\nshow #a$0 + (#a", "b").unwrap(), "#b = 1 // #a\nshow #b + (#b");
    assert_eq!(
        renamed("param $0n\nassume n > 1\nshow [affine_map<(n) -> (n)>, affine_map<(i) -> (n)>]", "N")
            .unwrap(),
        "param N\nassume N > 1\nshow [affine_map<(n) -> (n)>, affine_map<(i) -> (N)>]"
    );
    assert_eq!(
        renamed("show [affine_map<(mod) -> (mod$0 mod 2)>, affine_map<(mod) -> ()>]", "i").unwrap(),
        "show [affine_map<(i) -> (i mod 2)>, affine_map<(mod) -> ()>]"
    );
}

#[test]
fn rename_never_changes_what_a_name_means() {
    for (fixture, name) in [
        ("#a$0 = 1\n#b = 2", "#b"),
        ("#a$0 = 1", "a b"),
        ("param $0N\nshow affine_map<(i) -> (i + N)>", "i"),
        ("param $0N\nshow d0 + N", "d0"),
        ("param N\nshow affine_map<($0i) -> (i + N)>", "N"),
        ("show get().simp$0lify()", "other"),
    ] {
        assert!(renamed(fixture, name).is_err(), "{fixture}");
    }
}

#[test]
fn outline_highlighting_hints_folds_and_selections() {
    let (document, cursor) = with_cursor(
        "// a\n// b\nparam T = 2\n#m = affine_map<(i)[n] -> (i$0 mod T + n)>\nshow #m\n.isIdentity() || d0 == d0\nshow 3",
    );
    let (request, whole) = (Request::default(), Span::new(0, document.text().len_bytes()));
    let texts =
        |spans: Vec<Span>| spans.into_iter().map(|span| format!("{:?}", text_at(&document, span))).join(" ");
    let listing = [
        document.symbols().iter().map(|one| format!("{} {:?} {}", one.name, one.kind, one.detail)).join("; "),
        document
            .tokens()
            .iter()
            .map(|(span, kind)| format!("{}:{kind:?}", text_at(&document, *span)))
            .join(" "),
        document.inlay_hints(whole, &request).iter().map(|hint| &hint.label).join("; "),
        texts(document.folds()),
        texts(document.selections(cursor).into_iter().dropping_back(1).collect()),
    ];
    expect![[r##"
        T Param 2; #m Alias affine_map<(i)[n] -> (i mod T + n)>
        param:Keyword T:Param #m:Alias affine_map:Keyword i:Dim n:Symbol i:Dim mod:Keyword T:Param n:Symbol show:Keyword #m:Alias isIdentity:Method d0:Dim d0:Dim show:Keyword
        = true
        "// a\n// b" "show #m\n.isIdentity() || d0 == d0"
        "i" "i mod T" "i mod T + n" "affine_map<(i)[n] -> (i mod T + n)>" "#m = affine_map<(i)[n] -> (i mod T + n)>"
    "##]].assert_eq(&(listing.join("\n") + "\n"));
}

#[test]
fn rename_reaches_every_mention_of_a_func_input_or_schedule() {
    let text = "input src(8)\nFunc f;\nf(x) = src(x)\nf(x) += 1\noutput f(8)\nschedule s {\nf.update().unroll(x)\n}\n\
                assume src.dim(0).extent() > 1\nshow [s.f.accessMap(src), affine_map<() -> (f.dim(0).extent())>]";
    for (old, new) in [("src", "image"), ("f", "g"), ("s", "tiled")] {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let starts = text.match_indices(old).map(|(at, _)| at);
        let starts = starts
            .filter(|&at| !text[..at].ends_with(is_name) && !text[at + old.len()..].starts_with(is_name))
            .collect_vec();
        let mut expected = text.to_owned();
        starts.iter().rev().for_each(|&at| expected.replace_range(at..at + old.len(), new));
        for at in starts {
            let fixture = format!("{}$0{}", &text[..at], &text[at..]);
            assert_eq!(renamed(&fixture, new).as_ref(), Ok(&expected), "{fixture}");
        }
    }
}

#[test]
fn a_param_in_a_string_is_a_use_of_it() {
    let (before, cursor) = with_cursor("param T = 4\nshow python(\"lambda i: i // $0T\")");
    let renamed = crate::text::apply(before.text(), &before.rename(cursor, "U").unwrap());
    assert_eq!(renamed, "param U = 4\nshow python(\"lambda i: i // U\")\n");
    assert!(before.rename(cursor, "i").is_err() && findings(&before).is_empty());
    let after = before.edited(&crate::text::TextEdit::insert("param T = 4".len(), "0"));
    assert_eq!(
        after.shown(&Request::default())[0].value.as_deref(),
        Ok("affine_map<(i) -> (i floordiv 40)>")
    );

    let broken = document("show c(\"a + b * a\")");
    assert_eq!(text_at(&broken, findings(&broken)[0].span), "b * a");
}
