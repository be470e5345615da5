//! How an entrant is named in the results.

/// A library may enter in several ways under its name, and keeps its best time.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub name: &'static str,
    /// What tells this entrant from the library's others, if there are any.
    pub way: Option<String>,
    /// False for a library that does other work. Its time is shown, but sets no ratio.
    pub counts: bool,
}

impl Label {
    pub fn not_counted(name: &'static str, way: impl Into<String>) -> Self {
        Self { counts: false, ..(name, way).into() }
    }
}

impl From<&'static str> for Label {
    fn from(name: &'static str) -> Self {
        Self { name, way: None, counts: true }
    }
}

impl<Way: Into<String>> From<(&'static str, Way)> for Label {
    fn from((name, way): (&'static str, Way)) -> Self {
        Self { name, way: Some(way.into()), counts: true }
    }
}
