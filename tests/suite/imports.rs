//! Imports, on the command line and through the server.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, at};

const TILES: &str = "\
param T = 4, W, Other
assume W mod T == 0
assume Other >= 9
/// A tile and a place in it.
#tile = affine_map<(i) -> (i floordiv T, i mod T)>
#row = affine_map<(i) -> (i + W)>
#broken = affine_map<(i) -> (i * i)>
f(x) = x
";
const KERNEL: &str = "\
#map = affine_map<(d0) -> (d0 * 2)>
#set = affine_set<(d0) : (d0 >= 1)>
#twice = affine_map<() -> (1)>
// -----
#twice = affine_map<() -> (2)>
";
const USER: &str = "import #tile, T from \"lib/tiles.affine\"\nassert #tile.compose([5]) == [1, 1]\nshow T\n";

fn project(files: &[(&str, &str)]) -> Folder {
    Folder::with(&[&[("lib/tiles.affine", TILES), ("lib/kernel.mlir", KERNEL)], files].concat())
}

fn findings(folder: &Folder, file: &str) -> String {
    let line =
        |row: &Value| format!("{}:{} {}: {}\n", row["line"], row["column"], row["code"], row["message"]);
    folder
        .run(&["check", "--format", "json", file])
        .rows()
        .iter()
        .map(line)
        .collect::<String>()
        .replace('"', "")
}

