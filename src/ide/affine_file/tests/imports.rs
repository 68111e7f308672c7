//! Files that import each other, under random edits, without a disk.

use std::cell::RefCell;

use ropey::Rope;
use rustc_hash::FxHashMap;

use super::*;
use crate::ide::Settings;
use crate::ide::link::{FileStore, link};
use crate::solve::tests::seeds;
use crate::text::{FilePath, TextEdit};

#[derive(Default)]
struct Project(RefCell<FxHashMap<FilePath, Document>>);

impl FileStore for Project {
    fn text(&self, path: &FilePath) -> Result<Rope, String> {
        Ok(self.document(path)?.text().clone())
    }

    fn document(&self, path: &FilePath) -> Result<Document, String> {
        self.0.borrow().get(path).cloned().ok_or("it does not exist".into())
    }

    fn names_in(&self, _: &FilePath) -> Vec<String> {
        Vec::new()
    }

    fn keep(&self, path: &FilePath, _: &Document, linked: &Document) {
        self.0.borrow_mut().insert(path.clone(), linked.clone());
    }
}

impl Project {
    fn write(&self, name: &str, text: &str) {
        let edited = |old: Document| old.edited(&TextEdit::between(&old.text().to_string(), text));
        let path = FilePath::new(name);
        let document = self.document(&path).map_or_else(|_| open(FileKind::Affine, text), edited);
        self.0.borrow_mut().insert(path, document);
    }

    /// With whether linking gave a new version.
    fn linked(&self, name: &str) -> (Document, bool) {
        let path = FilePath::new(name);
        let document = self.document(&path).unwrap();
        let changed = link(&document, &path, self, &Settings::default()).changed;
        changed.iter().for_each(|linked| self.keep(&path, &document, linked));
        (changed.clone().unwrap_or(document), changed.is_some())
    }
}

#[test]
fn an_edit_reaches_only_the_importers_of_what_it_changes() {
    let (project, library) = (
        Project::default(),
        "param T = 4, W\n#a = affine_map<(i) -> (i * T)>\n#b = affine_map<(i) -> (i + W)>\n",
    );
    project.write("lib", library);
    project.write("a", "import #a from \"lib\"");
    project.write("b", "import #b from \"lib\"\n#c = #b\n#d = 1");
    project.write("c", "import #c from \"b\"");
    project.write("d", "import #d from \"b\"");
    let affected = |text: &str| {
        project.write("lib", text);
        ["a", "b", "c", "d"].into_iter().filter(|name| project.linked(name).1).collect::<String>()
    };
    assert_eq!(affected(library), "abcd");
    assert_eq!(affected(&format!("// Tiles.\n{library}show #a")), "");
    assert_eq!(affected(&library.replace('4', "8")), "a");
    assert_eq!(affected(&library.replace('4', "8").replace('+', "-")), "bc");
}

fn line(random: &mut fastrand::Rng) -> String {
    let [a, b] = [(); 2].map(|()| format!("#m{}", random.u8(..4)));
    let result = ["i", "i * T", "i + W", "i mod 2", "(i + W) mod 2"][random.usize(..5)];
    match random.u8(..16) {
        0..3 => format!("import {a} from \"f{}\"", random.u8(..4)),
        3 => format!("import {a}, {} from \"f{}\"", ["T", "W"][random.usize(..2)], random.u8(..3)),
        4..8 => format!("{a} = affine_map<(i) -> ({result})>"),
        8 => format!("{a} = {b}.compose({b}).simplify()"),
        9 => format!("param T = {}", random.u8(1..3)),
        10 => "param W".into(),
        11 => format!("assume W mod 2 == {}", random.u8(..2)),
        12 => format!("assert {a} == {b}"),
        _ => format!("show {a}"),
    }
}

#[test]
fn any_edits_to_any_file_give_the_answers_of_a_fresh_open() {
    let (names, request) = (["f0", "f1", "f2"], Request::default());
    for seed in seeds(25) {
        let (random, project) = (&mut fastrand::Rng::with_seed(seed), Project::default());
        // Files mostly import from those before them, or nearly every import would lie on a cycle.
        let line_of = |file: usize, random: &mut fastrand::Rng| loop {
            let line = line(random);
            if !(file..3).any(|later| line.contains(names[later])) || random.u8(..8) == 0 {
                break line;
            }
        };
        let mut files = [0, 1, 2].map(|file| (0..8).map(|_| line_of(file, random)).collect::<Vec<_>>());
        for _ in 0..25 {
            let file = random.usize(..3);
            files[file][random.usize(..8)] = line_of(file, random);
            let fresh = Project::default();
            for (name, lines) in names.iter().zip(&files) {
                project.write(name, &lines.join("\n"));
                fresh.write(name, &lines.join("\n"));
            }
            let name = names[random.usize(1..3)];
            let (edited, fresh) = (project.linked(name).0, fresh.linked(name).0);
            edited.diagnostics(Effort::Quick, &request);
            assert_eq!(findings(&edited), findings(&fresh), "seed {seed}, {name}: {files:#?}");
            assert_eq!(edited.shown(&request), fresh.shown(&request), "seed {seed}, {name}: {files:#?}");
        }
    }
}
