//! What stands around every page: the navigation, and who is signed in.

use crate::console::guard::Visit;

/// The title and the address of each section.
const SECTIONS: [(&str, &str); 5] = [
    ("Inbox", "/"),
    ("Answers", "/answers"),
    ("Activity", "/activity"),
    ("Overview", "/overview"),
    ("Policies", "/policies"),
];

pub(crate) struct Frame<'a> {
    /// The title of the section that the page is in.
    pub(crate) section: &'static str,
    pub(crate) name: &'a str,
    pub(crate) may_answer: bool,
    pub(crate) store: &'a str,
    pub(crate) is_folder_broken: bool,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(visit: &'a Visit, section: &'static str) -> Self {
        Self {
            section,
            name: visit.person.name(),
            may_answer: visit.may_answer(),
            store: &visit.console.location.name,
            is_folder_broken: visit.console.host.status().error().is_some(),
        }
    }

    pub(crate) fn sections(&self) -> [(&'static str, &'static str); 5] {
        SECTIONS
    }
}
