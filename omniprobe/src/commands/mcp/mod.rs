//! `omniprobe mcp`: offers commands to coding assistants, over the Model Context Protocol on stdin and stdout.
//!
//! Each call runs this executable again, so that nothing which a program prints can get into the protocol.

mod tools;

use std::process::{ExitCode, Stdio};

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use rustix::process::{Pid, Signal};
use serde_json::{Map, Value, json};

use crate::status;

const INSTRUCTIONS: &str = "Finds and checks speed-ups of GPU kernels. `advise` says which lines cost time. `capture` \
    saves one dispatch with copies of its sources. Edit those, and call `replay` with `rebuild` to check and time the \
    edit, or `tune` to search over defines. Set `emulate` where there is no GPU. Status 3 means wrong results.";
/// Of what a command and its program say besides the answer, only the end is passed on.
const MOST_MESSAGE_BYTES: usize = 16 << 10;

#[derive(clap::Args)]
#[command(
    after_help = "Give an assistant `omniprobe mcp` as a server over stdio. Its tools are advise, capture, replay and tune.
They run whatever programs the assistant names, with your rights."
)]
pub struct Args {}

impl Args {
    pub fn run(self, mut grammar: clap::Command) -> anyhow::Result<ExitCode> {
        grammar.build();
        let commands = tools::COMMANDS.iter().filter_map(|name| grammar.find_subcommand(name).cloned()).collect();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let session =
                Server { commands }.serve(rmcp::transport::stdio()).await.context("no client has begun a session")?;
            session.waiting().await?;
            Ok(ExitCode::SUCCESS)
        })
    }
}

struct Server {
    commands: Vec<clap::Command>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let server = Implementation::new("omniprobe", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(server)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |command: &clap::Command| {
            Tool::new(command.get_name().to_owned(), tools::description(command), tools::schema(command))
        };
        Ok(ListToolsResult::with_all_items(self.commands.iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let command = self.commands.iter().find(|command| command.get_name() == request.name);
        let command =
            command.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let arguments = request.arguments.unwrap_or_default();
        let result = context.ct.run_until_cancelled(call(command, &arguments)).await;
        let result = result.context("the call was cancelled").flatten();
        Ok(result.unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))])).into())
    }
}

async fn call(command: &clap::Command, arguments: &Map<String, Value>) -> anyhow::Result<CallToolResult> {
    let [flags, others] = tools::words(command, arguments)?;
    // `advise` answers with a table, and leaves stdout to its program.
    let folder = (command.get_name() == "advise").then(tempfile::tempdir).transpose()?;
    let table = folder.as_ref().map(|folder| folder.path().join("advice.jsonl"));
    let mut process = tokio::process::Command::new(std::env::current_exe()?);
    process.arg(command.get_name()).args(flags);
    match &table {
        Some(table) => process.args(["--log-format=json", "--log-location"]).arg(table),
        None => process.arg("--json"),
    };
    let directory = arguments.get(tools::DIRECTORY).and_then(Value::as_str).unwrap_or(".");
    process.arg("--").args(others).current_dir(directory).process_group(0);
    let running = process.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let running = running.with_context(|| format!("cannot work in {directory}"))?;
    let mut group = Group(running.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let ended = running.wait_with_output().await?;
    group.0 = None;

    let (answer, said) = match table {
        Some(table) => (rows(&std::fs::read(table).unwrap_or_default()), [ended.stdout, ended.stderr].concat()),
        None => (serde_json::from_slice(&ended.stdout).unwrap_or(Value::Null), ended.stderr),
    };
    let messages = String::from_utf8_lossy(&said[said.len().saturating_sub(MOST_MESSAGE_BYTES)..]);
    let result = json!({"status": ended.status.code(), "answer": answer, "messages": messages});
    // A wrong version is an answer, and no failure of the tool's.
    let has_answered = ended.status.success() || ended.status.code() == Some(status::GATE_FAILED.into());
    Ok(if has_answered { CallToolResult::structured(result) } else { CallToolResult::structured_error(result) })
}

fn rows(json_lines: &[u8]) -> Value {
    serde_json::Deserializer::from_slice(json_lines).into_iter::<Value>().map_while(Result::ok).collect()
}

/// Ends a command and all that it has started, if its call is dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.into_iter().for_each(|leader| _ = rustix::process::kill_process_group(leader, Signal::TERM));
    }
}
