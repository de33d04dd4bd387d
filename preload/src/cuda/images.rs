//! The code that the program has loaded, by module and by library.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::{Arc, LazyLock, Mutex};

use omniprobe_codeobj::{cubin, fatbin};
use omniprobe_instrument::ptx::Program;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::driver::{Outcome, get};
use super::session::Session;
use super::sources::{self, Built};
use super::sys::{self, FatbinWrapper, Handle};
use crate::core::guard::lock;
use crate::core::notes::Notes;
use crate::core::process;

/// Libraries load hundreds of megabytes that they never run, so a hash reads no further than this.
const HASHED_BYTES: usize = 1 << 20;
/// How many results of the driver's linker are remembered for the program to load.
const REMEMBERED_LINKS: usize = 64;

type Binary = Cow<'static, [u8]>;

pub struct Image {
    pub hash: u64,
    /// The file that it came from.
    pub library: Option<String>,
    pub variant: Option<String>,
    /// The names of its kernel's first parameters, where a compiler hook gave them.
    pub arguments: Vec<String>,
    /// Where its PTX may be, best first. It is empty when kernels are only timed.
    sources: Vec<Vec<Binary>>,
    programs: Mutex<FxHashMap<Built, Outcome<Arc<Program>>>>,
}

impl Image {
    /// What the driver was given, unless kernels are only timed.
    pub fn binary(&self) -> Option<&[u8]> {
        Some(self.sources.last()?.first()?)
    }

    pub fn program(&self, built: Built) -> Outcome<Arc<Program>> {
        lock(&self.programs)
            .entry(built)
            .or_insert_with(|| sources::program(&self.sources, built).map(Arc::new))
            .clone()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Module(Handle),
    Library(Handle),
}

static IMAGES: LazyLock<Mutex<Images>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Images {
    loaded: FxHashMap<Owner, Arc<Image>>,
    /// The kernel of each function that has been adopted.
    functions: FxHashMap<Handle, Handle>,
    linking: FxHashMap<Handle, Vec<Binary>>,
    /// The hash of each linked cubin, and its inputs.
    linked: VecDeque<(u64, Vec<Binary>)>,
}

/// The image from which `function`, of `module`, was loaded.
pub fn of_function(session: &Session, module: Handle, function: Handle, name: &CStr) -> Option<Arc<Image>> {
    let known = || lock(&IMAGES).loaded.get(&Owner::Module(module)).cloned();
    known().or_else(|| {
        // A graph's node gives a library's function that the program never asked for.
        let owners: Vec<_> = lock(&IMAGES).loaded.keys().copied().collect();
        let library = owners.into_iter().find_map(|owner| {
            let Owner::Library(library) = owner else { return None };
            // SAFETY: the name ends with NUL.
            let kernel = get(|kernel| unsafe { session.driver.library_kernel(kernel, library, name.as_ptr()) }).ok()?;
            (get(|found| session.driver.kernel_function(found, kernel)).ok()? == function).then_some(library)
        })?;
        adopt(module, library).and_then(|()| known())
    })
}

fn hash(binary: &[u8]) -> u64 {
    xxh3_64_with_seed(&binary[..binary.len().min(HASHED_BYTES)], binary.len() as u64)
}

/// # Safety
/// `start` points at a fatbin, a cubin or PTX that the driver has accepted, and that outlives the result's use.
unsafe fn extent(start: *const u8) -> Option<&'static [u8]> {
    // SAFETY: each of the three is longer than its header, which gives the size unless it is text.
    unsafe {
        let size = match start.cast::<[u8; 4]>().read() {
            magic if magic == fatbin::MAGIC.to_le_bytes() => fatbin::size(&*start.cast()).ok()?,
            [0x7f, b'E', b'L', b'F'] => cubin::size(&start.cast::<[u8; cubin::HEADER_BYTES]>().read())?,
            _ => CStr::from_ptr(start.cast()).count_bytes(),
        };
        Some(std::slice::from_raw_parts(start, size))
    }
}

pub fn read(path: &CStr) -> Option<Vec<u8>> {
    std::fs::read(process::path_of(path)).ok()
}

