//! The compiler driver: reads the command line, then plans, compiles and links.
//!
//! A source file with OpenACC is translated by a second copy of this program (see [`translate`]). The first copy only
//! supervises, so whatever happens to a step, it says why and leaves no temporary or half-written file.

mod compile;
mod device_link;
mod doctor;
mod gpus;
mod inline;
mod invocation;
mod link;
mod options;
mod personality;
mod plan;
mod query;
mod runtime;
mod session;
mod toolchain;
mod translate;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use invocation::Invocation;
use personality::Personality;
use plan::Plan;
use runtime::Runtime;
use session::{Reported, Session};
use toolchain::Toolchain;

/// Everything that the phases of one run share.
struct Build {
    invocation: Invocation,
    toolchain: Toolchain,
    runtime: Runtime,
}

impl Build {
    fn new(invocation: Invocation) -> Result<Self> {
        Ok(Self { invocation, toolchain: Toolchain::find()?, runtime: Runtime::find()? })
    }
}

/// Runs the driver on this process's arguments.
pub fn main() -> ExitCode {
    let personality = Personality::called_as(std::env::args_os().next().unwrap_or_default());
    status_of(personality, std::env::args_os().skip(1).collect()).into()
}

fn status_of(personality: Personality, arguments: Vec<OsString>) -> u8 {
    match run(personality.clone(), arguments) {
        Ok(()) => 0,
        Err(error) => {
            if !error.is::<Reported>() {
                eprintln!("{}: error: {error:#}", personality.name);
            }
            1
        }
    }
}

fn run(personality: Personality, arguments: Vec<OsString>) -> Result<()> {
    let arguments = arguments
        .into_iter()
        .map(|argument| argument.into_string().map_err(|bytes| anyhow!("the argument {bytes:?} is not valid UTF-8")))
        .collect::<Result<Vec<_>>>()?;
    if let [flag, subject, scratch, arguments @ ..] = arguments.as_slice()
        && [translate::FLAG, inline::FLAG, device_link::FLAG].contains(&flag.as_str())
    {
        let (build, scratch) = (Build::new(options::parse(personality, arguments)?)?, Path::new(scratch));
        return match flag.as_str() {
            translate::FLAG => translate::run(&build, subject.parse()?, scratch),
            inline::FLAG => inline::run(&build, Path::new(subject), scratch),
            _ => device_link::run(&build, Path::new(subject), scratch),
        };
    }

    let invocation = options::parse(personality, &arguments)?;
    for warning in &invocation.warnings {
        eprintln!("{}: warning: {warning}", invocation.personality.name);
    }
    if let Some(query) = invocation.query() {
        return query::answer(&query, invocation);
    }

    let session = Session::start(invocation.echo)?;
    let plan = Plan::new(&invocation, session.scratch())?;
    let build = Build::new(invocation)?;
    compile::all(&build, &plan, &session)?;
    match &plan.link {
        Some(link) => link::run(&build, link, &session),
        None => Ok(()),
    }
}
