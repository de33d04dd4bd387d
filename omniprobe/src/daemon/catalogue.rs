//! What one process has told the daemon about its kernels, its memory and its launches.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use omniprobe_transport::control::{Build, Unchanged};
use omniprobe_transport::{Account, Dispatch, Kernel, Ledger, Location, Process, Provenance, ReturnAddress, Sources};
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocations::Allocations;
use super::flight::Launched;
use super::shared::Shared;

#[derive(Default)]
pub struct Catalogue {
    pub process: Option<Arc<Process>>,
    pub allocations: Allocations,
    /// By kernel id, until the kernel is described.
    pub builds: FxHashMap<u64, Build>,
    pub kernels: FxHashMap<u64, Arc<Kernel>>,
    /// The ids of the kernels that may call `malloc`.
    allocators: FxHashSet<u64>,
    /// By dispatch id, until the dispatch's own message comes.
    pub provenances: FxHashMap<u64, Box<Provenance>>,
    /// By dispatch id.
    pub templates: FxHashMap<u64, Launched>,
    pub ledger: Option<Ledger>,
    /// By their numbers in the ledger.
    accounts: BTreeMap<usize, (Dispatch, Unchanged)>,
    /// By the calls that have launched a kernel, and its id.
    native_callers: FxHashMap<(Vec<ReturnAddress>, u64), Option<Location>>,
    /// The text near the lines that have launched kernels.
    callers: FxHashMap<Vec<Location>, Sources>,
}

impl Catalogue {
    pub async fn add_kernel<R>(&mut self, id: u64, mut kernel: Kernel, shared: &Shared<R>) {
        shared.source_map.apply_to_kernel(&mut kernel);
        let build = self.builds.remove(&id).unwrap_or_default();
        self.allocators.extend(build.may_allocate.then_some(id));
        kernel.sources.0.extend(shared.sources_near(kernel.sites.locations(), build).await.0);
        self.kernels.insert(id, kernel.into());
    }

    /// Finds the lines that have launched a probed dispatch of `kernel`, and their text.
    pub async fn find_callers<R>(&mut self, dispatch: u64, kernel: u64, shared: &Shared<R>) {
        let (Some(provenance), Some(known)) = (self.provenances.get_mut(&dispatch), self.kernels.get(&kernel)) else {
            return;
        };
        if !provenance.calls.is_empty() {
            let key = (std::mem::take(&mut provenance.calls), kernel);
            if !self.native_callers.contains_key(&key) {
                let found = shared.sources.caller(key.0.clone(), known.name.clone()).await;
                self.native_callers.extend(found.map(|found| (key.clone(), found)));
            }
            provenance.caller = self.native_callers.get(&key).cloned().flatten();
        }
        provenance.caller.iter_mut().chain(&mut provenance.forward).for_each(|line| shared.source_map.apply(line));
        let lines: Vec<_> = provenance.caller.iter().chain(&provenance.forward).cloned().collect();
        if let Some(sources) = self.callers.get(&lines) {
            provenance.sources = sources.clone();
        } else {
            provenance.sources = shared.sources_near(&lines, Build::default()).await;
            self.callers.insert(lines, provenance.sources.clone());
        }
    }

    /// The dispatch `id`, which repeats a `template`.
    pub fn again(&mut self, template: u64, id: u64) -> anyhow::Result<Launched> {
        let mut launched =
            self.templates.get(&template).context("it repeated a dispatch that it had not kept")?.clone();
        (launched.dispatch.id, launched.allocations, launched.is_repeat) = (id, self.allocations.snapshot(), true);
        Ok(launched)
    }

    /// An account for the launches of `kernel` that are like `dispatch`, whose own report is still to come.
    pub fn open_account(
        &mut self,
        number: usize,
        dispatch: Dispatch,
        kernel: u64,
        why: Unchanged,
    ) -> anyhow::Result<()> {
        self.accounts.insert(number, (self.completed(dispatch, kernel)?, why));
        Ok(())
    }

    /// Each account, with a dispatch like those that it counts, and why they ran unchanged.
    pub fn accounts(&self) -> impl Iterator<Item = (Account<'_>, &Dispatch, &Unchanged)> {
        let account = |number| self.ledger.as_ref()?.account(number);
        self.accounts.iter().filter_map(move |(&number, (dispatch, why))| Some((account(number)?, dispatch, why)))
    }

    /// A dispatch with its process and its kernel.
    fn completed(&self, dispatch: Dispatch, kernel: u64) -> anyhow::Result<Dispatch> {
        let process = self.process.clone().context("it did not say who it is")?;
        let kernel = self.kernels.get(&kernel).context("it launched a kernel that it had not described")?.clone();
        Ok(Dispatch { process, kernel, ..dispatch })
    }

    /// Joins a dispatch with what came in messages of its own.
    pub fn launched(&mut self, dispatch: Dispatch, kernel: u64) -> anyhow::Result<Launched> {
        Ok(Launched {
            provenance: self.provenances.remove(&dispatch.id).map(Arc::from),
            allocations: self.allocations.snapshot(),
            may_allocate: self.allocators.contains(&kernel),
            is_repeat: false,
            dispatch: self.completed(dispatch, kernel)?,
        })
    }
}
