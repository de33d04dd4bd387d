//! One launch of a kernel, from its choice to its report.
//!
//! The daemon hears of each launch in one of two ways. If a clone runs, it gets `Begin` beforehand and then exactly one
//! `End` or `Cancel`. If the original runs, it gets `Original` afterwards, with the reason.

use std::sync::Arc;

use omniprobe_transport::control::{Frame, Message, Route, Unchanged};
use omniprobe_transport::{Account, Argument, Dispatch, Probes, Probing, Provenance, Timing, Tuning};

use super::client::Client;
use super::kernel::KnownKernel;
use super::origin::{self, tuning::Role};

/// Of a larger argument, only this many 8-byte fields are looked at for pointers.
const MOST_FIELDS: usize = 64;

/// How a launch is divided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Workgroups in each dimension.
    pub grid: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// Static and dynamic together.
    pub lds_bytes: u32,
}

impl From<Shape> for omniprobe_selection::Shape {
    fn from(Shape { grid, workgroup_size, lds_bytes }: Shape) -> Self {
        (grid, workgroup_size, lds_bytes)
    }
}

/// All that a launch needs if it turns out to run unchanged. Most do, so making one allocates nothing.
#[derive(Clone)]
pub struct Numbered {
    kernel: Arc<KnownKernel>,
    id: u64,
    shape: Shape,
    role: Role,
}

impl Numbered {
    pub fn new(kernel: &Arc<KnownKernel>, shape: Shape) -> Self {
        Self { kernel: kernel.clone(), id: kernel.client.next_dispatch_id(), shape, role: kernel.next_role() }
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn is_untuned(&self) -> bool {
        self.role.tuning == Tuning::None
    }

    pub fn is_trial(&self) -> bool {
        self.role.tuning == Tuning::Trial
    }

    /// Says whether the user's options choose it. They count each time that they are asked.
    pub fn choose(&self) -> Result<(), Unchanged> {
        self.kernel.choose(self.shape.into(), self.role)
    }

    /// Whether they will choose no later launch of its kernel and shape, and need not count those either.
    pub fn is_passed_over_for_good(&self) -> bool {
        self.kernel.is_passed_over_for_good(self.shape.into())
    }

    /// `arguments` are the name, if it is known, and the bytes of each explicit argument.
    pub fn with_arguments<'a>(self, arguments: impl Iterator<Item = (Option<String>, &'a [u8])>) -> Launch {
        let (provenance, arguments) = (self.provenance(), fields(arguments));
        Launch { numbered: self, arguments, provenance, is_in_group: false, sample_every: None, template: None }
    }

    /// One of a group, whose arguments and origin are those of `template`.
    pub fn like(self, template: &Template) -> Launch {
        Launch { is_in_group: true, template: Some(template.id), ..self.with_arguments(std::iter::empty()) }
    }

    /// The original runs, for this reason.
    pub fn unchanged(self, why: Unchanged) -> Original {
        self.kernel.announce();
        if !self.is_untuned() {
            self.kernel.client.send_provenance(self.id, self.provenance());
        }
        Original { numbered: self, arguments: Vec::new(), why }
    }

    fn provenance(&self) -> Provenance {
        let mut provenance = Provenance::default();
        provenance.tuning = self.role.tuning;
        provenance
    }

    fn dispatch(&self, arguments: Vec<Argument>) -> Dispatch {
        let Shape { grid, workgroup_size, lds_bytes } = self.shape;
        Dispatch { id: self.id, grid, workgroup_size, lds_bytes, arguments, ..Dispatch::default() }
    }
}

fn fields<'a>(arguments: impl Iterator<Item = (Option<String>, &'a [u8])>) -> Vec<Argument> {
    let mut fields = Vec::with_capacity(arguments.size_hint().0);
    for (index, (name, bytes)) in (0..).zip(arguments) {
        let field = |field: &[u8]| {
            let value = field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            Argument { index, name: name.clone(), bytes: bytes.len() as u32, value }
        };
        fields.extend(bytes.chunks(8).take(MOST_FIELDS).map(field));
    }
    fields
}

