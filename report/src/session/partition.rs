//! An output for each rank, host or process: `%r`, `%h` and `%p` in paths, and Parquet datasets.
//!
//! Paths are filled in from the process that ran a dispatch, when its first one arrives. So it makes no difference
//! whether each rank has a daemon of its own (`mpirun omniprobe -- app`) or all share one (`omniprobe -- mpirun app`).

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use omniprobe_transport::{Batch, Coverage, Dispatch, Needs, Outcome, Process, Provenance, Sink, Timing};

use crate::destination::{is_folder, is_stream};
use crate::lock::{into_inner, lock};

/// A path in which `%r`, `%h` and `%p` stand for a process's rank, host and id, and `%%` for `%`.
#[derive(Clone, Debug, PartialEq)]
pub struct PathPattern(PathBuf);

impl PathPattern {
    /// The path as the user gave it.
    pub fn literal(path: &Path) -> Self {
        Self(path.into())
    }

    /// The same, unless this process is one rank among others that would all write it.
    pub fn for_this_rank(path: &Path) -> Self {
        let pattern = Self::literal(path);
        if is_one_of_several_ranks() && pattern.is_shared_by_ranks() { pattern.with_ending(".rank%r") } else { pattern }
    }

    /// The same, but a dataset where there are several ranks or where `path` names a folder.
    pub fn for_parquet(path: &Path) -> Self {
        let pattern = Self::literal(path);
        if is_folder(path) || is_one_of_several_ranks() && pattern.is_shared_by_ranks() {
            Self(path.join("host=%h/rank=%r/part-0.parquet"))
        } else {
            pattern
        }
    }

    fn is_shared_by_ranks(&self) -> bool {
        let rank = |rank| self.expand(&Process { rank: Some(rank), pid: rank, ..Process::default() });
        !is_stream(&self.0) && rank(0) == rank(1)
    }

    /// The same, with the placeholders of `other` that it lacks, so that the two are split alike.
    pub fn split_like(self, other: &Self) -> Self {
        let lacks = |(_, process): &(&str, Process)| {
            let differs = |pattern: &Self| pattern.expand(process) != pattern.expand(&Process::default());
            differs(other) && !differs(&self) && !is_stream(&self.0)
        };
        let endings = [
            (".%h", Process { host: "other".into(), ..Process::default() }),
            (".rank%r", Process { rank: Some(1), ..Process::default() }),
            (".%p", Process { pid: 1, ..Process::default() }),
        ];
        let ending: String = endings.into_iter().filter(lacks).map(|(ending, _)| ending).collect();
        self.with_ending(&ending)
    }

    fn with_ending(self, ending: &str) -> Self {
        // A folder stays one, to be refused.
        if is_folder(&self.0) {
            return self;
        }
        let mut name = self.0.file_stem().unwrap_or_default().to_owned();
        name.push(ending);
        name.extend(self.0.extension().into_iter().flat_map(|ending| [".".as_ref(), ending]));
        Self(self.0.with_file_name(name))
    }

    /// A process with no rank counts as rank 0.
    pub fn expand(&self, process: &Process) -> PathBuf {
        let (mut path, mut rest) = (Vec::new(), self.0.as_os_str().as_bytes());
        while let Some(&first) = rest.first() {
            let value = match rest {
                [b'%', b'r', ..] => process.rank.unwrap_or(0).to_string(),
                [b'%', b'p', ..] => process.pid.to_string(),
                [b'%', b'h', ..] => host_in_path(&process.host),
                [b'%', b'%', ..] => "%".into(),
                _ => {
                    path.push(first);
                    rest = &rest[1..];
                    continue;
                }
            };
            path.extend(value.bytes());
            rest = &rest[2..];
        }
        OsString::from_vec(path).into()
    }
}

/// A trace from elsewhere may name any host, which must not lead out of the folder.
fn host_in_path(host: &str) -> String {
    let name = host.trim_start_matches('.').replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
    if name.is_empty() { "unknown".into() } else { name }
}

/// Slurm gives a batch script rank 0 too, so that alone is no sign of other ranks.
fn is_one_of_several_ranks() -> bool {
    const SIZES: [&str; 5] =
        ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];
    let size = SIZES.iter().find_map(|name| std::env::var(name).ok()?.parse::<u32>().ok());
    let several = size.map_or_else(|| std::env::var_os("PMIX_RANK").is_some(), |size| size > 1);
    Process::rank_from_environment().is_some_and(|rank| rank > 0 || several)
}

type Parts<S, E> = BTreeMap<Option<PathBuf>, Result<Arc<S>, E>>;
type Open<S, E> = Box<dyn Fn(&Process) -> Result<S, E> + Send + Sync>;

/// A sink that hands each dispatch to the sink of its process's path.
pub struct Partitioned<S, E> {
    pattern: Option<PathPattern>,
    open: Open<S, E>,
    needs: Needs,
    /// The sink of this process's own path. It was opened to check the options, and serves if no dispatch comes.
    spare: Mutex<Option<(Option<PathBuf>, S)>>,
    parts: Mutex<Parts<S, E>>,
}

