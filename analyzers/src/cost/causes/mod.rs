//! Finds what could be changed in a dispatch, and what each change would take off its load.

mod dimension;
mod global;
mod launch;
mod lds;
mod threads;

use omniprobe_events::{Location, Site};

use super::load::{Load, Spread};
use super::profile::Profile;
use crate::section::Saving;

/// Parts of the names of kernels that come with a library, or that a framework generates.
const LIBRARY_KERNELS: [&str; 12] = [
    "at::native::",
    "cutlass",
    "cublas",
    "cudnn",
    "_xmma_",
    "nvjet_",
    "Cijk_",
    "cub::",
    "thrust::",
    "rocprim::",
    "rocblas_",
    "triton_poi_",
];
/// Parts of the paths of headers and packages that the user did not write.
const FOREIGN_FOLDERS: [&str; 9] = [
    "/include/hip/",
    "/lib/clang/",
    "/targets/x86_64-linux/",
    "/cuda/include/",
    "/include/crt/",
    "/include/c++/",
    "/usr/include/",
    "/triton/language/",
    "/torch/_inductor/",
];

/// One thing to change. Its saving has no time yet.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub saving: Saving,
    /// What the change takes off the load. A negative amount is its price.
    pub relief: Load,
    /// How much of the card would work afterwards, if the change is one of the launch.
    pub spread: Option<Spread>,
}

/// Who decides how a kernel's lanes reach memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    User,
    Triton,
    Library,
}

struct Finder<'a> {
    profile: &'a Profile<'a>,
    author: Author,
    problems: Vec<Problem>,
}

pub(super) fn find(profile: &Profile) -> Vec<Problem> {
    let mut finder = Finder { profile, author: author(profile), problems: Vec::new() };
    global::find(&mut finder);
    lds::find(&mut finder);
    threads::find(&mut finder);
    launch::find(&mut finder);
    finder.problems
}

fn author(Profile { kernel, provenance, .. }: &Profile) -> Author {
    let sites = || kernel.sites.sites.iter();
    let has_lines = sites().any(|site| site.location.line > 0);
    let is_generated = sites().any(|site| site.location.file.contains("/torchinductor_"));
    let is_known = LIBRARY_KERNELS.iter().any(|part| kernel.name.contains(part));
    let is_from_aten = provenance.operator.as_ref().is_some_and(|operator| operator.starts_with("aten::"));
    let has_triton_lds = sites().filter_map(|site| site.access()?.array.as_ref()).any(|it| it.name == "global_smem");
    match () {
        () if is_generated || !has_lines && (is_known || is_from_aten) => Author::Library,
        () if has_triton_lds || kernel.variant.is_some() => Author::Triton,
        () => Author::User,
    }
}

impl Finder<'_> {
    /// `site` is `None` for a problem of the whole kernel.
    fn add(
        &mut self,
        cause: &'static str,
        site: Option<&Site>,
        reason: String,
        change: String,
        relief: Load,
    ) -> &mut Problem {
        let Profile { kernel, provenance, .. } = self.profile;
        let caller = provenance.forward.as_ref().or(provenance.caller.as_ref());
        let own = site.map(own_frames);
        let has_own_line = self.author != Author::Library && own.as_ref().is_some_and(|site| site.location.line > 0);
        let (site, sources, is_at_caller) = match caller.filter(|_| !has_own_line) {
            Some(caller) => (Site { location: caller.clone(), ..Site::default() }, &provenance.sources, true),
            None => (own.or_else(|| self.first_line()).unwrap_or_default(), &kernel.sources, false),
        };
        let code = sources.code(&site.location).map(|code| code.trim().into());
        let saving = Saving { cause, site, code, is_at_caller, reason, change, ..Saving::default() };
        self.problems.push_mut(Problem { saving, relief, spread: None })
    }

    /// The first line of the kernel's own function that has a site.
    fn first_line(&self) -> Option<Site> {
        let outermost =
            self.profile.kernel.sites.sites.iter().map(|site| site.inlined_at.last().unwrap_or(&site.location));
        // A function's first instructions stand at its opening brace.
        let has_words = |place: &Location| {
            self.profile
                .kernel
                .sources
                .line(&place.file, place.line)
                .is_none_or(|code| code.contains(char::is_alphabetic))
        };
        let first = outermost
            .filter(|place| place.line > 0 && !is_foreign(place) && has_words(place))
            .min_by_key(|place| place.line)?;
        Some(Site { location: Location { column: 0, ..first.clone() }, ..Site::default() })
    }
}

fn is_foreign(place: &Location) -> bool {
    FOREIGN_FOLDERS.iter().any(|folder| place.file.contains(folder))
}

/// The site as it stands in the user's own code: an `atomicAdd` is on the line that calls it.
fn own_frames(site: &Site) -> Site {
    let frames: Vec<_> = std::iter::once(&site.location).chain(&site.inlined_at).cloned().collect();
    let first = frames.iter().position(|place| !is_foreign(place)).unwrap_or(frames.len() - 1);
    Site { location: frames[first].clone(), inlined_at: frames[first + 1..].into(), kind: site.kind.clone() }
}
