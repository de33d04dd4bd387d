//! The daemon's end of a connection, for unit tests.

use std::os::unix::net::UnixStream;

use omniprobe_transport::control::{Decoder, Message, Settings};

use super::client::Client;

pub struct Daemon {
    pub client: &'static Client,
    socket: UnixStream,
}

impl Daemon {
    pub fn new(settings: Settings) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { client: Box::leak(Box::new(Client::new(theirs, settings).unwrap())), socket }
    }

    /// What has arrived since the last call.
    pub fn messages(&mut self) -> Vec<Message> {
        let mut decoder = Decoder::default();
        while decoder.fill(&self.socket).unwrap_or(false) {}
        std::iter::from_fn(|| decoder.message().unwrap()).collect()
    }

    /// The names of [`Self::messages`].
    pub fn kinds(&mut self) -> Vec<String> {
        let name = |message| format!("{message:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        self.messages().into_iter().map(name).collect()
    }
}
