//! Each feature of the server, through the protocol.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, at, position};

const URI: &str = "untitled:a.affine";
const TWINS: &str = "\
#a = affine_map<(i) -> (i)>
#b = affine_map<(i) -> (i floordiv 4 * 4 + i mod 4)>
show #a.compose(#b)
";
const SCHEDULE: &str = "\
f(x, y) = x + y
output f(8, 4)
schedule tiled {
  f.split(x, xo, xi, 4)
}
";

fn opened(params: Value, text: &str) -> Client {
    let mut client = Client::start(params);
    client.open(URI, text);
    client
}

/// What today's editors announce about a document's features.
fn modern() -> Value {
    let signatures =
        json!({"documentationFormat": ["markdown"], "parameterInformation": {"labelOffsetSupport": true}});
    json!({"textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
        "completion": {"completionItem": {"snippetSupport": true, "documentationFormat": ["markdown"]}},
        "rename": {"prepareSupport": true},
        "signatureHelp": {"signatureInformation": signatures},
    }})
}

fn has(code: &str) -> impl Fn(&[Value]) -> bool {
    move |found| found.iter().any(|diagnostic| diagnostic["code"] == code)
}

fn range(start: (usize, usize), end: (usize, usize)) -> Value {
    json!({"start": position(start), "end": position(end)})
}

fn with(mut params: Value, key: &str, value: Value) -> Value {
    params[key] = value;
    params
}

fn whole_file() -> Value {
    json!({"textDocument": {"uri": URI}, "range": range((0, 0), (999, 0))})
}