#[test]
fn a_param_keeps_its_identity_and_brings_its_assumptions() {
    let own =
        "import #row from \"lib/tiles.affine\"\nparam W\nshow #row\nshow #row == affine_map<(i) -> (i + W)>
        show affine_map<(i) -> (i mod 4)>.compose(#row) == affine_map<(i) -> (i mod 4)>\nshow W mod 4 == 0";
    let middle = "import #row from \"tiles.affine\"\n#twice = #row.compose(#row)";
    let diamond = "import #twice from \"lib/middle.affine\"\nimport T,\n  W from \"./lib/../lib/tiles.affine\"
        import #map, #set from \"lib/kernel.mlir\"\nshow #twice == affine_map<(i) -> (i + 2 * W)>\nshow #map.on(#set)
        g(x) = x\noutput g(W)\ng.split(x, a, b, T, RoundUp)\nshow g.region()";
    let folder = project(&[("own.affine", own), ("lib/middle.affine", middle), ("diamond.affine", diamond)]);
    assert_eq!(
        folder.run(&["eval", "own.affine"]).out,
        "affine_map<(i) -> (i + tiles::W)>\nfalse\ntrue\nfalse\n"
    );
    assert_eq!(
        folder.run(&["eval", "diamond.affine"]).out,
        "true\naffine_map<(d0) -> (d0 * 2)>.on([1..])\n[0..W]\n"
    );
    assert_eq!(
        folder.run(&["eval", "diamond.affine", "-e", "#map", "--as", "python"]).out,
        "lambda d0: d0 * 2\n"
    );
    assert_eq!(findings(&folder, "diamond.affine"), "");
}

#[test]
fn each_mistake_is_one_finding_and_the_rest_works() {
    let text = "\
import #a, A from \"none.affine\"
import #tiel, #broken, f, #tile, W from \"lib/tiles.affine\"
import #twice from \"lib/kernel.mlir\"
import #b from \"b.affine\"
import #c from \"lib\"
import #d form \"lib/tiles.affine\"
show [#a, A, #tiel, #broken, #twice, #b, #c, #d]
#tile = 1
assert #tile.compose([5]) == [1, 2]
";
    let folder = project(&[("a.affine", text), ("b.affine", "import #tile from \"a.affine\"\n#b = #tile")]);
    expect![[r#"
        1:20 bad-import: cannot import from `none.affine`: it does not exist
        2:8 bad-import: cannot import `#tiel`: that file does not define it
        2:15 bad-import: cannot import `#broken`: its definition has an error: both sides of `*` hold a dim, which is not affine; make one of them a symbol or a constant
        2:24 bad-import: cannot import `f`: it is a func, and only a `#name` or a param can be imported
        3:8 bad-import: cannot import `#twice`: that file defines it more than once
        4:17 bad-import: cannot import from `b.affine`: the imports form a cycle, a.affine -> b.affine -> a.affine
        5:17 bad-import: cannot import from `lib`: it is neither a .affine nor a .mlir file
        6:11 syntax: expected `,` or `from`, found `form`
        8:1 duplicate-name: `#tile` is already defined: give this one another name
        9:8 assert-failed: the assertion is false: the left side is `[1, 1]` and the right side `[1, 2]`
        1:20 bad-import: cannot import from `a.affine`: the imports form a cycle, b.affine -> a.affine -> b.affine
    "#]].assert_eq(&(findings(&folder, "a.affine") + &findings(&folder, "b.affine")));
}

#[test]
fn fmt_and_fix_know_imports() {
    let text = "import  #map ,#set from   \"lib/kernel.mlir\"\n#own = affine_map<(k) -> (k * 2)>\nshow #own.compose(affine_map<(i) -> (i + i - i)>)\n";
    let folder = project(&[("a.affine", text)]);
    folder.run(&["fmt", "a.affine"]);
    assert_eq!(folder.run(&["check", "--fix", "a.affine"]).status, 0);
    expect![[r#"
        import #map, #set from "lib/kernel.mlir"
        #own = affine_map<(k) -> (k * 2)>
        show #own.compose(affine_map<(i) -> (i)>)
        1:8 unused: `#map` is never used
        1:14 unused: `#set` is never used
        2:1 duplicate-map: `#own` is the same as `#map`
    "#]]
    .assert_eq(&(folder.read("a.affine") + &findings(&folder, "a.affine")));
}

fn uri(folder: &Folder, name: &str) -> String {
    format!("file://{}", folder.path(name).display())
}

fn started(folder: &Folder) -> Client {
    Client::start(json!({"rootUri": uri(folder, "")}))
}

#[test]
fn an_importer_follows_the_editor_and_the_disk() {
    let folder = project(&[]);
    let (mut client, user, tiles) =
        (started(&folder), uri(&folder, "a.affine"), uri(&folder, "lib/tiles.affine"));
    let expect_codes = |client: &mut Client, codes: &[&str]| {
        client.diagnostics(&user, 1, |found| found.iter().map(|one| &one["code"]).eq(codes));
        client.unread.clear();
    };
    client.open(&user, USER);
    expect_codes(&mut client, &[]);
    client.open(&tiles, TILES);
    client.edit(&tiles, 2, (0, 10), (0, 11), "8");
    expect_codes(&mut client, &["assert-failed"]);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": tiles}}));
    expect_codes(&mut client, &[]);
    std::fs::remove_file(folder.path("lib/tiles.affine")).unwrap();
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": tiles, "type": 3}]}));
    expect_codes(&mut client, &["bad-import"]);
}

#[test]
fn navigation_and_renaming_cross_files() {
    let closed = "import #tile from \"tiles.affine\"\n#same = #tile\n#taken = 1\n";
    let folder = project(&[("a.affine", USER), ("lib/closed.affine", closed)]);
    let (mut client, user) = (started(&folder), uri(&folder, "a.affine"));
    client.open(&user, USER);
    let place = |found: &Value| {
        format!(
            "{}:{}",
            found["uri"].as_str().unwrap().rsplit('/').next().unwrap(),
            found["range"]["start"]["line"]
        )
    };
    let places = |found: Value| found.as_array().unwrap().iter().map(place).collect::<Vec<_>>().join(" ");
    let on_tile = |extra: Value| {
        let mut params = at(&user, 1, 9);
        params.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        params
    };

    assert_eq!(place(&client.request("textDocument/definition", at(&user, 1, 9))), "tiles.affine:4");
    assert_eq!(place(&client.request("textDocument/definition", at(&user, 0, 25))), "tiles.affine:0");
    assert!(client.request("textDocument/hover", at(&user, 1, 9)).to_string().contains("A tile and a place"));
    let references =
        client.request("textDocument/references", on_tile(json!({"context": {"includeDeclaration": true}})));
    assert_eq!(places(references), "tiles.affine:4 a.affine:0 a.affine:1 closed.affine:0 closed.affine:1");
    assert_eq!(
        places(client.request("affine-ls/equalMaps", at(&user, 1, 9))),
        "closed.affine:1 tiles.affine:4"
    );
    assert_eq!(client.request("affine-ls/printAs", on_tile(json!({"notation": "c"}))), "{i >> 2, i & 3}");

    let renamed = client.request("textDocument/rename", on_tile(json!({"newName": "block"})));
    let counts = ["a.affine", "lib/tiles.affine", "lib/closed.affine"]
        .map(|name| renamed["changes"][uri(&folder, name)].as_array().unwrap().len());
    assert_eq!(counts, [2, 1, 2]);
    let refused = client.ask("textDocument/rename", on_tile(json!({"newName": "#taken"})));
    assert_eq!(client.response(refused)["error"]["message"], "in closed.affine: `#taken` is already defined");
}

#[test]
fn paths_and_names_are_completed() {
    let folder = project(&[("a.affine", ""), ("notes.txt", "")]);
    let (mut client, user) = (started(&folder), uri(&folder, "a.affine"));
    let mut labels = |text: &str| {
        client.open(&user, &text.replace('|', ""));
        let list = client.request("textDocument/completion", at(&user, 0, text.find('|').unwrap()));
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["label"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(labels("import #a from \"|"), "lib/");
    assert_eq!(labels("import #a from \"lib/t|\""), "kernel.mlir tiles.affine");
    assert_eq!(labels("import T, #row, | from \"lib/tiles.affine\""), "W Other #tile #broken");
    assert_eq!(labels("import #| from \"lib/kernel.mlir\""), "#map #set");
    assert_eq!(labels("import #map from \"lib/kernel.mlir\"; show #m|"), "#map");
    assert_eq!(labels("show 8 /|"), "");
}