/// A launch that the program has asked for, and that has not been submitted yet.
#[derive(Clone)]
pub struct Launch {
    numbered: Numbered,
    arguments: Vec<Argument>,
    is_in_group: bool,
    /// In place of the user's, where a shadow run has had time for fewer workgroups.
    sample_every: Option<u32>,
    /// The id of the [`Template`] that it repeats.
    template: Option<u64>,
    /// The daemon gets this with the launch. Its `probing` is taken to be a clone unless it says otherwise.
    pub provenance: Provenance,
}

impl Launch {
    /// For launches that are made together, whose `origin` need be looked for only once. The daemon hears of them
    /// in one write, for which the caller must [`Client::send_queued`] before they run.
    pub fn in_group(mut self, origin: &Provenance) -> Self {
        let tuning = self.provenance.tuning;
        (self.provenance, self.is_in_group) = (origin.clone(), true);
        self.provenance.tuning = tuning;
        self
    }

    /// Only one workgroup in so many has records.
    pub fn sampled(self, every: u32) -> Self {
        Self { sample_every: Some(every), ..self }
    }

    /// Its kernel's name.
    pub fn name(&self) -> &str {
        &self.numbered.kernel.description.name
    }

    pub(super) fn kernel_and_shape(&self) -> (u64, Shape) {
        (self.numbered.kernel.id, self.numbered.shape)
    }

    /// If the user's options choose this launch, gives what `swap` makes of it. An error of `swap` is the cause and
    /// the cure of why no clone can run.
    pub fn try_clone<T>(&self, swap: impl FnOnce() -> Result<T, String>) -> Result<T, Unchanged> {
        self.numbered.choose()?;
        swap().map_err(Unchanged::Skipped)
    }

    /// Tells the daemon that a clone is about to write records of `probes` to `route`.
    pub fn begin(&self, route: Route, probes: Probes, counted: bool) -> Result<InFlight, String> {
        let Numbered { kernel, id, .. } = &self.numbered;
        match self.template {
            Some(template) => kernel.client.queue([Frame::Again { template, dispatch: *id, route }]),
            None => self.queue_begin(route, probes, counted),
        }
        let is_heard = if self.is_in_group { kernel.client.is_connected() } else { kernel.client.send_queued() };
        if !is_heard {
            return Err("the daemon has gone".into());
        }
        Ok(InFlight { kernel: kernel.clone(), id: *id, route, ended: false })
    }

    fn queue_begin(&self, route: Route, probes: Probes, counted: bool) {
        let kernel = &self.numbered.kernel;
        kernel.announce();
        let mut filter = kernel.client.selection().workgroups(self.numbered.shape.grid);
        filter.sample_every = self.sample_every.unwrap_or(filter.sample_every);
        let dispatch = Dispatch { probes, counted, filter, ..self.numbered.dispatch(self.arguments.clone()) };
        let mut provenance = self.provenance.clone();
        if !self.is_in_group {
            origin::describe(&mut provenance, kernel.id);
        }
        provenance.resources = kernel.resources.get().cloned().flatten();
        provenance.library = kernel.library.clone();
        if provenance.probing == Probing::Unknown {
            provenance.probing = Probing::Clone;
        }
        kernel.client.queue_begin(dispatch.id, provenance, &Message::Begin { route, kernel: kernel.id, dispatch });
    }

    /// The original runs, for this reason.
    pub fn unchanged(self, why: Unchanged) -> Original {
        Original { arguments: self.arguments, ..self.numbered.unchanged(why) }
    }
}

/// A clone's dispatch that the daemon expects. Dropping it says that the clone was not submitted after all.
pub struct InFlight {
    kernel: Arc<KnownKernel>,
    id: u64,
    route: Route,
    ended: bool,
}