/// # Safety
/// The driver has just loaded `image`.
pub unsafe fn loaded(session: &Session, owner: Owner, image: *const u8) -> Option<()> {
    let library = process::file_at(image.cast()).map(|path| process::real_path(&path));
    // SAFETY: the driver has read all of this. The runtime's own fatbins are part of a loaded file, and it unloads
    // them before that file goes; all others are copied.
    let (binary, parts, lasts) = unsafe {
        if image.cast::<u32>().read_unaligned() == sys::WRAPPER_MAGIC {
            let wrapper = image.cast::<FatbinWrapper>().read_unaligned();
            let count = if wrapper.version == 2 && !wrapper.parts.is_null() { usize::MAX } else { 0 };
            let parts = (0..count).map(|index| *wrapper.parts.add(index)).take_while(|part| !part.is_null());
            (
                extent(wrapper.fatbin)?,
                parts.filter_map(|part| extent(part)).collect(),
                process::file_at(wrapper.fatbin.cast()).is_some(),
            )
        } else {
            (extent(image)?, Vec::new(), false)
        }
    };
    let keep = |binary: &'static [u8]| if lasts { Cow::Borrowed(binary) } else { Cow::Owned(binary.to_vec()) };
    let sources = || vec![parts.into_iter().map(keep).collect(), vec![keep(binary)]];
    add(session, owner, binary, library, notes_of(binary), sources)
}

pub fn loaded_file(session: &Session, owner: Owner, path: &CStr) -> Option<()> {
    let (binary, path) = (read(path)?, process::path_of(path));
    let (library, notes) = match Notes::beside(path) {
        // A file in a compiler's cache is no library.
        Some(notes) => (None, notes),
        None => (Some(process::real_path(path)), notes_of(&binary)),
    };
    add(session, owner, &binary, library, notes, || vec![vec![binary.clone().into()]])
}

fn notes_of(binary: &[u8]) -> Notes {
    if binary.starts_with(b"\x7fELF") { Notes::find(binary) } else { Notes::default() }
}

fn add(
    session: &Session,
    owner: Owner,
    binary: &[u8],
    library: Option<String>,
    Notes { ptx, variant, arguments }: Notes,
    keep: impl FnOnce() -> Vec<Vec<Binary>>,
) -> Option<()> {
    let (hash, mut images, mut sources) = (hash(binary), lock(&IMAGES), Vec::new());
    if session.follows_memory() {
        sources.extend(ptx.map(|ptx| vec![ptx.into_bytes().into()]));
        sources.extend(images.linked.iter().find(|(linked, _)| *linked == hash).map(|(_, inputs)| inputs.clone()));
        sources.extend(keep());
    }
    images
        .loaded
        .insert(owner, Arc::new(Image { hash, library, variant, arguments, sources, programs: Mutex::default() }));
    Some(())
}

/// Notes that `module` is `library`'s in some context.
pub fn adopt(module: Handle, library: Handle) -> Option<()> {
    let mut images = lock(&IMAGES);
    let image = images.loaded.get(&Owner::Library(library))?.clone();
    images.loaded.insert(Owner::Module(module), image);
    Some(())
}

/// Notes that `function` is `kernel`'s in some context.
pub fn adopt_function(session: &Session, function: Handle, kernel: Handle) -> Option<()> {
    // The runtime asks again before each launch.
    if lock(&IMAGES).functions.get(&function) != Some(&kernel) {
        let module = get(|module| session.driver.function_module(module, function)).ok()?;
        adopt(module, get(|library| session.driver.kernel_library(library, kernel)).ok()?)?;
        lock(&IMAGES).functions.insert(function, kernel);
    }
    Some(())
}

/// A context is gone, and its functions' handles may be given out again.
pub fn forget_functions() {
    lock(&IMAGES).functions.clear();
}

/// Forgets an image under all its handles.
pub fn remove(owner: Owner) -> Option<Arc<Image>> {
    let mut images = lock(&IMAGES);
    let image = images.loaded.remove(&owner)?;
    images.functions.clear();
    images.loaded.retain(|_, other| !Arc::ptr_eq(other, &image));
    Some(image)
}

pub fn add_to_link(session: &Session, link: Handle, input: Vec<u8>) -> Option<()> {
    session.instruments().then(|| lock(&IMAGES).linking.entry(link).or_default().push(input.into()))
}

/// # Safety
/// `cubin` is the result of the link.
pub unsafe fn complete_link(link: Handle, cubin: *const u8) -> Option<()> {
    let mut images = lock(&IMAGES);
    let inputs = images.linking.remove(&link)?;
    // SAFETY: the cubin lives until the link is destroyed.
    images.linked.push_front((hash(unsafe { extent(cubin) }?), inputs));
    images.linked.truncate(REMEMBERED_LINKS);
    Some(())
}

pub fn destroy_link(link: Handle) -> Option<()> {
    lock(&IMAGES).linking.remove(&link).map(drop)
}
