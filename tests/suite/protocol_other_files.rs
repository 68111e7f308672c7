//! C++ files, comparisons and logs, through the protocol.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, at};

const PROGRAM: &str = r#"#include "Halide.h"
#include "factor.h"
using namespace Halide;
int main() {
    Func f;
    Var x, xo, xi;
    f(x) = x;
    f.split(x, xo, xi, FACTOR);
    f.realize({64});
}
"#;

fn fill(end: usize) -> String {
    format!(
        "func.func @fill(%a: memref<8xf32>, %v: f32) {{
  affine.for %i = 0 to {end} {{
    affine.store %v, %a[%i] : memref<8xf32>
  }}
  return
}}
"
    )
}

fn has(code: &str) -> impl Fn(&[Value]) -> bool {
    move |found| found.iter().any(|diagnostic| diagnostic["code"] == code)
}

#[test]
fn a_cpp_file_follows_the_settings_for_its_target_and_headers() {
    let folder = Folder::with(&[("src/a.cpp", PROGRAM), ("include/factor.h", "const int FACTOR = 0;\n")]);
    let root = format!("file://{}", folder.path("").display());
    let (uri, settings) = (format!("{root}src/a.cpp"), json!({"halide": {"include": ["include"]}}));
    let mut client = Client::start(json!({"rootUri": root, "initializationOptions": settings}));
    client.open(&uri, PROGRAM);
    client.diagnostics(&uri, 1, has("bad-factor"));
    assert_eq!(client.request("affine-ls/target", at(&uri, 0, 0)), "x86-64-linux-avx2-fma");
    let choose = |client: &mut Client, target: &str| {
        let settings = json!({"affine-ls": {"halide": {"target": target, "params": []}}});
        client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    };
    choose(&mut client, "arm-64-linux");
    assert_eq!(client.request("affine-ls/target", at(&uri, 0, 0)), "arm-64-linux");
    choose(&mut client, "arm-65");
    assert!(client.wait(|message| message["method"] == "window/showMessage").to_string().contains("65"));
}

#[test]
fn a_cpp_file_without_halide_gets_no_answers() {
    let (mut client, uri) = (Client::start(json!({})), "file:///project/plain.cc");
    client.open(uri, "int main() { return 0; }");
    assert!(client.diagnostics(uri, 1, |_| true).is_empty());
    for method in ["affine-ls/target", "textDocument/hover"] {
        assert_eq!(client.request(method, at(uri, 0, 5)), Value::Null);
    }
}

#[test]
fn a_file_is_compared_with_a_text() {
    let (mut client, uri) = (Client::start(json!({})), "untitled:a.mlir");
    client.open(uri, &fill(7));
    let params = |uri: &str, before: String| json!({"textDocument": {"uri": uri}, "before": before});
    let same = client
        .request("affine-ls/compare", params(uri, format!("\u{feff}{}", fill(7).replace('\n', "\r\n"))));
    assert_eq!((&same[0]["function"], &same[0]["verdict"]), (&json!("fill"), &json!("equal")));
    let row = &client.request("affine-ls/compare", params(uri, fill(8)))[0];
    assert_eq!((&row["verdict"], &row["witness"]["element"]), (&json!("differs"), &json!([7])));
    assert!(row["range"].is_object(), "{row}");
    client.open("untitled:b.affine", "show 1");
    let refused = client.ask("affine-ls/compare", params("untitled:b.affine", fill(8)));
    assert_eq!(client.response(refused)["error"]["code"], -32602);
}

#[test]
fn the_verdicts_on_a_log_come_in_a_second_wave() {
    let (mut client, uri) = (Client::start(json!({})), "untitled:log.mlir");
    let dump = |end| format!("// -----// IR Dump After Pass (pass) //----- //\n{}\n", fill(end));
    client.open(uri, &(dump(8) + &dump(7)));
    assert!(!has("changes-result")(&client.diagnostics(uri, 1, |_| true)));
    assert_eq!(client.diagnostics(uri, 1, has("changes-result"))[0]["range"]["start"]["line"], 8);
}