impl InFlight {
    pub fn route(&self) -> Route {
        self.route
    }

    pub fn keep(&self) -> Template {
        self.kernel.client.queue([Frame::Keep(self.route)]);
        Template { client: self.kernel.client, id: self.id }
    }
}

/// A dispatch that the daemon remembers while this lives, so that launches just like it need not be described.
pub struct Template {
    client: &'static Client,
    id: u64,
}

impl Drop for Template {
    fn drop(&mut self) {
        self.client.queue([Frame::Forget(self.id)]);
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if !self.ended {
            self.kernel.client.send(&Message::Cancel { route: self.route });
        }
    }
}

/// A launch that runs unchanged.
pub struct Original {
    numbered: Numbered,
    arguments: Vec<Argument>,
    why: Unchanged,
}

impl Original {
    /// One for the launches of its kernel and shape, and the reason that they must have to be counted in it. The daemon
    /// hears of it with this launch's report.
    pub fn open_account(&self) -> Option<(Account<'static>, Unchanged)> {
        let (kernel, dispatch) = (&self.numbered.kernel, self.numbered.dispatch(Vec::new()));
        let why = if kernel.client.selection().is_everything() { self.why.clone() } else { Unchanged::Deselected };
        Some((kernel.client.open_account(kernel.id, dispatch, why.clone())?, why))
    }

    /// For one whose arguments were left to be described when the program no longer waits for that.
    pub fn with_arguments<'a>(self, arguments: impl Iterator<Item = (Option<String>, &'a [u8])>) -> Self {
        Self { arguments: fields(arguments), ..self }
    }
}

/// What a clone leaves behind, besides its records in the rings.
#[derive(Default)]
pub struct Results {
    /// How many bytes each ring had handed out when the clone had ended.
    pub heads: Vec<u64>,
    /// The totals that were counted on the device, as records.
    pub totals: Vec<u64>,
}

/// Reports of launches that have ended. They go to the daemon in one write, when this is sent or dropped.
pub struct Reports {
    client: &'static Client,
    messages: Vec<Message>,
    /// Kept until the messages are sent, since dropping the last reference says that the kernel is unloaded.
    kernels: Vec<Arc<KnownKernel>>,
}

impl Reports {
    pub fn new(client: &'static Client) -> Self {
        Self { client, messages: Vec::new(), kernels: Vec::new() }
    }

    /// A clone has ended with these results, or left none for this reason.
    pub fn end(&mut self, dispatch: InFlight, results: Result<Results, String>) {
        let incomplete = results.as_ref().err().cloned();
        self.end_with(dispatch, results.unwrap_or_default(), incomplete);
    }

    /// A dispatch has ended with these results, which may be `incomplete` for a reason.
    pub fn end_with(&mut self, mut dispatch: InFlight, Results { heads, totals }: Results, incomplete: Option<String>) {
        dispatch.ended = true;
        self.messages.push(Message::End { route: dispatch.route, heads, records: totals, incomplete });
        self.kernels.push(dispatch.kernel.clone());
    }

