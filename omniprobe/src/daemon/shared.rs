//! What all connections share.

use std::cell::RefCell;
use std::rc::Rc;

use omniprobe_transport::control::{Build, Choices, Settings};
use omniprobe_transport::{Location, Sources};

use super::drain::Drains;
use super::pause::Pause;
use super::tally::Tally;
use crate::sources::{SourceMap, SourceWorker};

pub struct Shared<R> {
    pub settings: Settings,
    pub choices: Choices,
    pub source_map: SourceMap,
    pub sources: SourceWorker,
    pub drains: Drains<R>,
    pub tally: Rc<RefCell<Tally>>,
    pub pause: Pause,
}

impl<R> Shared<R> {
    /// Reads the text near some places, and tells the user if it is missing or may be wrong.
    pub async fn sources_near<'a>(&self, locations: impl IntoIterator<Item = &'a Location>, build: Build) -> Sources {
        let excerpts = self.sources.excerpts(locations, build).await;
        excerpts.warnings.into_iter().for_each(|warning| self.tally.borrow_mut().say_once(warning));
        excerpts.sources
    }
}
