//! Diagnostics after an edit: the quick ones at once, then those that take proofs.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity, DiagnosticTag, Url};

use super::frames;
use super::pool::{self, Job, Lane, Ticket};
use super::snapshot::Snapshot;
use crate::ide::findings::{capped, with_levels};
use crate::ide::{Effort, FileKind, Request, Settings};
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::solve::Cancel;
use crate::text::{Span, TextEdit};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Keeps the client's diagnostics for one file current. Proofs have a lane of their own, so they hold nothing up.
#[derive(Clone, Default)]
pub(super) struct Publisher {
    quick: Lane,
    full: Lane,
    state: Arc<Mutex<Published>>,
}

#[derive(Default)]
struct Published {
    /// Stops the work on the latest version.
    ticket: Ticket,
    /// The findings last sent, at their places in the latest version. Those whose text was edited are left out.
    shown: Vec<Diagnostic>,
    /// Whether an edit has removed a finding from `shown` that the client still shows.
    has_leftovers: bool,
    /// Whether `shown` was published for the latest version.
    is_latest: bool,
    /// Whether the latest version's findings are all in.
    is_final: bool,
}

impl Publisher {
    /// Cancels the work on diagnostics. Once this returns, that work publishes nothing.
    pub(super) fn stop(&self) {
        self.state.lock().ticket.stop();
    }

    /// For new settings, under which the findings on show may no longer be wanted.
    pub(super) fn forget(&self) {
        self.stop();
        self.state.lock().shown.clear();
    }

    /// Moves the findings on show past some edits, and drops those whose text the edits change.
    pub(super) fn follow(&self, edits: &[TextEdit]) {
        let mut state = self.state.lock();
        let before = state.shown.len();
        state.shown.retain_mut(|diagnostic| edits.iter().all(|edit| survives(diagnostic, edit)));
        state.has_leftovers |= state.shown.len() < before;
    }

    /// Publishes what is quick to find in this version, and then what takes proofs. Work on older versions stops.
    pub(super) fn start(&self, snapshot: Arc<Snapshot>, settings: Arc<Settings>) {
        let ticket = Ticket::default();
        let mut state = self.state.lock();
        std::mem::replace(&mut state.ticket, ticket.clone()).stop();
        (state.is_latest, state.is_final) = (false, false);
        drop(state);
        let wave = Wave { publisher: self.clone(), snapshot, settings, ticket, runtime: Handle::current() };
        pool::submit(wave.job(Effort::Quick).in_lane(self.quick));
    }

    /// Gives whether the findings are final, or `None` if the request was cancelled.
    fn publish(&self, snapshot: &Snapshot, effort: Effort, request: &Request) -> Option<bool> {
        let findings = snapshot.document.diagnostics(effort, request);
        let is_final = findings.complete || effort == Effort::Full;
        let most = request.settings.max_findings_per_code;
        let mut found = capped(with_levels(findings.diagnostics, &request.settings), &findings.omitted, most);
        found.iter_mut().for_each(|diagnostic| diagnostic.fixes = Vec::new());

        // Standard output is locked from the check for cancellation until the message is out, so that an older version
        // cannot overtake a newer one. `state` is released before the write, which blocks if the client is slow to read.
        let _output = io::stdout().lock();
        let mut state = self.state.lock();
        if request.cancel.is_cancelled() {
            return None;
        }
        if state.is_final {
            return Some(true);
        }
        state.is_final = is_final;
        let is_awaiting_proofs = !is_final && carry_over(&state.shown, &mut found, most);
        if found == state.shown && !state.has_leftovers && (state.is_latest || is_awaiting_proofs) {
            return Some(is_final);
        }
        (state.shown, state.has_leftovers, state.is_latest) = (found.clone(), false, true);
        drop(state);
        let diagnostics = found.iter().map(|diagnostic| to_protocol(snapshot, diagnostic)).collect();
        send(lsp::PublishDiagnosticsParams::new(snapshot.uri.clone(), diagnostics, snapshot.version));
        Some(is_final)
    }
}

/// One round of diagnostics for one version of a file.
#[derive(Clone)]
struct Wave {
    publisher: Publisher,
    snapshot: Arc<Snapshot>,
    settings: Arc<Settings>,
    ticket: Ticket,
    runtime: Handle,
}

impl Wave {
    fn job(self, effort: Effort) -> Job {
        Job::new(&self.ticket.clone(), move |cancel| self.run(effort, cancel))
    }

    /// Gives whether it got to the end.
    fn run(&self, effort: Effort, cancel: &Cancel) -> bool {
        let shows_progress = effort == Effort::Full && self.snapshot.kind == FileKind::Mlir;
        let (_running, ended) = oneshot::channel();
        if shows_progress {
            self.runtime.spawn(self.clone().show_progress(ended));
        }
        let Some(is_final) = self.publish(effort, cancel) else { return false };
        if !is_final {
            pool::submit(self.clone().job(Effort::Full).in_lane(self.publisher.full).in_background());
        }
        true
    }

