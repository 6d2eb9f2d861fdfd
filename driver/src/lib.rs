//! The compiler driver: reads the command line, then plans, compiles and links.
//!
//! Each source file is compiled in a fork (see [`translate`]). Its parent only supervises, so whatever happens to a step,
//! it says why and leaves no temporary or half-written file. [`signals`] does the same for the whole run.

#![forbid(unsafe_code)]
#![deny(clippy::undocumented_unsafe_blocks)]

mod clang;
mod compile;
mod cuda;
mod device_link;
mod doctor;
mod fix;
mod gpus;
mod images;
mod inline;
mod invocation;
mod link;
mod messages;
mod options;
mod personality;
mod plan;
mod query;
mod remedies;
mod runtime;
mod session;
mod signals;
mod toolchain;
mod translate;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use rustix::process::Pid;

use invocation::Invocation;
use personality::Personality;
use plan::Plan;
use runtime::Runtime;
use session::{Session, exit_status};
use toolchain::Toolchain;

/// Everything that the phases of one run share.
struct Build {
    invocation: Invocation,
    toolchain: Toolchain,
    runtime: Runtime,
}

impl Build {
    fn new(invocation: Invocation) -> Result<Self> {
        let toolchain = Toolchain::find(invocation.cuda_home.as_deref())?;
        Ok(Self { invocation, toolchain, runtime: Runtime::find()? })
    }
}

/// Runs the driver on this process's arguments.
pub fn main() -> ExitCode {
    let personality = Personality::called_as(std::env::args_os().next().unwrap_or_default());
    let program = personality.name.clone();
    run(personality).unwrap_or_else(|error| exit_status(&program, Err(error))).into()
}

fn run(personality: Personality) -> Result<u8> {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.into_string().map_err(|bytes| anyhow!("the argument {bytes:?} is not valid UTF-8")))
        .collect::<Result<Vec<_>>>()?;
    let program = personality.name.clone();
    let invocation = options::parse(personality, &arguments, &std::env::var(options::EXTRA_FLAGS).unwrap_or_default())?;
    for warning in &invocation.warnings {
        eprintln!("{program}: warning: {warning}");
    }
    match invocation.query() {
        Some(query) => query::answer(&query, invocation).map(|()| 0),
        None => signals::in_builder(|parent| exit_status(&program, compile_and_link(invocation, parent))),
    }
}

fn compile_and_link(invocation: Invocation, parent: Pid) -> Result<()> {
    let session = Session::start(&invocation.personality.name, invocation.echo, parent)?;
    let plan = Plan::new(&invocation, session.scratch())?;
    // This may unpack the runtime.
    let build = session.uninterrupted(|| Build::new(invocation))?;
    compile::all(&build, &plan, &session)?;
    match &plan.link {
        Some(link) => link::run(&build, link, &session),
        None => Ok(()),
    }
}
