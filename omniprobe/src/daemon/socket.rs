//! The listening socket.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};

use anyhow::{Context, bail};
use omniprobe_transport::control::Address;

/// Removes its file, if it has one, when dropped.
pub struct Listener {
    pub socket: UnixListener,
    pub address: Address,
}

impl Listener {
    /// Listens in the abstract namespace, which needs no writable folder and leaves nothing behind.
    pub fn anonymous() -> anyhow::Result<Self> {
        Self::bind(Address(format!("@omniprobe-{}-{:016x}", std::process::id(), fastrand::u64(..))))
    }

    pub fn bind(address: Address) -> anyhow::Result<Self> {
        let cannot = || format!("cannot listen on {}; choose another place with --socket", address.0);
        let resolved = address.resolve().with_context(cannot)?;
        if let Some(path) =
            resolved.as_pathname().filter(|path| fs::metadata(path).is_ok_and(|file| file.file_type().is_socket()))
        {
            match UnixStream::connect(path) {
                // Left by a daemon that was killed.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    fs::remove_file(path).with_context(cannot)?
                }
                _ => bail!("a daemon already listens on {}; stop it, or choose another place with --socket", address.0),
            }
        }
        let socket = UnixListener::bind_addr(&resolved).with_context(cannot)?;
        if let Some(path) = resolved.as_pathname() {
            fs::set_permissions(path, fs::Permissions::from_mode(0o600)).with_context(cannot)?;
        }
        socket.set_nonblocking(true)?;
        Ok(Self { socket, address })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if !self.address.0.starts_with('@') {
            let _ = fs::remove_file(&self.address.0);
        }
    }
}
