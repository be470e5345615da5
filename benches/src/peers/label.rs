//! How an entrant is named in the results.

use crate::Arena;

/// Runs a whole turn of an entrant's calls, in the setting that its library wants.
pub(crate) type Setting = fn(&Arena, &mut (dyn FnMut() + Send));

/// A library may enter in several ways under its name, and keeps its best time.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub name: &'static str,
    /// What tells this entrant from the library's others, if there are any.
    pub way: Option<String>,
    /// False for a library that does other work. Its time is shown, but sets no ratio.
    pub counts: bool,
    /// For a library whose threads would otherwise have to be woken in each call.
    pub setting: Option<Setting>,
}

impl Label {
    /// For a library that shares one item between its own threads, if the `batch` is too short for ours.
    pub fn threaded(name: &'static str, arena: &Arena, batch: usize, setting: Setting) -> Self {
        Self { setting: (batch < arena.threads).then_some(setting), ..name.into() }
    }

    pub fn not_counted(name: &'static str, way: impl Into<String>) -> Self {
        Self { counts: false, ..(name, way).into() }
    }
}

impl From<&'static str> for Label {
    fn from(name: &'static str) -> Self {
        Self { name, way: None, counts: true, setting: None }
    }
}

impl<Way: Into<String>> From<(&'static str, Way)> for Label {
    fn from((name, way): (&'static str, Way)) -> Self {
        Self { name, way: Some(way.into()), counts: true, setting: None }
    }
}
