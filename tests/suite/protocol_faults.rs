//! The server beside a client that makes mistakes.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, at, position};

const URI: &str = "file:///project/a.affine";
const MAP: &str = "#a = affine_map<(i) -> (i + 1)>\nshow #a\n";

fn started() -> Client {
    let mut client = Client::start(json!({}));
    client.open(URI, MAP);
    client
}

fn assert_serves(client: &mut Client) {
    let hover = client.request("textDocument/hover", at(URI, 1, 6));
    assert!(hover["contents"]["value"].as_str().unwrap().contains("i + 1"), "{hover}");
}

fn error_of(client: &mut Client, method: &str, params: Value) -> Value {
    let id = client.ask(method, params);
    client.response(id)["error"]["code"].clone()
}

#[test]
fn a_bad_frame_costs_one_error() {
    let mut client = started();
    let deep = "[".repeat(100_000);
    for (body, code) in
        [(&b"{\"id\":"[..], -32700), (b"\"\xff\"", -32700), (deep.as_bytes(), -32700), (b"7", -32600)]
    {
        client.send_body(body);
        assert_eq!(client.wait(|message| message["error"].is_object())["error"]["code"], code);
        assert_serves(&mut client);
    }
    for frame in ["Content-Type: text/plain\r\n\r\n{}", "Content-Length: 99999999999\r\n\r\n{}"] {
        client.send_bytes(frame.as_bytes());
        assert_eq!(client.wait(|message| message["error"].is_object())["error"]["code"], -32700);
        assert_serves(&mut client);
    }
}

#[test]
fn a_lone_surrogate_keeps_its_column() {
    let mut client = Client::start(json!({}));
    let document =
        format!(r#"{{"uri":"{URI}","languageId":"affine","version":1,"text":"/* \ud83d */ show #b"}}"#);
    let open = format!(
        r#"{{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{{"textDocument":{document}}}}}"#
    );
    client.send_body(open.as_bytes());
    assert_eq!(client.diagnostics(URI, 1, |_| true)[0]["range"]["start"]["character"], 13);
}

#[test]
fn wrong_calls_get_the_specified_errors() {
    let mut client = Client::spawn();
    assert_eq!(error_of(&mut client, "textDocument/hover", at(URI, 0, 0)), -32002);
    assert_eq!(error_of(&mut client, "shutdown", Value::Null), -32002);
    client.request("initialize", json!({"capabilities": {}}));
    client.open(URI, MAP);
    assert_eq!(error_of(&mut client, "initialize", json!({"capabilities": {}})), -32600);
    assert_eq!(error_of(&mut client, "no/such", json!({})), -32601);
    assert_eq!(error_of(&mut client, "$/noSuch", json!({})), -32601);
    assert_eq!(error_of(&mut client, "textDocument/hover", json!({"position": "x"})), -32602);
    assert_eq!(error_of(&mut client, "textDocument/hover", Value::Null), -32602);
    assert_eq!(error_of(&mut client, "affine-ls/view", at(URI, 0, 0)), -32602);
    client.notify("no/such", json!({}));
    client.send_body(br#"{"jsonrpc":"2.0","method":"shutdown"}"#);
    client.notify("textDocument/didChange", json!({"textDocument": 3}));
    client.notify("$/cancelRequest", json!({"id": 999}));
    client.send_body(br#"{"jsonrpc":"2.0","id":77,"result":null}"#);
    assert_serves(&mut client);
    client.request("shutdown", Value::Null);
    assert_eq!(error_of(&mut client, "textDocument/hover", at(URI, 0, 0)), -32600);
}

#[test]
fn places_out_of_range_are_clamped() {
    let mut client = started();
    let far = u32::MAX as usize;
    assert_eq!(client.request("textDocument/definition", at(URI, far, far)), Value::Null);
    assert_eq!(client.request("textDocument/definition", at(URI, 1, far))["range"]["start"]["line"], 0);
    client.edit(URI, 2, (99, 0), (far, far), "show #b");
    client.edit(URI, 3, (2, 99), (2, 6), "c");
    let found = client.diagnostics(URI, 3, |_| true);
    assert!(found[0]["message"].as_str().unwrap().contains("`#c`"), "{found:?}");
}

#[test]
fn a_file_that_is_not_open_is_read_from_disk_or_has_no_answer() {
    let folder = Folder::with(&[("a.affine", MAP)]);
    let mut client = started();
    let saved = format!("file://{}", folder.path("a.affine").display());
    assert!(client.request("textDocument/hover", at(&saved, 1, 6)).is_object());
    client.edit("file:///none.affine", 2, (0, 0), (0, 0), "x");
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": "file:///none.affine"}}));
    assert_eq!(client.request("textDocument/hover", at("file:///none.affine", 0, 0)), Value::Null);
    assert_serves(&mut client);
}

#[test]
fn a_burst_of_edits_applies_in_order() {
    let mut client = Client::start(json!({}));
    client.open(URI, "show #");
    let digits: Vec<String> = (0..2000).map(|i| (i * i % 7).to_string()).collect();
    for (i, digit) in digits.iter().enumerate() {
        client.edit(URI, i + 2, (0, 6 + i), (0, 6 + i), digit);
    }
    client.edit(URI, 2002, (0, 0), (0, 0), &format!("#{} = 7\n", digits.concat()));
    assert_eq!(client.diagnostics(URI, 2002, |_| true), [] as [Value; 0]);
    assert!(client.unread.iter().map(|message| message["params"]["version"].as_i64().unwrap()).is_sorted());
}

#[test]
fn one_notification_may_hold_many_changes_or_the_whole_text() {
    let mut client = started();
    let start = json!({"line": 0, "character": 0});
    let mut changes = vec![json!({"text": "show #gone"})];
    changes.resize(1001, json!({"range": {"start": start, "end": start}, "text": "\n"}));
    for (version, count) in [(2, 3), (3, 1001)] {
        let document = json!({"uri": URI, "version": version});
        client.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": changes[..count]}),
        );
        assert_eq!(client.diagnostics(URI, version, |_| true)[0]["range"]["start"]["line"], count - 1);
    }
}

#[test]
fn a_cancelled_request_is_answered_as_such() {
    let mut client = started();
    let big = "untitled:big.affine";
    let line = |i| format!("#m{i} = affine_map<(i) -> ((i + {i}) floordiv 3)>\n");
    client.open(big, &(0..5000).map(line).collect::<String>());
    let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}});
    let context = json!({"diagnostics": [], "only": ["source.fixAll"]});
    let id = client.ask(
        "textDocument/codeAction",
        json!({"textDocument": {"uri": big}, "range": range, "context": context}),
    );
    client.notify("$/cancelRequest", json!({"id": id}));
    assert_eq!(client.response(id)["error"]["code"], -32800);
    assert_serves(&mut client);
}