    pub fn original(&mut self, Original { numbered, arguments, why }: Original, timing: Option<Timing>) {
        let (kernel, dispatch) = (numbered.kernel.id, numbered.dispatch(arguments));
        self.messages.push(Message::Original { kernel, dispatch, why, timing });
        self.kernels.push(numbered.kernel);
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn send(&mut self) {
        if !self.is_empty() {
            self.client.send_with(&self.messages, None);
            self.messages.clear();
            self.kernels.clear();
        }
    }
}

impl Drop for Reports {
    fn drop(&mut self) {
        self.send();
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::Kernel;
    use omniprobe_transport::control::{Build, DispatchChoice, Settings};

    use super::super::testing::Daemon;
    use super::*;

    const ROUTE: Route = Route { channel: 1, tag: 5 };

    fn launch_of(kernel: &Arc<KnownKernel>) -> Launch {
        Numbered::new(kernel, Shape::default()).with_arguments(std::iter::empty())
    }

    fn start(settings: Settings) -> (Daemon, Arc<KnownKernel>) {
        let daemon = Daemon::new(Settings { instrument: true, ..settings });
        let kernel = KnownKernel::new(daemon.client, Kernel::default(), None);
        (daemon, kernel)
    }

    #[test]
    fn a_clone_that_is_not_submitted_is_cancelled_and_one_that_ends_is_not() {
        let (mut daemon, kernel) = start(Settings::default());
        drop(launch_of(&kernel).begin(ROUTE, Probes::ACCESSES, true).unwrap());
        assert_eq!(daemon.kinds(), ["Kernel", "Begin", "Cancel"]);

        let in_flight = launch_of(&kernel).begin(ROUTE, Probes::ACCESSES, true).unwrap();
        Reports::new(daemon.client).end(in_flight, Err("it faulted".into()));
        let [Message::Begin { dispatch, .. }, end] = &daemon.messages()[..] else { panic!() };
        assert_eq!((dispatch.id, dispatch.counted), (2, true));
        let incomplete = Some("it faulted".into());
        assert_eq!(*end, Message::End { route: ROUTE, heads: Vec::new(), records: Vec::new(), incomplete });
    }

    #[test]
    fn a_kernel_is_unloaded_only_after_its_last_report() {
        let (mut daemon, kernel) = start(Settings::default());
        let mut reports = Reports::new(daemon.client);
        reports.original(launch_of(&kernel).unchanged(Unchanged::Deselected), None);
        drop(kernel);
        assert_eq!(daemon.kinds(), ["Kernel"]);
        drop(reports);
        assert_eq!(daemon.kinds(), ["Original", "Unloaded"]);
    }

    #[test]
    fn sites_are_announced_once_and_a_kernel_that_never_ran_not_at_all() {
        let (mut daemon, kernel) = start(Settings::default());
        drop(KnownKernel::new(daemon.client, Kernel::default(), None));
        drop(launch_of(&kernel).unchanged(Unchanged::Deselected));
        for _ in 0..2 {
            kernel.announce_sites(|_| Build::default());
            drop(launch_of(&kernel).unchanged(Unchanged::Deselected));
        }
        drop(kernel);
        assert_eq!(daemon.kinds(), ["Kernel", "Kernel", "Unloaded"]);
    }

    #[test]
    fn only_chosen_launches_try_their_clone() {
        let dispatches = DispatchChoice::Range { start: 2, end: 4 };
        let (_daemon, kernel) = start(Settings { dispatches, ..Settings::default() });
        let outcomes = [Ok(1), Ok(2), Err("no room"), Ok(4)]
            .map(|outcome| launch_of(&kernel).try_clone(|| outcome.map_err(String::from)));
        let skipped = Unchanged::Skipped("no room".into());
        assert_eq!(outcomes, [Err(Unchanged::Deselected), Ok(2), Err(skipped), Err(Unchanged::Deselected)]);
    }

    #[test]
    fn no_clone_begins_once_the_daemon_has_gone() {
        let (daemon, kernel) = start(Settings::default());
        drop(daemon);
        assert_eq!(launch_of(&kernel).begin(ROUTE, Probes::ACCESSES, false).err().unwrap(), "the daemon has gone");
    }

    #[test]
    fn structs_are_described_field_by_field() {
        let arguments: [(_, &[u8]); 3] =
            [(Some("n".into()), &[1, 1]), (None, &[2, 0, 0, 0, 0, 0, 0, 0, 3]), (None, &[0; 1024])];
        let fields = fields(arguments.into_iter());
        let first: Vec<_> = fields[..3].iter().map(|field| (field.index, field.bytes, field.value)).collect();
        assert_eq!(first, [(0, 2, 257), (1, 9, 2), (1, 9, 3)]);
        assert_eq!((fields[0].name.as_deref(), fields.len()), (Some("n"), 3 + MOST_FIELDS));
    }
}
