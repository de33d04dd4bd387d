//! Numbers a kernel's sites, and decides which of them the scope lets in.

use omniprobe_transport::{Location, Site, SiteTable};

use crate::scope::Scope;

/// A scope, and which of an inlined instruction's places it is compared with.
#[derive(Clone, Copy)]
pub(crate) struct ScopeRule<'s> {
    scope: &'s Scope,
    /// Whether the calls through which an instruction was inlined count as its places too.
    follows_calls: bool,
}

impl<'s> ScopeRule<'s> {
    /// For LLVM IR and AMD's machine code. As in AMD's own plugins, only the innermost place counts.
    pub fn amd(scope: &'s Scope) -> Self {
        Self { scope, follows_calls: false }
    }

    /// For PTX. Any place in the chain of inlined calls counts, so a line's `atomicAdd` is in scope with that line.
    pub fn nvidia(scope: &'s Scope) -> Self {
        Self { scope, follows_calls: true }
    }

    /// Whether an instruction is in scope, given its places from the innermost out.
    pub fn admits<'p>(self, places: impl IntoIterator<Item = &'p Location>) -> bool {
        let mut places = places.into_iter().take(if self.follows_calls { usize::MAX } else { 1 });
        self.scope.is_everything() || places.any(|place| self.scope.contains(&place.file, place.line))
    }
}

/// Gathers a site table. A site's id is the order in which it was added.
pub(crate) struct SiteBuilder<'s> {
    rule: ScopeRule<'s>,
    table: SiteTable,
    out_of_scope: u32,
}

impl<'s> SiteBuilder<'s> {
    pub fn new(rule: ScopeRule<'s>) -> Self {
        Self { rule, table: SiteTable::default(), out_of_scope: 0 }
    }

    pub fn admits(&self, site: &Site) -> bool {
        self.rule.admits(std::iter::once(&site.location).chain(&site.inlined_at))
    }

    /// Adds `site` if its own place is in scope, and gives its id.
    pub fn add(&mut self, site: Site) -> Option<u32> {
        let is_admitted = self.admits(&site);
        self.leave_out((!is_admitted).into());
        is_admitted.then(|| self.add_admitted(site))
    }

    /// Adds a site about which [`ScopeRule::admits`] has been asked already, and gives its id.
    pub fn add_admitted(&mut self, site: Site) -> u32 {
        self.table.sites.push(site);
        self.table.sites.len() as u32 - 1
    }

    /// Counts an operation that touches memory and gets no probe.
    pub fn add_uncovered(&mut self, operation: String) {
        *self.table.uncovered.entry(operation).or_default() += 1;
    }

    /// Counts accesses and blocks that [`ScopeRule::admits`] has refused.
    pub fn leave_out(&mut self, sites: u32) {
        self.out_of_scope += sites;
    }

    pub fn finish(mut self) -> SiteTable {
        if self.out_of_scope > 0 {
            self.table.leave_out_of_scope(&self.rule.scope.name(), self.out_of_scope);
        }
        self.table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidia_takes_a_site_by_the_line_that_inlined_it() {
        let place = |file: &str, line| Location { file: file.into(), line, ..Location::default() };
        let site = Site { location: place("atomics.h", 9), inlined_at: vec![place("k.cu", 4)], ..Site::default() };
        for (scope, expected) in
            [("", [true, true]), ("atomics.h", [true, true]), ("k.cu:4", [false, true]), ("k.cu:9", [false, false])]
        {
            let scope = Scope::parse(scope).unwrap();
            let rules = [ScopeRule::amd(&scope), ScopeRule::nvidia(&scope)];
            assert_eq!(rules.map(|rule| SiteBuilder::new(rule).add(site.clone()).is_some()), expected, "{scope}");
        }
    }

    #[test]
    fn the_table_names_the_scope_that_left_a_site_out() {
        let scope = Scope::parse("k.hip:9").unwrap();
        let left_out = |lines: &[u32]| {
            let mut sites = SiteBuilder::new(ScopeRule::amd(&scope));
            for &line in lines {
                sites.add(Site {
                    location: Location { file: "k.hip".into(), line, ..Location::default() },
                    ..Site::default()
                });
            }
            sites.finish().out_of_scope().map(|(scope, sites)| format!("{sites} by {scope}")).collect::<Vec<_>>()
        };
        assert_eq!(left_out(&[8, 9, 10]), ["2 by k.hip:9"]);
        assert!(left_out(&[9]).is_empty());
    }
}