impl<S: Sink + Send, E: Send> Partitioned<S, E> {
    /// `open` is called for one process of each path. A sink that is dropped unused must leave no file behind.
    pub fn open(
        pattern: Option<PathPattern>,
        open: impl Fn(&Process) -> Result<S, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        let host = rustix::system::uname().nodename().to_string_lossy().into();
        let own =
            Process { pid: std::process::id(), host, rank: Process::rank_from_environment(), ..Process::default() };
        let path = pattern.as_ref().map(|pattern| pattern.expand(&own));
        let spare = open(&own)?;
        let needs = spare.needs();
        Ok(Self {
            pattern,
            open: Box::new(open),
            needs,
            spare: Mutex::new(Some((path, spare))),
            parts: Mutex::default(),
        })
    }

    fn path(&self, process: &Process) -> Option<PathBuf> {
        self.pattern.as_ref().map(|pattern| pattern.expand(process))
    }

    fn part(&self, process: &Process) -> Option<Arc<S>> {
        let mut parts = lock(&self.parts);
        let part = parts.entry(self.path(process)).or_insert_with_key(|path| {
            let spare = lock(&self.spare).take_if(|spare| spare.0 == *path);
            spare.map_or_else(|| (self.open)(process), |spare| Ok(spare.1)).map(Arc::new)
        });
        part.as_ref().ok().cloned()
    }

    /// Each sink with the coverage of its own processes, or else why it could not be opened.
    pub fn into_parts(self, coverage: &Coverage) -> Vec<Result<(S, Coverage), E>> {
        // A process whose kernels all ran unchanged gets an output too, which says so.
        coverage.processes.iter().for_each(|(process, _)| drop(self.part(process)));
        let mut shares: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for share in &coverage.processes {
            shares.entry(self.path(&share.0)).or_default().push(share);
        }
        let parts = into_inner(self.parts);
        if parts.is_empty() {
            return lock(&self.spare).take().map(|(_, sink)| Ok((sink, coverage.clone()))).into_iter().collect();
        }
        let is_whole = parts.len() == 1 || coverage.processes.is_empty();
        let part = |(path, sink): (Option<PathBuf>, Result<Arc<S>, E>)| {
            let sink = Arc::into_inner(sink?).expect("every reader has ended");
            let own = shares.get(&path).into_iter().flatten().map(|&share| share.clone());
            let shared = || Coverage { losses: coverage.losses.clone(), ..Coverage::sum(coverage.instrumenting, own) };
            Ok((sink, if is_whole { coverage.clone() } else { shared() }))
        };
        parts.into_iter().map(part).collect()
    }
}

impl<S: Sink + Send, E: Send> Sink for Partitioned<S, E> {
    /// `None` for a path that could not be opened, which [`Partitioned::into_parts`] reports.
    type Reader = Option<(Arc<S>, S::Reader)>;

    fn needs(&self) -> Needs {
        self.needs
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        if let Some(part) = self.part(&dispatch.process) {
            part.launched(dispatch, provenance);
        }
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader {
        let part = self.part(&dispatch.process)?;
        let reader = part.reader(dispatch);
        Some((part, reader))
    }

    fn read(&self, reader: &mut Self::Reader, batch: Batch) {
        if let Some((part, reader)) = reader {
            part.read(reader, batch);
        }
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome) {
        if let Some(part) = self.part(&dispatch.process) {
            part.end(dispatch, readers.into_iter().flatten().map(|(_, reader)| reader).collect(), outcome);
        }
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        if let Some(part) = self.part(&dispatch.process) {
            part.timed(dispatch, timing);
        }
    }

    fn untimed(&self, dispatch: &Dispatch, launches: u64, nanoseconds: u64) {
        if let Some(part) = self.part(&dispatch.process) {
            part.untimed(dispatch, launches, nanoseconds);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(pattern: &str, host: &str) -> PathBuf {
        let process = Process { pid: 77, host: host.into(), rank: Some(3), ..Process::default() };
        PathPattern::literal(pattern.as_ref()).expand(&process)
    }

    #[test]
    fn placeholders_are_filled_in_and_other_percent_signs_stay() {
        assert_eq!(expanded("%h/r%r-%p.100%.%%r.%x%", "node7"), Path::new("node7/r3-77.100%.%r.%x%"));
    }

    #[test]
    fn a_host_name_stays_inside_the_folder() {
        assert_eq!(expanded("out/%h/a.csv", "../b"), Path::new("out/_b/a.csv"));
        assert_eq!(expanded("out/%h/a.csv", ".."), Path::new("out/unknown/a.csv"));
    }

    #[test]
    fn only_the_rank_and_the_process_id_keep_ranks_apart() {
        let shared = |path: &str| PathPattern::literal(path.as_ref()).is_shared_by_ranks();
        assert_eq!(["a.csv", "%h.csv", "%%r.csv"].map(shared), [true; 3]);
        assert_eq!(["%r.csv", "%p/a.csv", "/dev/stdout"].map(shared), [false; 3]);
    }
}
