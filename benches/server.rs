//! The real server under load: a workspace of many files, hard proofs, and a long run of edits. It needs Linux, for `/proc`.
//!
//! `cargo bench --bench server -- workspace` runs one part; the others are `proofs`, `open-files`, `closing`, `dense`,
//! `imports`, `soak-affine` and `soak-mlir`.

#[path = "../tests/suite/support/client.rs"]
mod client;

use std::fs;
use std::time::{Duration, Instant};

use client::{Client, at};
use fastrand::Rng;
use serde_json::{Value, json};

const MOST_THREADS: usize = 32;

/// Takes a million points to decide.
const HARD: &str =
    "show affine_map<(i, j) -> (xor(i * 3 + j, j * 5 + i), xor(j, i))>.on([1000, 1000]).bounds()\n";

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_measuring = std::env::args().any(|argument| argument == "--bench");
    let wanted = |name: &str| {
        is_measuring && (names.is_empty() || names.iter().any(|one| name.contains(one.as_str())))
    };
    if wanted("workspace") {
        workspace(500);
        workspace(5000);
    }
    if wanted("proofs") {
        beside_hard_proofs(8);
        beside_hard_proofs(32);
        beside_hard_proofs(1000);
    }
    if wanted("open-files") {
        open_files(1000);
        open_files(2000);
    }
    if wanted("closing") {
        closing();
    }
    if wanted("dense") {
        beside_a_large_constant();
    }
    if wanted("imports") {
        importers(200);
    }
    if wanted("soak-affine") {
        soak("untitled:soak.affine", affine_block);
    }
    if wanted("soak-mlir") {
        soak("untitled:soak.mlir", mlir_block);
    }
}

fn affine_block(id: usize, n: usize) -> String {
    let text = format!(
        "#t{id} = affine_map<(i, j) -> (i floordiv {n}, j, i mod {n})>.on([{n} * 4, 8])
#u{id} = affine_map<(a, b, c) -> (a * {n} + c, b)>.compose(#t{id})
assert #u{id}.isInjective()
show #u{id}.simplify()
"
    );
    if !id.is_multiple_of(10) {
        return text;
    }
    format!("{text}f{id}(x, y) = x + y\noutput f{id}({n}, 8)\nf{id}.split(x, xo, xi, 8).parallel(y)\n")
}

fn mlir_block(id: usize, n: usize) -> String {
    format!(
        "#map{id} = affine_map<(d0, d1) -> (d0 * {n} + d1)>
func.func @k{id}(%a: memref<4096xf32>) {{
  affine.for %i = 0 to 64 {{
    %0 = affine.apply #map{id}(%i, %i)
    %1 = affine.apply affine_map<(d0) -> (d0 floordiv {n})>(%0)
    %2 = affine.load %a[%0 + %1] : memref<4096xf32>
  }}
  return
}}
"
    )
}

/// A figure of the server's process: a count, or a size in kB.
fn status(client: &Client, name: &str) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", client.process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn megabytes(client: &Client) -> f64 {
    status(client, "VmRSS") as f64 / 1024.0
}

/// User and system time, which the kernel counts in ticks of 10 ms.
fn cpu_time(client: &Client) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{}/stat", client.process.id())).unwrap();
    let ticks: u64 = stat.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
    Duration::from_millis(10 * ticks)
}