    fn publish(&self, effort: Effort, cancel: &Cancel) -> Option<bool> {
        let most_per_code = Some(self.settings.max_findings_per_code.saturating_add(1));
        let request = Request { cancel: cancel.clone(), settings: self.settings.clone(), most_per_code };
        self.publisher.publish(&self.snapshot, effort, &request)
    }

    /// The dumps of a long log take minutes to compare. A quick wave has the verdicts so far, so one runs now and then.
    async fn show_progress(self, mut ended: oneshot::Receiver<()>) {
        while tokio::time::timeout(PROGRESS_INTERVAL, &mut ended).await.is_err() {
            let wave = self.clone();
            let job = Job::new(&self.ticket, move |cancel| wave.publish(Effort::Quick, cancel).is_some());
            pool::submit(job.in_lane(self.publisher.quick));
        }
    }
}

/// A quick wave cannot prove a `race` again, so its mark would blink at each keystroke. This keeps such findings in
/// `found` until the full wave decides, and gives whether there are any.
fn carry_over(shown: &[Diagnostic], found: &mut Vec<Diagnostic>, most: usize) -> bool {
    let confirmed: FxHashSet<_> = found.iter().map(|diagnostic| (diagnostic.code, diagnostic.span)).collect();
    let mut counts = found.iter().counts_by(|diagnostic| diagnostic.code);
    let before = found.len();
    for diagnostic in shown.iter().filter(|one| may_take_proof(one.code)) {
        let count = counts.entry(diagnostic.code).or_default();
        if *count <= most && !confirmed.contains(&(diagnostic.code, diagnostic.span)) {
            *count += 1;
            found.push(diagnostic.clone());
        }
    }
    found.sort_by_key(|diagnostic| diagnostic.span.start);
    found.len() > before
}

fn may_take_proof(code: Code) -> bool {
    use Code::*;
    !matches!(code, Syntax | UndefinedName | DuplicateName | NotAffine | Unused)
}

/// Moves a diagnostic past an edit, unless the edit changes the text that it marks.
fn survives(diagnostic: &mut Diagnostic, edit: &TextEdit) -> bool {
    let moved = |span: &mut Span| {
        if edit.span.end <= span.start {
            let shift = |offset: u32| offset as usize - edit.span.len() + edit.text.len();
            *span = Span::new(shift(span.start), shift(span.end));
            return true;
        }
        span.end <= edit.span.start
    };
    diagnostic.related.retain_mut(|(span, _)| moved(span));
    moved(&mut diagnostic.span)
}

/// Clears a closed file's diagnostics, unless it is open again by then.
pub(super) fn withdraw(uri: Url, is_open: impl Fn(&Url) -> bool + Send + 'static) {
    pool::submit(Job::new(&Ticket::default(), move |_| {
        let _output = io::stdout().lock();
        if !is_open(&uri) {
            send(lsp::PublishDiagnosticsParams::new(uri.clone(), Vec::new(), None));
        }
        true
    }));
}

/// Writes the notification on this thread. tower-lsp's client would pass it through two others, as a JSON tree.
fn send(params: lsp::PublishDiagnosticsParams) {
    #[derive(Serialize)]
    struct Notification {
        jsonrpc: &'static str,
        method: &'static str,
        params: lsp::PublishDiagnosticsParams,
    }
    frames::write(&Notification { jsonrpc: "2.0", method: "textDocument/publishDiagnostics", params });
}

pub(super) fn to_protocol(snapshot: &Snapshot, diagnostic: &Diagnostic) -> lsp::Diagnostic {
    let related = diagnostic.related.iter().map(|(span, note)| lsp::DiagnosticRelatedInformation {
        location: snapshot.location(*span),
        message: note.clone(),
    });
    lsp::Diagnostic {
        range: snapshot.positions().range(diagnostic.span),
        severity: Some(match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Information => DiagnosticSeverity::INFORMATION,
            Severity::Hint => DiagnosticSeverity::HINT,
        }),
        code: Some(lsp::NumberOrString::String(diagnostic.code.name().into())),
        source: Some("affine-ls".into()),
        message: diagnostic.message.clone(),
        related_information: Some(related.collect_vec()).filter(|related| !related.is_empty()),
        tags: (diagnostic.code == Code::Unused).then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(code: Code, start: usize) -> Diagnostic {
        Diagnostic::new(code, Span::new(start, start + 4), "")
    }

    #[test]
    fn findings_move_with_edits_or_go() {
        let publisher = Publisher::default();
        publisher.state.lock().shown = [0, 10, 20].map(|start| finding(Code::Race, start)).into();
        publisher.follow(&[TextEdit::replace(Span::new(11, 13), "abcde")]);
        assert_eq!(publisher.state.lock().shown, [finding(Code::Race, 0), finding(Code::Race, 23)]);
    }

    #[test]
    fn only_what_waits_for_a_proof_is_carried_over() {
        let shown = [finding(Code::Syntax, 0), finding(Code::Race, 10), finding(Code::AssertFailed, 20)];
        let mut found = vec![finding(Code::AssertFailed, 20)];
        assert!(carry_over(&shown, &mut found, 100));
        assert_eq!(found, shown[1..]);
        assert!(!carry_over(&shown, &mut found, 100));
    }
}
