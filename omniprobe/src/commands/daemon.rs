//! `omniprobe daemon`.

use std::io::Write;
use std::process::ExitCode;

use omniprobe_report::{Ending, PathPattern};
use omniprobe_transport::control::{Address, SOCKET_VARIABLE};
use omniprobe_transport::{Sink, Tee, text};

use crate::cli::RunArgs;
use crate::cli::variables::Variables;
use crate::config::RunConfig;
use crate::daemon::{self, Lifeline, Listener};
use crate::launcher::environment;
use crate::message::say;
use crate::recording::Recording;
use crate::{cache, sessions, signals, status};

#[derive(clap::Args)]
#[command(after_help = "Example:
  omniprobe daemon -i -a MemoryAnalysis -l memory.csv --socket /tmp/probe.sock > probe.env &
  (. ./probe.env; ./app)       # as many programs as you like
  kill -INT %1                 # writes the report")]
pub struct Args {
    /// The socket's path [default: an unnamed one]
    #[arg(long, value_name = "PATH")]
    socket: Option<std::path::PathBuf>,

    /// Serve whoever holds the other end of stdin.
    #[arg(long, hide = true)]
    lifeline: bool,

    /// Start the daemon as a process that is nobody's child, and leave.
    #[arg(long, hide = true)]
    detach: bool,

    /// Pass the programs' notices on, and write no report.
    #[arg(long, hide = true)]
    no_report: bool,

    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, variables: Variables) -> anyhow::Result<ExitCode> {
        if self.detach {
            return detach();
        }
        // Past a limit on file sizes, a write should fail and be reported.
        signals::ignore(libc::SIGXFSZ);
        let config = RunConfig::new(self.run, variables)?;
        let mut settings = config.settings()?;
        let trace = config.record.as_deref().map(PathPattern::for_this_rank);
        let recording = trace.clone().map(Recording::prepare).transpose()?;
        let session = sessions::open(&config.output, Vec::from_iter(trace.map(|trace| (trace, "--record"))))?;
        let recorded = recording.as_ref().map(|recording| recording.sink().needs());
        settings.needs = settings.needs.with(session.needs()).with(recorded.unwrap_or_default());
        settings.cache = cache::directory().ok().and_then(|folder| folder.to_str().map(Into::into));
        if !config.instruments && settings.kernels.is_some() {
            say("-k is ignored without -i: every kernel is timed");
        }

        let listener = match &self.socket {
            Some(path) => Listener::bind(Address(std::path::absolute(path)?.to_string_lossy().into()))?,
            None => Listener::anonymous()?,
        };
        let lifeline = self.lifeline.then(Lifeline::from_stdin).transpose()?;
        if lifeline.is_none() {
            signals::restore_default(libc::SIGINT);
            invite(&config, &listener.address)?;
        }
        let coverage = match &recording {
            Some(recording) => daemon::serve(listener, lifeline, settings, &config, &Tee(&session, recording.sink()))?,
            None => daemon::serve(listener, lifeline, settings, &config, &session)?,
        };
        if self.no_report {
            return Ok(ExitCode::SUCCESS);
        }
        let recorded = recording.map_or(Ok(()), |recording| recording.finish(&coverage));
        let mut ending = sessions::finish(session, &coverage);
        if let Err(error) = recorded {
            say(format_args!("{error:#}"));
            ending = ending.and(Ending::Failed);
        }
        Ok(status::of(ending).into())
    }
}

/// The daemon gets none of the program's files but its standard streams: a copy of a pipe would keep that open.
fn detach() -> anyhow::Result<ExitCode> {
    let names = std::fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    for descriptor in names.filter(|&descriptor: &i32| descriptor > 2) {
        // SAFETY: the call takes no pointers, and leaves the descriptor open in this process.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    let words = std::env::args_os().skip(1).filter(|word| word != "--detach");
    std::process::Command::new(std::env::current_exe()?).args(words).spawn()?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the variables that a program needs, as shell commands.
fn invite(config: &RunConfig, address: &Address) -> anyhow::Result<()> {
    let mut variables = environment::for_program(config)?;
    variables.push((SOCKET_VARIABLE.into(), address.0.clone().into()));
    let mut script = Vec::new();
    for (name, value) in variables {
        script.extend([b"export ", name.as_bytes(), b"=", &text::quoted(value.as_encoded_bytes()), b"\n"].concat());
    }
    std::io::stdout().write_all(&script)?;
    say(
        "the daemon is ready; start programs with the variables that it printed, and stop it with Ctrl-C for the report",
    );
    Ok(())
}