fn workspace(files: usize) {
    let root = tempfile::Builder::new().prefix("workspace").tempdir().unwrap();
    for file in 0..files {
        let block = if file % 5 == 0 { affine_block } else { mlir_block };
        let text: String = (0..10).map(|id| block(id, 2 + (file * 10 + id) % 4999)).collect();
        let folder = root.path().join(format!("part{}", file / 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{file}.{}", if file % 5 == 0 { "affine" } else { "mlir" })), text)
            .unwrap();
    }
    let start = Instant::now();
    let capabilities = json!({"window": {"workDoneProgress": true}});
    let mut client = Client::start(
        json!({"rootUri": format!("file://{}", root.path().display()), "capabilities": capabilities}),
    );
    client.open("untitled:a.affine", "#a = affine_map<(i, j) -> (i * 32 + j floordiv 4 * 4 + j mod 4)>");
    client.request("textDocument/hover", at("untitled:a.affine", 0, 1));
    let hovered = start.elapsed();
    client.wait(|message| message["params"]["value"]["kind"] == "end");
    let indexed = start.elapsed();
    let found =
        client.request("affine-ls/equalMaps", at("untitled:a.affine", 0, 1)).as_array().unwrap().len();
    let searched = start.elapsed() - indexed;
    assert!(found > 1);
    let memory = megabytes(&client);
    println!(
        "{files} files: first hover {hovered:.1?}, indexed {indexed:.1?}, {found} equal maps in {searched:.1?}, {memory:.0} MB"
    );
}

/// Each file has a proof under way for its diagnostics, and another for a hover.
fn beside_hard_proofs(files: usize) {
    let (mut client, easy) = (Client::start(json!({})), "untitled:easy.affine");
    client.open(easy, "#a = affine_map<(i) -> (i + 1)>");
    for uri in (0..files).map(|file| format!("untitled:hard{file}.affine")) {
        client.open(&uri, HARD);
        client.ask("textDocument/hover", at(&uri, 0, 1));
    }
    std::thread::sleep(Duration::from_millis(100));
    let start = Instant::now();
    client.request("textDocument/hover", at(easy, 0, 1));
    let hovered = start.elapsed();
    client.edit(easy, 2, (0, 0), (0, 0), "show #b\n");
    client.diagnostics(easy, 2, |_| true);
    let (typed, threads) = (start.elapsed() - hovered, status(&client, "Threads"));
    println!("beside {files} hard hovers: hover {hovered:.1?}, keystroke {typed:.1?}, {threads} threads");
    assert!(threads <= MOST_THREADS);
}

fn open_files(files: usize) {
    let (mut client, start) = (Client::start(json!({})), Instant::now());
    for file in 0..files {
        client.open(&format!("untitled:{file}.affine"), &(affine_block(file, file + 2) + "show #none\n"));
    }
    let mut diagnosed = std::collections::HashSet::new();
    while diagnosed.len() < files {
        let message = client.wait(|message| message["params"]["diagnostics"].is_array());
        diagnosed.insert(message["params"]["uri"].to_string());
    }
    let (elapsed, threads, memory) = (start.elapsed(), status(&client, "Threads"), megabytes(&client));
    println!("{files} open files: all diagnosed in {elapsed:.1?}, {threads} threads, {memory:.0} MB");
    assert!(threads <= MOST_THREADS);
}

/// How much work is still done for a file that is closed while its inlay hints take proofs.
fn closing() {
    let (mut client, uri) = (Client::start(json!({})), "untitled:hard.affine");
    client
        .open(uri, &(0..1000).map(|n| HARD.replace("* 5", &format!("* {}", 5 + 2 * n))).collect::<String>());
    let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1000, "character": 0}});
    let hints = client.ask("textDocument/inlayHint", json!({"textDocument": {"uri": uri}, "range": range}));
    std::thread::sleep(Duration::from_millis(500));
    let (start, before) = (Instant::now(), cpu_time(&client));
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    assert!(client.response(hints)["error"].is_object(), "the hints were ready before the file was closed");
    let ended = start.elapsed();
    std::thread::sleep(Duration::from_secs(2));
    println!(
        "closing: the request ends after {ended:.1?}; {:?} of CPU time follow",
        cpu_time(&client) - before
    );
}

fn beside_a_large_constant() {
    const ROWS: usize = 7_000_000;
    let constant =
        format!("dense<[{}[1, 0, 3, 4]]> : tensor<{ROWS}x4xi32>", "[1, 0, 3, 4], ".repeat(ROWS - 1));
    let text = format!("func.func @f(%i: index) {{\n  %c = arith.constant {constant}\n  return\n}}\n");
    let (mut client, uri) = (Client::start(json!({})), "untitled:dense.mlir");
    client.open(uri, &text);
    client.diagnostics(uri, 1, |_| true);
    let (opened, start) = (status(&client, "VmHWM") >> 10, Instant::now());
    for (line, column) in [(0, 14), (1, 3), (1, 10), (1, 40)] {
        client.request("textDocument/hover", at(uri, line, column));
    }
    let (size, elapsed, peak) = (text.len() >> 20, start.elapsed(), status(&client, "VmHWM") >> 10);
    println!(
        "a constant of {size} MB: a peak of {opened} MB once open, {peak} MB after 4 hovers in {elapsed:.1?}"
    );
}

