//! C++ files, through the protocol.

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
