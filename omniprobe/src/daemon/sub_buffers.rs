//! Drains the sub-buffers of clones that AMD's plugins made.

use std::collections::VecDeque;
use std::sync::Arc;

use omniprobe_transport::dh_comms::{Decoder, Sites};
use omniprobe_transport::{Kernel, Sink, Sources, SubBuffers};

use super::flight::{Flight, Reading};
use super::share::Share;
use crate::message::say;

pub struct SubBufferShare<R> {
    buffers: Arc<SubBuffers>,
    /// In launch order. Only the first can be running.
    flights: VecDeque<(u16, Arc<Flight<R>>)>,
    decoding: Option<Decoding<R>>,
    /// The last kernel as it was announced, and with the sites that its messages brought.
    last_kernel: Option<[Arc<Kernel>; 2]>,
    said_ignored: bool,
}

/// The first flight's progress.
struct Decoding<R> {
    sites: Arc<Sites>,
    decoder: Decoder,
    reading: Reading<R>,
    gap: Option<String>,
}

impl<R> SubBufferShare<R> {
    pub fn new(buffers: Arc<SubBuffers>) -> Self {
        Self { buffers, flights: VecDeque::new(), decoding: None, last_kernel: None, said_ignored: false }
    }

    /// Reading the sources again for each of a thousand dispatches would be a waste.
    fn with_sites(&mut self, announced: &Arc<Kernel>, sites: &Sites) -> Arc<Kernel> {
        let sites = sites.table();
        let same =
            self.last_kernel.take().filter(|[first, learnt]| Arc::ptr_eq(first, announced) && learnt.sites == sites);
        let kernels = same.unwrap_or_else(|| {
            [announced.clone(), Arc::new(Kernel { sources: Sources::read(&sites), sites, ..Kernel::clone(announced) })]
        });
        self.last_kernel.insert(kernels)[1].clone()
    }
}

impl<S: Sink> Share<S> for SubBufferShare<S::Reader> {
    fn begin(&mut self, tag: u16, flight: Arc<Flight<S::Reader>>) {
        self.flights.push_back((tag, flight));
    }

    /// The flight's landing says as much.
    fn end(&mut self, _tag: u16) {}

    fn work(&mut self, sink: &S) -> u64 {
        let Some((tag, flight)) = self.flights.front().cloned() else { return 0 };
        let (dispatch, ended) = (flight.dispatch(), flight.landing.get().is_some());
        let mut decoding = self.decoding.take().unwrap_or_else(|| {
            let sites = Sites::new(dispatch.kernel.hashed_files.iter().cloned());
            Decoding {
                decoder: Decoder::new(sites.clone()).filtered(dispatch.filter, dispatch.grid),
                sites,
                reading: Reading::default(),
                gap: None,
            }
        });

        let mut bytes = 0;
        for index in (0..self.buffers.count()).filter(|&index| ended || self.buffers.is_flagged(index)) {
            self.buffers.empty(index, |messages| {
                bytes += messages.len() as u64;
                let Decoding { decoder, reading, gap, .. } = &mut decoding;
                let decoded = decoder.decode(messages, |batch| flight.read(reading, batch, sink));
                *gap = gap.take().or(decoded.err().map(|damage| format!("a sub-buffer was damaged: {damage}")));
            });
        }
        if !ended {
            self.decoding = Some(decoding);
            return bytes;
        }

        if decoding.decoder.ignored() > 0 && !std::mem::replace(&mut self.said_ignored, true) {
            say("some kernels sent messages of their own types, or about GDS, which no analyzer takes");
        }
        let overflow =
            self.buffers.take_overflow().then(|| "a message was larger than a sub-buffer; raise --ring-size".into());
        let kernel = self.with_sites(&dispatch.kernel, &decoding.sites);
        self.flights.pop_front();
        self.buffers.finish(tag);
        flight.hand_in(decoding.reading, decoding.gap.or(overflow), kernel, sink);
        // Counts as progress, so that the next flight is looked at without a nap.
        bytes + 1
    }

    fn is_idle(&self) -> bool {
        self.flights.is_empty()
    }
}