fn each(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// For a text in ASCII.
fn applied(text: &str, edits: &Value) -> String {
    let offset = |place: &Value| {
        let lines = text.split_inclusive('\n').take(place["line"].as_u64().unwrap() as usize);
        lines.map(str::len).sum::<usize>() + place["character"].as_u64().unwrap() as usize
    };
    let mut edits = edits.as_array().unwrap().clone();
    edits.sort_by_key(|edit| offset(&edit["range"]["start"]));
    edits.iter().rev().fold(text.to_owned(), |mut text, edit| {
        let replaced = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        text.replace_range(replaced, edit["newText"].as_str().unwrap());
        text
    })
}

#[test]
fn diagnostics_follow_edits_and_go_when_the_file_closes() {
    let mut client = opened(json!({}), TWINS);
    let found = client.diagnostics(URI, 1, has("equivalent-map"));
    let twin = found.iter().find(|diagnostic| diagnostic["code"] == "equivalent-map").unwrap();
    assert_eq!((&twin["severity"], &twin["range"]["start"]["line"]), (&json!(3), &json!(1)));
    assert_eq!(twin["relatedInformation"][0]["location"]["range"]["start"]["line"], 0);
    client.edit(URI, 2, (2, 6), (2, 7), "c");
    client.diagnostics(URI, 2, has("undefined-name"));
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": URI}}));
    client.wait(|message| message["params"] == json!({"uri": URI, "diagnostics": []}));
}

#[test]
fn a_proved_finding_does_not_blink_while_typing_elsewhere() {
    let mut client = opened(json!({}), &format!("param N = 1\n{TWINS}"));
    client.diagnostics(URI, 1, has("equivalent-map"));
    client.unread.clear();
    for version in 2..12 {
        client.edit(URI, version, (0, 11), (0, 11), if version % 2 == 0 { "+" } else { "1" });
        assert!(has("equivalent-map")(&client.diagnostics(URI, version, |_| true)), "version {version}");
    }
}

#[test]
fn columns_are_in_the_encoding_that_the_client_prefers() {
    for (offered, column) in
        [(json!(["utf-8", "utf-16"]), 18), (json!(["utf-7", "utf-32"]), 14), (Value::Null, 15)]
    {
        let capabilities = json!({"general": {"positionEncodings": offered}});
        let mut client = opened(json!({"capabilities": capabilities}), "/* é😀 */ show #b");
        assert_eq!(client.diagnostics(URI, 1, |_| true)[0]["range"]["start"]["character"], column);
        client.edit(URI, 2, (0, column), (0, column + 2), "1");
        assert!(client.diagnostics(URI, 2, |_| true).is_empty());
    }
}

#[test]
fn settings_apply_without_a_restart() {
    let text = "show #x\n".repeat(10);
    let mut client =
        opened(json!({"initializationOptions": {"affine-ls": {"maxFindingsPerCode": 3}}}), &text);
    let found = client.diagnostics(URI, 1, |_| true);
    assert!(found.len() == 4 && found[3]["message"].as_str().unwrap().contains("6 more"), "{found:?}");
    let configure = |client: &mut Client, settings| {
        client.notify("workspace/didChangeConfiguration", json!({"settings": {"affine-ls": settings}}));
    };
    configure(&mut client, json!({"allow": ["undefined-name"]}));
    client.diagnostics(URI, 1, <[Value]>::is_empty);
    configure(&mut client, json!({"allow": 3}));
    client.wait(|message| message["method"] == "window/showMessage");
    configure(&mut client, json!({"traversal": []}));
    client.diagnostics(URI, 1, |found| found.len() == 4);
}

#[test]
fn actions_name_their_version_and_mend_the_finding() {
    let capabilities = with(modern(), "workspace", json!({"workspaceEdit": {"documentChanges": true}}));
    let text = "#tile = 1\nshow #tiel\n";
    let mut client = opened(json!({"capabilities": capabilities}), text);
    let context = json!({"diagnostics": [], "only": ["quickfix"]});
    let params = with(with(whole_file(), "range", range((1, 6), (1, 6))), "context", context);
    let action = &client.request("textDocument/codeAction", params)[0];
    assert_eq!(
        (&action["isPreferred"], &action["diagnostics"][0]["code"]),
        (&json!(true), &json!("undefined-name"))
    );
    let change = &action["edit"]["documentChanges"][0];
    assert_eq!(change["textDocument"], json!({"uri": URI, "version": 1}));
    assert_eq!(applied(text, &change["edits"]), "#tile = 1\nshow #tile\n");
}

#[test]
fn fix_all_does_what_the_command_line_does() {
    let folder = Folder::with(&[("a.affine", TWINS)]);
    folder.run(&["check", "--fix"]);
    let mut client = opened(json!({"capabilities": modern()}), TWINS);
    let context = json!({"diagnostics": [], "only": ["source.fixAll"]});
    let actions = client.request("textDocument/codeAction", with(whole_file(), "context", context));
    assert_eq!(each(&actions, "/kind"), ["source.fixAll.affine-ls"]);
    assert_eq!(applied(TWINS, &actions[0]["edit"]["changes"][URI]), folder.read("a.affine"));
    let resolved = client.request("codeAction/resolve", json!({"title": "", "data": URI}));
    assert_eq!(resolved["edit"], actions[0]["edit"]);
}

#[test]
fn names_can_be_followed_and_renamed() {
    let mut client = opened(json!({}), TWINS);
    assert_eq!(client.request("textDocument/definition", at(URI, 2, 17))["range"], range((1, 0), (1, 2)));
    let references = with(at(URI, 0, 1), "context", json!({"includeDeclaration": false}));
    assert_eq!(
        each(&client.request("textDocument/references", references), "/range"),
        [range((2, 5), (2, 7))]
    );
    assert_eq!(each(&client.request("textDocument/documentHighlight", at(URI, 0, 1)), "/kind"), [3, 2]);
    assert_eq!(client.request("textDocument/prepareRename", at(URI, 2, 6)), range((2, 5), (2, 7)));
    let edit = client.request("textDocument/rename", with(at(URI, 2, 6), "newName", json!("#same")));
    assert_eq!(applied(TWINS, &edit["changes"][URI]), TWINS.replace("#a", "#same"));
    let clash = client.ask("textDocument/rename", with(at(URI, 2, 6), "newName", json!("#b")));
    assert_eq!(client.response(clash)["error"]["code"], -32803);
}

#[test]
fn typing_is_assisted() {
    let mut client = opened(json!({"capabilities": modern()}), TWINS);
    let list = client.request("textDocument/completion", at(URI, 2, 10));
    assert!(each(&list["items"], "/textEdit/newText").contains(&json!("compose")), "{list}");
    assert_eq!(list["isIncomplete"], true);
    let help = client.request("textDocument/signatureHelp", at(URI, 2, 16));
    assert!(help["signatures"][0]["label"].as_str().unwrap().contains("compose("), "{help}");
    assert!(help["signatures"][0]["parameters"][0]["label"].is_array(), "{help}");
    assert_eq!(each(&client.request("textDocument/inlayHint", whole_file()), "/position/line"), [2]);
    client.notify(
        "workspace/didChangeConfiguration",
        json!({"settings": {"affine-ls": {"inlayHints": false}}}),
    );
    assert_eq!(client.request("textDocument/inlayHint", whole_file()), json!([]));
}

#[test]
fn a_client_gets_only_what_it_announces() {
    for is_modern in [true, false] {
        let mut client = Client::spawn();
        let capabilities = if is_modern { modern() } else { json!({}) };
        let ours = &client.request("initialize", json!({"capabilities": capabilities}))["capabilities"];
        assert_eq!(ours["renameProvider"].is_object(), is_modern);
        assert_eq!(ours["codeActionProvider"].is_object(), is_modern);
        assert_eq!(ours["executeCommandProvider"].is_null(), is_modern);
        client.open(URI, &format!("{TWINS}s"));
        let items = &client.request("textDocument/completion", at(URI, 3, 1))["items"];
        assert_eq!(each(items, "/insertTextFormat").contains(&json!(2)), is_modern);
        assert_eq!(items.to_string().contains("${1:"), is_modern);
        assert_eq!(items[0]["documentation"].is_object(), is_modern);
        let signature = &client.request("textDocument/signatureHelp", at(URI, 2, 16))["signatures"][0];
        assert_eq!(signature["parameters"][0]["label"].is_array(), is_modern);
        assert_eq!(signature["documentation"].is_object(), is_modern);
    }
}

#[test]
fn without_action_literals_a_fix_is_a_command() {
    let text = "#tile = 1\nshow #tiel\n";
    let mut client = opened(json!({}), text);
    let params = with(whole_file(), "context", json!({"diagnostics": [], "only": ["quickfix"]}));
    let commands = client.request("textDocument/codeAction", params);
    let command = commands.as_array().unwrap().iter().find(|one| one["title"].to_string().contains("Change"));
    client.request("workspace/executeCommand", command.unwrap_or_else(|| panic!("{commands}")).clone());
    let asked = client.wait(|message| message["method"] == "workspace/applyEdit");
    assert_eq!(applied(text, &asked["params"]["edit"]["changes"][URI]), "#tile = 1\nshow #tile\n");
}

#[test]
fn refactorings_are_offered_by_their_kind() {
    let mut client =
        opened(json!({"capabilities": modern()}), "#a = 1\nshow affine_map<(i) -> (i)>\nshow #a\n");
    let mut kinds = |line, only: &str| {
        let params = with(whole_file(), "range", range((line, 6), (line, 6)));
        let params = with(params, "context", json!({"diagnostics": [], "only": [only]}));
        each(&client.request("textDocument/codeAction", params), "/kind")
    };
    assert_eq!(kinds(1, "refactor.extract"), ["refactor.extract"]);
    assert_eq!(kinds(1, "refactor"), ["refactor.extract"]);
    assert!(kinds(1, "refactor.inline").is_empty());
    assert_eq!(kinds(2, "refactor.inline")[0], "refactor.inline");
}

#[test]
fn one_edit_is_offered_once() {
    let text = "input a(10)\nf(x) = a(x)\noutput f(10)\nf.split(x, xo, xi, 4, RoundUp)\n";
    let mut client = opened(json!({"capabilities": modern()}), text);
    client.diagnostics(URI, 1, has("out-of-bounds"));
    let params =
        with(with(whole_file(), "range", range((3, 3), (3, 3))), "context", json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params);
    let guards = each(&actions, "/edit").into_iter().filter(|edit| edit.to_string().contains("GuardWithIf"));
    assert_eq!(guards.count(), 1, "{actions}");
}

#[test]
fn initialize_ignores_values_that_it_does_not_know() {
    let folding = json!({"foldingRangeKind": {"valueSet": ["region", "future"]}});
    let capabilities = json!({
        "textDocument": {"foldingRange": folding, "hover": {"contentFormat": ["html", "plaintext"]}},
        "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}},
    });
    let mut client = opened(json!({"capabilities": capabilities, "trace": "compact", "rootUri": ""}), TWINS);
    assert_eq!(client.request("textDocument/hover", at(URI, 0, 1))["contents"]["kind"], "plaintext");
    let watched = client.wait(|message| message["method"] == "client/registerCapability");
    assert!(watched.to_string().contains(",.ignore}"), "{watched}");
}

#[test]
fn a_search_for_other_maps_leaves_out_the_map_itself() {
    let text =
        "#a = affine_map<(i) -> (i)>\n#b = affine_map<(i) -> (i + 1)>\n#c = affine_map<(j) -> (1 + j)>\n";
    for (uri, uses) in [(URI, "show #a\n"), ("untitled:a.mlir", "\"a\"(#a)\n")] {
        let mut client = Client::start(json!({}));
        client.open(uri, &format!("{text}{uses}"));
        let mut others = |line, column| {
            client.request("affine-ls/equalMaps", with(at(uri, line, column), "othersOnly", json!(true)))
        };
        assert_eq!([others(0, 1), others(0, 8), others(3, 5)], [json!([]), json!([]), json!([])]);
        assert_eq!(each(&others(1, 1), "/range/start/line"), [2]);
        assert_eq!(each(&others(2, 8), "/range/start/line"), [1]);
        assert_eq!(others(4, 0), Value::Null);
    }
}

#[test]
fn a_file_shows_its_structure() {
    let mut client = opened(json!({}), SCHEDULE);
    assert!(
        each(&client.request("textDocument/documentSymbol", whole_file()), "/name").contains(&json!("tiled"))
    );
    assert_eq!(each(&client.request("textDocument/foldingRange", whole_file()), "/startLine"), [2]);
    let selections = client
        .request("textDocument/selectionRange", with(whole_file(), "positions", json!([position((0, 10))])));
    assert_eq!(selections[0]["parent"]["range"], range((0, 10), (0, 15)));
    let tokens = client.request("textDocument/semanticTokens/full", whole_file());
    assert_eq!(tokens["data"].as_array().unwrap()[..10], [0, 0, 1, 5, 0, 0, 2, 1, 2, 0]);
    let part = client
        .request("textDocument/semanticTokens/range", with(whole_file(), "range", range((3, 0), (3, 3))));
    assert_eq!(part["data"], json!([3, 2, 1, 5, 0]));
}

#[test]
fn only_affine_files_are_formatted() {
    let mut client = opened(json!({}), "show  1+2\r\n\r\n\r\nshow 3");
    let params = with(whole_file(), "options", json!({"tabSize": 8, "insertSpaces": true}));
    let edits = client.request("textDocument/formatting", params.clone());
    assert_eq!(applied("show  1+2\r\n\r\n\r\nshow 3", &edits), "show 1 + 2\r\n\r\nshow 3\r\n");
    client.open("untitled:b.mlir", "module   {}");
    let params = with(params, "textDocument", json!({"uri": "untitled:b.mlir"}));
    assert_eq!(client.request("textDocument/formatting", params), Value::Null);
}

#[test]
fn views_show_a_schedule_three_ways() {
    let mut client = opened(json!({}), SCHEDULE);
    for (kind, expected) in [("nest", "xo"), ("steps", "xo * 4"), ("picture", "<svg")] {
        let view = client.request("affine-ls/view", with(at(URI, 3, 2), "kind", json!(kind)));
        assert!(view["content"].as_str().is_some_and(|content| content.contains(expected)), "{kind}: {view}");
    }
}

#[test]
fn hovers_hold_pictures_only_for_clients_that_ask() {
    for pictures in [false, true] {
        let options = json!({"initializationOptions": {"pictures": pictures}});
        let mut client = opened(options, "#a = affine_map<(i, j) -> (i * 1000 + j)>.on([1000, 1000])");
        let hover = client.request("textDocument/hover", at(URI, 0, 1));
        assert_eq!(hover["contents"]["value"].as_str().unwrap().contains("data:image/svg+xml"), pictures);
    }
}

#[test]
fn a_view_of_a_buffer_leads_to_its_origin() {
    let uri = "file:///k.mlir";
    let mut client = Client::start(json!({}));
    let slice = "%s = tensor.extract_slice %t[1] [2] [1] : tensor<8xf32> to tensor<2xf32>";
    client.open(uri, &format!("func.func @f(%t: tensor<8xf32>) {{\n{slice}\nreturn\n}}"));
    for method in ["affine-ls/origin", "textDocument/declaration"] {
        assert_eq!(each(&client.request(method, at(uri, 1, 1)), "/range"), [range((0, 13), (0, 15))]);
    }
}

#[test]
fn equal_maps_are_found_across_the_workspace_as_it_changes() {
    let folder = Folder::with(&[
        ("k.mlir", "#other = affine_map<(d0) -> (d0 + 1)>\n#same = affine_map<(d0) -> (d0)>"),
        ("sub/b.affine", "#split = affine_map<(x) -> (x floordiv 2 * 2 + x mod 2)>"),
        ("build/c.affine", TWINS),
        (".gitignore", "build/"),
    ]);
    let root = format!("file://{}", folder.path("").display());
    let params = json!({"rootUri": root, "capabilities": {"window": {"workDoneProgress": true}}});
    let mut client = opened(params, "#mine = affine_map<(i) -> (i)>");
    client.wait(|message| message["params"]["value"]["kind"] == "end");
    let equal_maps = |client: &mut Client, method| {
        let found = each(&client.request(method, at(URI, 0, 1)), "/uri");
        found.iter().map(|uri| uri.as_str().unwrap().trim_start_matches(&root).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(equal_maps(&mut client, "affine-ls/equalMaps"), [URI, "k.mlir", "sub/b.affine"]);
    assert_eq!(each(&client.request("workspace/symbol", json!({"query": "SPL"})), "/name"), ["#split"]);

    folder.write("new.affine", "#new = affine_map<(n) -> (n)>");
    std::fs::remove_file(folder.path("k.mlir")).unwrap();
    client.open(&format!("{root}sub/b.affine"), "#unsaved = affine_map<(x) -> (x * 2)>");
    assert_eq!(equal_maps(&mut client, "textDocument/implementation"), [URI, "new.affine"]);
    assert!(client.unread.iter().all(|message| message["params"]["uri"] != format!("{root}new.affine")));
}
