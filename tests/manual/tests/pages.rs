//! Checks that every Rust block of the manual is a doctest, and that every link has its target.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// The sources that include pages as documentation, and so make doctests of their blocks.
const INCLUDERS: [&str; 3] = ["src/manual.rs", "tests/manual/src/lib.rs", "mpi/src/lib.rs"];
/// The labels of a block that is not Rust. Rustdoc takes a block without a label for Rust.
const OTHER_LANGUAGES: [&str; 5] = ["sh", "toml", "text", "cpp", "python"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// The Markdown files in the repository's root, and all those under docs/.
fn pages() -> Vec<PathBuf> {
    let root = glob::Pattern::escape(root().to_str().unwrap());
    let pages: Vec<_> = ["*.md", "docs/**/*.md"]
        .iter()
        .flat_map(|pattern| glob::glob(&format!("{root}/{pattern}")).unwrap())
        .map(Result::unwrap)
        .collect();
    assert!(pages.iter().any(|page| page.ends_with("docs/arrays.md")));
    pages
}

fn events(page: &Path) -> Vec<Event<'static>> {
    let text = fs::read_to_string(page).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES)
        .map(Event::into_static)
        .collect()
}

/// The label, such as `rust,no_run`, of each block of `page` that is in no other language.
fn rust_labels(page: &Path) -> Vec<String> {
    let labels = events(page).into_iter().filter_map(|event| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) => Some(label.to_string()),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => Some(String::new()),
        _ => None,
    });
    labels
        .filter(|label| !OTHER_LANGUAGES.contains(&label.as_str()))
        .collect()
}

/// The pages that `source` names in string literals.
fn included_pages(source: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(source).unwrap();
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split('"').filter(|part| part.ends_with(".md")))
        .filter_map(|path| source.with_file_name(path).canonicalize().ok())
        .collect()
}

/// The anchors that GitHub gives the headings of `page`.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in events(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

#[track_caller]
fn assert_none(faults: &[String], cure: &str) {
    assert!(faults.is_empty(), "{cure}:\n{}", faults.join("\n"));
}

#[test]
fn every_page_with_rust_is_included() {
    let included = Vec::from_iter(
        INCLUDERS
            .iter()
            .flat_map(|source| included_pages(&root().join(source))),
    );
    let missing: Vec<_> = pages()
        .into_iter()
        .filter(|page| !rust_labels(page).is_empty() && !included.contains(page))
        .map(|page| page.display().to_string())
        .collect();
    assert_none(&missing, "add these pages to src/manual.rs");
}

#[test]
fn no_rust_block_is_ignored() {
    let mut faults = Vec::new();
    for page in pages() {
        for label in rust_labels(&page) {
            if !["rust", "rust,no_run"].contains(&label.replace(' ', "").as_str()) {
                faults.push(format!("{}: {label:?}", page.display()));
            }
        }
    }
    let cure = "label these blocks `rust`, `rust,no_run`, or with one of `OTHER_LANGUAGES`";
    assert_none(&faults, cure);
}

#[test]
fn every_relative_link_has_its_file_and_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for event in events(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (path, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() {
                page.clone()
            } else {
                page.with_file_name(path)
            };
            let exists = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor));
            if !exists {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_none(&broken, "mend these links");
}
