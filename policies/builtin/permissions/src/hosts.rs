//! Patterns for the host of a URL, as rules use them.

use callward_commands::Match;
use callward_matchers::HostPattern;
use callward_policy::Url;

use crate::pattern::Pattern;

impl Pattern for HostPattern {
    type Subject<'a> = Url;

    fn parse(text: &str) -> Result<Self, String> {
        Self::new(text)
    }

    /// The host in a fact is never in doubt, so both ways of matching are the same.
    fn matches_widely(&self, url: &Url) -> Match {
        self.matches_narrowly(url).into()
    }

    fn matches_narrowly(&self, url: &Url) -> bool {
        self.matches(&url.host)
    }
}
