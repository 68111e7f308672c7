//! The base protocol: reading JSON-RPC messages from a byte stream, and writing them to standard output.
//!
//! tower-lsp's own codec ends the server at the first bad frame. This one reports it and finds the next.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};

/// The longest message that is read.
const MAX_MESSAGE_BYTES: u64 = 512 << 20;

/// How much of the end of a header line is kept: a line may begin with the whole body of a skipped message.
const HEADER_TAIL_BYTES: usize = 256;

/// What one frame held.
#[derive(Debug)]
pub(super) enum Message {
    /// A request or a notification.
    Call(Request),
    /// The answer to one of our requests.
    Reply(Response),
    /// The frame is no valid message. This is the error to send back.
    Refused(Response),
}

/// Reads the next frame, or gives `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> Option<Message> {
    let length = match read_length(input)? {
        Some(length) if length <= MAX_MESSAGE_BYTES => length,
        // So large a length may be wrong, and skipping by it could eat good messages. The next read looks for a header.
        Some(_) => return Some(unreadable(format!("a message may have at most {MAX_MESSAGE_BYTES} bytes"))),
        None => return Some(unreadable("the message has no valid Content-Length header".into())),
    };
    let mut body = Vec::with_capacity(usize::try_from(length).ok()?);
    let received = input.take(length).read_to_end(&mut body).ok()?;
    (received as u64 == length).then(|| decode(body))
}

/// Writes one message whole, from any thread. A client that has gone is noticed by the reader.
pub(super) fn write(message: &impl Serialize) {
    let Ok(mut body) = serde_json::to_vec(message) else { return };
    // Standard output is buffered by lines, so with this the frame goes out in one write.
    body.push(b'\n');
    let mut frame = format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes();
    frame.extend_from_slice(&body);
    let mut output = io::stdout().lock();
    let _ = output.write_all(&frame).and_then(|()| output.flush());
}

/// Reads headers up to the empty line, and gives the length that they state.
fn read_length(input: &mut impl BufRead) -> Option<Option<u64>> {
    let mut length = None;
    let mut has_header = false;
    loop {
        let line = read_line_tail(input)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if line.is_empty() && has_header {
            return Some(length);
        }
        has_header |= !line.is_empty();
        if let Some((_, digits)) = line.rsplit_once("content-length:") {
            length = digits.trim().parse().ok();
        }
    }
}

fn read_line_tail(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        line.drain(..line.len().saturating_sub(HEADER_TAIL_BYTES));
        if input.take(1 << 16).read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
    }
    Some(line)
}

fn decode(mut body: Vec<u8>) -> Message {
    let parsed = serde_json::from_slice(&body).or_else(|_| {
        replace_lone_surrogates(&mut body);
        serde_json::from_slice(&body)
    });
    match parsed {
        Ok(value) => classify(value),
        Err(error) => unreadable(format!("the message is not JSON in UTF-8: {error}")),
    }
}

fn classify(value: Value) -> Message {
    let invalid = |id| Message::Refused(Response::from_error(id, Error::invalid_request()));
    let Value::Object(mut fields) = value else { return invalid(Id::Null) };
    if !fields.contains_key("method") && (fields.contains_key("result") || fields.contains_key("error")) {
        return serde_json::from_value(Value::Object(fields))
            .map_or_else(|_| invalid(Id::Null), Message::Reply);
    }
    let Ok(id) = fields.remove("id").map(serde_json::from_value::<Id>).transpose() else {
        return invalid(Id::Null);
    };
    let Some(Value::String(method)) = fields.remove("method") else {
        return invalid(id.unwrap_or_default());
    };
    if fields.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
        return invalid(id.unwrap_or_default());
    }
    // Clients send `null` or `{}` where there are no parameters, and tower-lsp refuses both.
    let params = fields.remove("params").filter(|params| !params.is_null() && method != "shutdown");
    let mut request = Request::build(method);
    if let Some(id) = id {
        request = request.id(id);
    }
    if let Some(params) = params {
        request = request.params(params);
    }
    Message::Call(request.finish())
}

fn unreadable(reason: String) -> Message {
    let error = Error { code: ErrorCode::ParseError, message: reason.into(), data: None };
    Message::Refused(Response::from_error(Id::Null, error))
}

/// An editor's buffer may hold half of a surrogate pair. U+FFFD is one UTF-16 unit too, so positions still agree.
fn replace_lone_surrogates(body: &mut [u8]) {
    let unit_at = |body: &[u8], at: usize| {
        let digits = body.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(distance) = body.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        at += match (unit_at(body, at), unit_at(body, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                body[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(body: &str) -> String {
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    }

    /// One word for each message in `input`: its method, or the code of its refusal.
    fn outcomes(input: &str) -> Vec<String> {
        let mut input = input.as_bytes();
        std::iter::from_fn(|| read(&mut input))
            .map(|message| match message {
                Message::Call(request) => request.method().to_owned(),
                Message::Reply(_) => "reply".to_owned(),
                Message::Refused(response) => response.error().unwrap().code.code().to_string(),
            })
            .collect()
    }

    #[test]
    fn finds_the_frame_after_a_bad_one() {
        let good = frame(r#"{"jsonrpc":"2.0","method":"next"}"#);
        let long_body = format!(r#"{{"text":"{} Content-Length: 5"}}"#, "x".repeat(200_000));
        for (bad, code) in [
            (frame("{"), "-32700"),
            (frame("[]"), "-32600"),
            (frame(r#"{"jsonrpc":"2.0","id":1}"#), "-32600"),
            (frame(r#"{"jsonrpc":"1.0","id":1,"method":"m"}"#), "-32600"),
            (frame(r#"{"jsonrpc":"2.0","id":{},"method":"m"}"#), "-32600"),
            ("Content-Type: text\r\n\r\n{}".to_owned(), "-32700"),
            ("Content-Length: -1\r\n\r\n{}".to_owned(), "-32700"),
            (format!("Content-Length: 99999999999999\r\n\r\n{long_body}"), "-32700"),
        ] {
            assert_eq!(outcomes(&format!("{bad}{good}")), [code, "next"], "{bad:.60}");
        }
    }

    #[test]
    fn takes_any_headers_in_any_case() {
        let body = r#"{"jsonrpc":"2.0","id":1,"result":null}"#;
        let input = format!("\r\ncontent-length:{}\nContent-Type: application/json\n\n{body}", body.len());
        assert_eq!(outcomes(&input), ["reply"]);
    }

    #[test]
    fn a_cut_frame_is_the_end() {
        assert!(outcomes("Content-Length: 10\r\n\r\n{}").is_empty());
    }

    #[test]
    fn replaces_only_lone_surrogates() {
        let mut body = br#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00""#.to_vec();
        replace_lone_surrogates(&mut body);
        let text: String = serde_json::from_slice(&body).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀");
    }
}
