//! A language client that talks to the real binary over its standard input and output.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

/// Turns a hang into a failure. No test depends on its length.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub process: Child,
    incoming: Receiver<Value>,
    /// Received, and not yet asked for.
    pub unread: VecDeque<Value>,
    last_id: i64,
}

impl Client {
    pub fn spawn() -> Client {
        let program = std::env::var_os("AFFINE_LS").unwrap_or(env!("CARGO_BIN_EXE_affine-ls").into());
        let mut command = Command::new(program);
        let mut process = command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_frame(&mut output)).try_for_each(|one| sender.send(one))
        });
        Client { process, incoming, unread: VecDeque::new(), last_id: 0 }
    }

    /// A server that is initialized with these parameters.
    pub fn start(mut params: Value) -> Client {
        let mut client = Client::spawn();
        params.as_object_mut().unwrap().entry("capabilities").or_insert(json!({}));
        client.request("initialize", params);
        client.notify("initialized", json!({}));
        client
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.process.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Sends a request, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn response(&mut self, id: i64) -> Value {
        self.wait(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
    }

    /// The first message that is wanted. The server's requests are granted on the way.
    pub fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.unread.iter().position(&wanted) {
            return self.unread.remove(position).unwrap();
        }
        loop {
            let message = self.incoming.recv_timeout(PATIENCE);
            let message = message
                .unwrap_or_else(|error| panic!("{error}, after {:.3000}", json!(self.unread).to_string()));
            if !message["method"].is_null() && !message["id"].is_null() {
                let result = (message["method"] == "workspace/applyEdit").then(|| json!({"applied": true}));
                self.send(json!({"id": message["id"], "result": result}));
            }
            if wanted(&message) {
                return message;
            }
            self.unread.push_back(message);
        }
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        let document = json!({"uri": uri, "languageId": uri.rsplit('.').next(), "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces what is between two positions, each a line and a column.
    pub fn edit(
        &mut self,
        uri: &str,
        version: usize,
        start: (usize, usize),
        end: (usize, usize),
        text: &str,
    ) {
        let change = json!({"range": {"start": position(start), "end": position(end)}, "text": text});
        let document = json!({"uri": uri, "version": version});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    }

    /// The first diagnostics for a version that are as wanted.
    pub fn diagnostics(
        &mut self,
        uri: &str,
        version: usize,
        wanted: impl Fn(&[Value]) -> bool,
    ) -> Vec<Value> {
        let message = self.wait(|message| {
            let params = &message["params"];
            params["uri"] == uri
                && params["version"] == version
                && wanted(params["diagnostics"].as_array().unwrap())
        });
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn position((line, character): (usize, usize)) -> Value {
    json!({"line": line, "character": character})
}

/// The parameters of a request about a place.
pub fn at(uri: &str, line: usize, column: usize) -> Value {
    json!({"textDocument": {"uri": uri}, "position": position((line, column))})
}

fn read_frame(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&count| count > 0)?;
    }
    let mut body = vec![0; header.strip_prefix("Content-Length:")?.trim().parse().ok()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