/// Opens a file in which each line enumerates a million points, and asks for the values of all lines.
fn ask_hard_question(client: &mut Client, uri: &str, lines: usize) -> i64 {
    let line = |n| {
        format!("show affine_map<(i, j) -> (xor(i * 3 + j, j * 5 + i + {n}))>.on([1000, 1000]).bounds()\n")
    };
    client.open(uri, &(0..lines).map(line).collect::<String>());
    let everything = json!({"start": position((0, 0)), "end": position((lines, 0))});
    client.ask("textDocument/inlayHint", json!({"textDocument": {"uri": uri}, "range": everything}))
}

#[test]
fn hard_proofs_hold_up_no_other_request_and_no_cheap_diagnostic() {
    let mut client = started();
    // More than the server has threads.
    let uris = (0..20).map(|file| format!("untitled:hard{file}.affine"));
    let hard: Vec<i64> = uris.map(|uri| ask_hard_question(&mut client, &uri, 40)).collect();
    assert_serves(&mut client);
    client.edit("untitled:hard0.affine", 2, (0, 0), (0, 0), "show #none\n");
    client.diagnostics("untitled:hard0.affine", 2, |found| {
        found.iter().any(|one| one["code"] == "undefined-name")
    });
    assert!(!client.unread.iter().any(|message| hard.iter().any(|&id| message["id"] == id)));
}

#[test]
fn the_exit_status_says_whether_shutdown_came_first() {
    for (shuts_down, exits, status) in
        [(true, true, 0), (false, true, 1), (true, false, 0), (false, false, 1)]
    {
        let mut client = started();
        let shutdown = shuts_down.then(|| client.ask("shutdown", Value::Null));
        if exits {
            client.notify("exit", Value::Null);
        } else {
            client.process.stdin = None;
        }
        if let Some(id) = shutdown {
            assert_eq!(client.response(id).get("result"), Some(&Value::Null));
        }
        // `wait` would close the input, and `exit` has to work with it open.
        let _input = client.process.stdin.take();
        assert_eq!(client.process.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_file_is_the_same_however_its_uri_is_escaped() {
    let mut client = Client::start(json!({}));
    client.open("file:///w/[id]%20%c3%a9.affine", MAP);
    assert!(client.request("textDocument/hover", at("file:///w/%5Bid%5D é.affine", 1, 6)).is_object());
}

#[test]
fn closing_a_file_ends_its_requests() {
    let (mut client, uri) = (started(), "untitled:hard.affine");
    let hints = ask_hard_question(&mut client, uri, 1000);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    assert_eq!(client.response(hints)["error"]["code"], -32801);
    assert_serves(&mut client);
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_open_files_all_get_their_diagnostics_from_few_threads() {
    let mut client = started();
    let uris: Vec<String> = (0..1000).map(|file| format!("untitled:{file}.affine")).collect();
    uris.iter().for_each(|uri| client.open(uri, "show #none"));
    for _ in &uris {
        client.wait(|message| message["params"]["diagnostics"][0]["code"] == "undefined-name");
    }
    let threads = std::fs::read_dir(format!("/proc/{}/task", client.process.id())).unwrap().count();
    assert!(threads <= 32, "{threads} threads");
}
