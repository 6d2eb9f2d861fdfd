//! Assembles PTX ahead of time with NVIDIA's `ptxas`, which spares the program a slow first launch.

use super::Image;
use crate::part;
use accc_diagnostics::{Diagnostic, Diagnostics, Severity};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{io, panic, thread};

/// How many runs of `ptxas` go side by side. More would crowd the other jobs of a parallel build.
const AT_ONCE: usize = 4;

/// The cubin if one was made, and what `ptxas` printed.
type Outcome = io::Result<(Option<Vec<u8>>, String)>;

pub(super) struct Assembler {
    pub ptxas: PathBuf,
    pub capabilities: Vec<u32>,
    pub scratch: PathBuf,
    /// Pass on what `ptxas -v` says of registers and memory.
    pub verbose: bool,
    pub relocatable: bool,
}

/// A kernel that has too few registers for its values, so that `ptxas` keeps some in local memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spill {
    pub kernel: String,
    /// Of all its spill stores.
    pub bytes: u64,
    pub registers: u64,
}

/// Reads the report of `ptxas -v`, which gives each kernel's own figures before those of the functions that it calls.
fn spills(report: &str) -> Vec<Spill> {
    let spill = |section: &str| {
        let number_before = |unit| section.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
        let (bytes, registers) = (number_before(" bytes spill stores")?, number_before(" registers")?);
        (bytes > 0).then_some(Spill { kernel: section.split_once('\'')?.0.to_owned(), bytes, registers })
    };
    report.split("Compiling entry function '").skip(1).filter_map(spill).collect()
}

impl Assembler {
    /// A cubin for each capability that this `ptxas` knows.
    pub fn assemble(&self, ptx: &str, diagnostics: &mut Diagnostics) -> Option<Vec<Image>> {
        let mut images = Vec::new();
        let input = self.write_input(ptx).map_err(|error| diagnostics.push(self.cannot_run(&error))).ok()?;
        let outcomes = self.capabilities.chunks(AT_ONCE).flat_map(|group| self.run_side_by_side(&input, group));
        for (&capability, outcome) in self.capabilities.iter().zip(outcomes) {
            match outcome {
                Ok((Some(bytes), said)) => {
                    if self.verbose {
                        diagnostics
                            .push(Diagnostic::new(Severity::Note, format!("ptxas, for cc{capability}:\n{said}")));
                    }
                    images.push(Image { capability, binary: true, bytes, spills: spills(&said) });
                }
                Ok((None, said)) if said.contains("'gpu-name'") || said.contains("Unsupported .version") => {
                    let title = format!("{} cannot assemble for cc{capability}", self.ptxas.display());
                    let effect = "the program carries PTX instead, which the driver compiles at the first launch";
                    diagnostics.push(Diagnostic::warning(title).note(said).note(effect));
                }
                Ok((None, said)) => {
                    diagnostics
                        .push(Diagnostic::error(format!("ptxas refused the code for cc{capability}")).note(said));
                    return None;
                }
                Err(error) => {
                    diagnostics.push(self.cannot_run(&error));
                    return None;
                }
            }
        }
        Some(images)
    }

    fn cannot_run(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot run {}: {error}", self.ptxas.display()))
    }

    /// Returns the arguments that are the same for every capability.
    fn write_input(&self, ptx: &str) -> io::Result<Vec<OsString>> {
        let source = self.scratch.join("device.ptx");
        std::fs::write(&source, ptx)?;
        let mut arguments: Vec<OsString> = self.effort_flags(ptx)?.into_iter().map(OsString::from).collect();
        arguments.extend(self.relocatable.then(|| "-c".into()));
        arguments.extend(ptx.contains("\t.loc\t").then(|| "-lineinfo".into()));
        arguments.push(source.into());
        Ok(arguments)
    }

    /// At full effort `ptxas` optimises a kernel together with all that it calls, which undoes the gain of cutting it into
    /// parts. Versions before 12.9 have no option against that.
    fn effort_flags(&self, ptx: &str) -> io::Result<Vec<String>> {
        const OPTION: &str = "--Ofast-compile";
        if !ptx.contains(part::SUFFIX) {
            return Ok(Vec::new());
        }
        let help = Command::new(&self.ptxas).arg("--help").output()?.stdout;
        let has_level = |line: &str| line.starts_with(OPTION) && line.contains("min");
        let is_known = String::from_utf8_lossy(&help).lines().any(has_level);
        // A fixed number of threads keeps the cubin the same on every machine.
        Ok(if is_known { vec![format!("{OPTION}=min"), "--split-compile=4".to_owned()] } else { Vec::new() })
    }

    fn run_side_by_side(&self, input: &[OsString], capabilities: &[u32]) -> Vec<Outcome> {
        thread::scope(|scope| {
            let runs: Vec<_> =
                capabilities.iter().map(|&wanted| scope.spawn(move || self.run(input, wanted))).collect();
            runs.into_iter().map(|run| run.join().unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
        })
    }

    fn run(&self, input: &[OsString], capability: u32) -> Outcome {
        let cubin = self.scratch.join(format!("cc{capability}.cubin"));
        let mut ptxas = Command::new(&self.ptxas);
        let output = ptxas.args([&format!("-arch=sm_{capability}"), "-v", "-o"]).arg(&cubin).args(input).output()?;
        let bytes = output.status.success().then(|| std::fs::read(&cubin)).transpose()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let is_wanted = |line: &&str| bytes.is_some() || !(line.starts_with("ptxas info") || line.starts_with(' '));
        let said = said.lines().filter(is_wanted).collect::<Vec<_>>().join("\n");
        Ok((bytes, said))
    }
}