/// Types junk into random blocks, and now and then rewrites one with new numbers, so no cache can settle.
fn soak(uri: &str, block: fn(usize, usize) -> String) {
    const EDITS: usize = 100_000;
    const TYPED: [&str; 16] =
        ["", "", "(", ")", "{", "}", "\n", "/*", "*/", "//", "\"", "7", " + ", "#", ".", " mod 3"];
    let mut random = Rng::with_seed(1);
    let mut blocks: Vec<String> = (0..100).map(|id| block(id, id + 2)).collect();
    let mut client = Client::start(json!({}));
    client.open(uri, &blocks.concat());
    let (start, mut early, mut broken) = (Instant::now(), 0.0, Vec::new());
    for edit in 1..=EDITS {
        let (id, replaced, text) = if broken.len() > random.usize(..8) {
            let id: usize = broken.remove(0);
            (id, 0..blocks[id].len(), block(id, random.usize(2..100_000)))
        } else {
            let id = random.usize(..blocks.len());
            let from = random.usize(..blocks[id].len() - 4);
            broken.push(id);
            (id, from..from + random.usize(..3), TYPED[random.usize(..TYPED.len())].to_owned())
        };
        let lines_above: usize = blocks[..id].iter().map(|block| block.matches('\n').count()).sum();
        let place = |offset: usize| {
            let before = &blocks[id][..offset];
            (lines_above + before.matches('\n').count(), offset - before.rfind('\n').map_or(0, |at| at + 1))
        };
        let (from, to) = (place(replaced.start), place(replaced.end));
        client.edit(uri, edit + 1, from, to, &text);
        blocks[id].replace_range(replaced, &text);
        if edit % 4 == 0 {
            client.request("textDocument/hover", at(uri, from.0, from.1));
            client.unread.clear();
        }
        if edit == EDITS / 10 {
            early = megabytes(&client);
        }
    }
    let (elapsed, late) = (start.elapsed(), megabytes(&client));
    let found = settled_diagnostics(&mut client, uri, EDITS + 2);
    let mut fresh = Client::start(json!({}));
    fresh.open(uri, &blocks.concat());
    assert_eq!(found, settled_diagnostics(&mut fresh, uri, 2));
    println!("{uri}: {EDITS} edits in {elapsed:.1?}; {early:.1} MB after a tenth, {late:.1} MB at the end");
    println!("{uri}: its {} diagnostics are those of a fresh open", found.as_array().unwrap().len());
    assert!(late <= early * 1.1, "memory grew by more than a tenth");
}

/// Nothing in the protocol says that diagnostics are final, so this takes the last before a pause.
fn settled_diagnostics(client: &mut Client, uri: &str, version: usize) -> Value {
    client.edit(uri, version, (0, 0), (0, 0), "");
    let first = json!(client.diagnostics(uri, version, |_| true));
    client.unread.clear();
    std::thread::sleep(Duration::from_secs(2));
    client.request("textDocument/hover", at(uri, 0, 0));
    client.unread.back().map_or(first, |message| message["params"]["diagnostics"].clone())
}

/// A library of 20 maps, each imported by a twentieth of the open files. It fails if an edit reaches any but its map's own.
fn importers(files: usize) {
    const MAPS: usize = 20;
    let root = tempfile::tempdir().unwrap();
    let uri = |name: &str| format!("file://{}/{name}.affine", root.path().display());
    let (mut client, library) = (Client::start(json!({})), uri("library"));
    let definition = |map: usize| format!("#m{map} = affine_map<(i) -> (i floordiv 4, i mod 4 + {map})>\n");
    client.open(&library, &(0..MAPS).map(definition).collect::<String>());
    for file in 0..files {
        let map = file % MAPS;
        let text = format!("import #m{map} from \"library.affine\"\nassert #m{map}.on([64]).isInjective()\n");
        client.open(&uri(&file.to_string()), &text);
        client.diagnostics(&uri(&file.to_string()), 1, <[Value]>::is_empty);
    }
    let column = definition(0).find("4,").unwrap();
    for (version, what, place, text, expected) in
        [(2, "a comment", (MAPS, 0), "// More.", 0), (3, "one map", (0, column), "1", files / MAPS)]
    {
        client.unread.clear();
        let start = Instant::now();
        client.edit(&library, version, place, place, text);
        // The answer comes after every importer has been linked.
        client.request("textDocument/foldingRange", json!({"textDocument": {"uri": library}}));
        for file in (0..files).step_by(MAPS).take(expected) {
            client.diagnostics(&uri(&file.to_string()), 1, |found| !found.is_empty());
        }
        let elapsed = start.elapsed();
        std::thread::sleep(std::time::Duration::from_millis(500));
        client.request("textDocument/foldingRange", json!({"textDocument": {"uri": library}}));
        let others =
            client.unread.iter().filter(|message| message["params"]["uri"] != library.as_str()).count();
        assert_eq!(others, 0, "{:?}", client.unread);
        println!("{files} importers, an edit to {what}: {expected} updated, in {elapsed:.1?}");
    }
}
