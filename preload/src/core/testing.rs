//! The daemon's end of a connection, for unit tests.

use std::os::unix::net::UnixStream;

use omniprobe_transport::control::{Choices, Decoder, Frame, Message, Settings};

use super::client::Client;

pub struct Daemon {
    pub client: &'static Client,
    socket: UnixStream,
}

impl Daemon {
    pub fn new(settings: Settings) -> Self {
        Self::with_choices(settings, Choices::default())
    }

    pub fn with_choices(settings: Settings, choices: Choices) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { client: Box::leak(Box::new(Client::new(theirs, settings, choices).unwrap())), socket }
    }

    /// What has arrived since the last call.
    pub fn frames(&mut self) -> Vec<Frame> {
        let mut decoder = Decoder::default();
        while decoder.fill(&self.socket).unwrap_or(false) {}
        std::iter::from_fn(|| decoder.message().unwrap()).collect()
    }

    /// The messages among [`Self::frames`].
    pub fn messages(&mut self) -> Vec<Message> {
        let message = |frame| if let Frame::Message(message) = frame { Some(message) } else { None };
        self.frames().into_iter().filter_map(message).collect()
    }

    /// The names of [`Self::messages`].
    pub fn kinds(&mut self) -> Vec<String> {
        let name = |message| format!("{message:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        self.messages().into_iter().map(name).collect()
    }
}
