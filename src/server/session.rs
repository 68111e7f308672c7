//! The open files, settings and workspace of one client, and how a request gets a snapshot of them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures::future::OptionFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{MessageType, Url};

use super::capabilities::Abilities;
use super::documents::{Documents, OpenFile};
use super::links::{EditorFiles, Links};
use super::pool::off_thread;
use super::snapshot::Snapshot;
use super::uris::path_of;
use super::workspace::Workspace;
use crate::ide::{HostOptions, MAX_FILE_BYTES, Request, Settings};
use crate::semantics::diagnostic::Code;

/// The key under which clients keep our settings.
pub(super) const SECTION: &str = "affine-ls";

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) documents: Documents,
    pub(super) links: Links,
    pub(super) workspace: Workspace,
    pub(super) abilities: OnceLock<Abilities>,
    /// The initialization options. Later settings are laid over them.
    first_settings: OnceLock<Value>,
    settings: Mutex<Arc<Settings>>,
}

/// What a request about one file may read.
pub(super) struct Context {
    pub(super) file: Arc<Snapshot>,
    pub(super) request: Request,
    pub(super) abilities: Abilities,
    pub(super) others: EditorFiles,
}

impl Session {
    pub(super) fn new(client: Client) -> Session {
        Session {
            client,
            documents: Documents::default(),
            links: Links::default(),
            workspace: Workspace::default(),
            abilities: OnceLock::new(),
            first_settings: OnceLock::new(),
            settings: Mutex::default(),
        }
    }

    pub(super) fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    pub(super) fn diagnose(&self, file: &OpenFile) {
        self.links.update(file, &self.documents, &self.settings());
        file.publisher.start(file.latest(), self.settings());
    }

    /// Diagnoses the open files that a change to this file, or without one to any file on disk, affects.
    pub(super) fn follow_change(&self, changed: Option<&Url>) {
        let (changed, mut is_any_affected) = (changed.map(path_of), false);
        if changed == Some(None) {
            return;
        }
        for file in self.links.dependents(changed.flatten().as_ref(), &self.documents) {
            if self.links.update(&file, &self.documents, &self.settings()) {
                file.publisher.start(file.latest(), self.settings());
                is_any_affected = true;
            }
        }
        if is_any_affected {
            self.refresh_hints();
        }
    }

    fn refresh_hints(&self) {
        if self.abilities().refreshes_hints {
            let client = self.client.clone();
            tokio::spawn(async move { client.inlay_hint_refresh().await });
        }
    }

    /// Takes new settings, bare or under [`SECTION`]. Those that cannot be read change nothing.
    pub(super) fn configure(&self, given: &Value) {
        let given = given.get(SECTION).unwrap_or(given);
        let mut all = self.first_settings.get_or_init(|| given.clone()).clone();
        overlay(&mut all, given);
        match serde_json::from_value::<Option<Settings>>(all) {
            Ok(settings) => self.apply(settings.unwrap_or_default()),
            Err(error) => self.warn(format!("affine-ls cannot read its settings: {error}")),
        }
    }

    /// The workspace's folders are among the settings, since headers may be read in them.
    pub(super) fn change_roots(&self, added: impl IntoIterator<Item = PathBuf>, removed: &[PathBuf]) {
        self.workspace.change_roots(added, removed);
        self.apply(Settings::clone(&self.settings()));
    }

    fn apply(&self, mut settings: Settings) {
        settings.halide.workspace = self.workspace.roots();
        if *self.settings() == settings {
            return;
        }
        if let Some(name) =
            settings.allow.iter().chain(&settings.deny).find(|name| Code::from_name(name).is_none())
        {
            self.warn(format!("affine-ls has no diagnostic with the code {name:?}"));
        }
        let target = Some(&settings.halide.target).filter(|target| !target.is_empty());
        if let Some(Err(fault)) = target.map(|target| HostOptions::check_target(target)) {
            self.warn(format!("affine-ls cannot use the setting `halide.target`: {fault}"));
        }
        *self.settings.lock() = Arc::new(settings);
        let files = self.documents.all();
        for file in &files {
            file.publisher.forget();
            self.diagnose(file);
        }
        if !files.is_empty() {
            self.refresh_hints();
        }
    }

    /// Editors make links of `[a](b)` in a notification, and a workspace's settings are not to be trusted with that.
    fn warn(&self, message: String) {
        let client = self.client.clone();
        tokio::spawn(
            async move { client.show_message(MessageType::WARNING, message.replace("](", "] (")).await },
        );
    }

    /// Answers from the version of a file that is the latest now, or from the disk if the file is not open.
    /// Closing the file ends the request.
    pub(super) fn read<T, F>(
        &self,
        uri: Url,
        answer: F,
    ) -> impl Future<Output = Result<Option<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&Context) -> Option<T> + Send + 'static,
    {
        let (open, closing) = self.documents.get(&uri).map(|file| (file.latest(), file.closing())).unzip();
        let (settings, abilities) = (self.settings(), self.abilities());
        let others = self.links.store(&self.documents);
        let work = off_thread(move |cancel| {
            let saved = || Snapshot::from_disk(uri.clone(), abilities.encoding, MAX_FILE_BYTES);
            let file = open.clone().or_else(|| Some(Arc::new(others.linked_once(saved()?, &settings))))?;
            let request = Request { cancel, settings: settings.clone(), most_per_code: None };
            answer(&Context { file, request, abilities, others: others.clone() })
        });
        async move {
            tokio::select! {
                biased;
                answer = work => answer,
                Some(()) = OptionFuture::from(closing) => Err(Error::content_modified()),
            }
        }
    }

    /// Awaits edits, and withholds them if the file has changed in the meantime.
    pub(super) async fn unless_changed<T>(
        &self,
        uri: &Url,
        edits: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let version = || self.documents.get(uri).map(|file| file.latest().version);
        let before = version();
        let edits = edits.await?;
        if version() == before { Ok(edits) } else { Err(Error::content_modified()) }
    }
}

fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (_, Value::Null) => {}
        // Lua cannot tell an empty table from an empty list.
        (Value::Object(_), Value::Array(items)) if items.is_empty() => {}
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over.iter().filter(|(_, value)| !value.is_null()) {
                let setting = base.entry(key).or_insert(Value::Null);
                if key == "params" {
                    // Its keys are the user's own, and one that is left out has to go.
                    *setting = Value::Object(Default::default());
                }
                overlay(setting, value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}
