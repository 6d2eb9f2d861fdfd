//! Decides, before anything runs, what each input is and which files will be written.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::is_same_file;

use crate::invocation::{Goal, Invocation, Item};

/// One source file.
pub struct Unit {
    pub source: String,
    /// As Clang's `-x` names it.
    pub language: String,
    /// A directory for this unit's temporary files.
    pub scratch: PathBuf,
    /// `-` is standard output.
    pub output: PathBuf,
    /// Where `-MD` writes its rule, and the rule's default target.
    pub dependencies: Option<(PathBuf, PathBuf)>,
}

impl Unit {
    pub fn is_cxx(&self) -> bool {
        self.language.starts_with("c++")
    }

    /// Whether it is C or C++ that becomes code, and so may hold directives.
    pub fn is_program_text(&self) -> bool {
        matches!(self.language.as_str(), "c" | "c++" | "cpp-output" | "c++-cpp-output")
    }

    /// The source, or where it is saved if it is standard input or a pipe.
    pub fn rereadable_source(&self) -> PathBuf {
        let source = PathBuf::from(&self.source);
        if self.source != "-" && source.is_file() { source } else { self.scratch.join("input") }
    }

    /// The source's name with another extension, in the working directory.
    pub fn renamed(&self, extension: &str) -> PathBuf {
        renamed(&self.source, extension)
    }
}

#[derive(Clone)]
pub struct Link {
    /// Objects, libraries and linker flags, in the user's order.
    pub inputs: Vec<OsString>,
    pub has_cxx: bool,
    pub output: PathBuf,
}

pub struct Plan {
    pub units: Vec<Unit>,
    pub link: Option<Link>,
}

impl Plan {
    pub fn new(invocation: &Invocation, scratch: &Path) -> Result<Self> {
        let linking = invocation.goal == Goal::Linked;
        let (mut units, mut inputs) = (Vec::new(), Vec::new());
        for item in &invocation.items {
            let (path, language) = match item {
                Item::LinkerFlag(flag) => {
                    inputs.push(flag.into());
                    continue;
                }
                Item::File { path, language } => (path, language),
            };
            check_readable(path)?;
            match language.as_deref().map_or_else(|| language_of(path, invocation), |given| Ok(Some(given)))? {
                Some(language) => {
                    let unit = unit(invocation, path, language, scratch.join(units.len().to_string()));
                    inputs.push(unit.output.clone().into());
                    units.push(unit);
                }
                None => inputs.push(path.into()),
            }
        }
        ensure!(!inputs.is_empty(), "no input files");
        ensure!(linking || !units.is_empty(), "no input is a C or C++ source file; `-x c` or `-x c++` makes it one");
        ensure!(
            linking || units.len() == 1 || invocation.output.is_none(),
            "`-o` names one file, but there are several to write"
        );

        let output = invocation.output.as_deref().unwrap_or("a.out").into();
        let link = linking.then(|| Link { inputs, has_cxx: units.iter().any(Unit::is_cxx), output });
        let plan = Self { units, link };
        plan.protect_inputs(invocation)?;
        Ok(plan)
    }

    fn protect_inputs(&self, invocation: &Invocation) -> Result<()> {
        let mut outputs: Vec<PathBuf> = self.link.iter().map(|link| link.output.clone()).collect();
        outputs.extend(invocation.dependencies.file.iter().map(Into::into));
        for unit in &self.units {
            outputs.push(unit.output.clone());
            outputs.extend(unit.dependencies.iter().map(|(file, _)| file.clone()));
            outputs.extend(invocation.keep_ptx.then(|| unit.renamed("ptx")));
        }
        for output in outputs.iter().filter(|output| output.is_file()) {
            if let Some(input) = invocation.files().find(|input| is_same_file(input, output).unwrap_or(false)) {
                bail!("the output {} would overwrite the input {}", output.display(), input.display());
            }
            // As in `accc -o main.c util.c`, where the program's name was forgotten.
            let is_source = matches!(language_of(&output.to_string_lossy(), invocation), Ok(Some("c" | "c++")));
            if is_source && matches!(invocation.goal, Goal::Object | Goal::Linked) {
                bail!("the output would overwrite the source file {}", output.display());
            }
        }
        Ok(())
    }
}

fn check_readable(path: &str) -> Result<()> {
    if path != "-" {
        let metadata = Path::new(path).metadata().with_context(|| format!("cannot read {path}"))?;
        ensure!(!metadata.is_dir(), "{path} is a directory");
        if metadata.is_file() {
            File::open(path).with_context(|| format!("cannot read {path}"))?;
        }
    }
    Ok(())
}

/// The language that a file's name implies; none for a file that goes to the linker.
fn language_of(path: &str, invocation: &Invocation) -> Result<Option<&'static str>> {
    let cxx = invocation.personality.is_cxx();
    let extension = if path == "-" { Some("c") } else { Path::new(path).extension().and_then(|text| text.to_str()) };
    Ok(Some(match extension.unwrap_or_default() {
        "c" if !cxx => "c",
        "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" => "c++",
        "i" => "cpp-output",
        "ii" => "c++-cpp-output",
        "h" if !cxx => "c-header",
        "h" | "hh" | "hpp" | "hxx" => "c++-header",
        "s" => "assembler",
        "S" | "sx" => "assembler-with-cpp",
        "ll" | "bc" => "ir",
        "cu" => bail!("{path} is CUDA C++: compile it with `nvcc -c`, and link the object with `-cuda`"),
        "f" | "F" | "f90" | "F90" | "f95" | "F95" | "f03" | "F03" | "for" | "cuf" => {
            bail!("{path} is Fortran, and accc compiles only C and C++")
        }
        _ => return Ok(None),
    }))
}

fn renamed(source: &str, extension: &str) -> PathBuf {
    Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension(extension)
}

fn unit(invocation: &Invocation, source: &str, language: &str, scratch: PathBuf) -> Unit {
    let named = invocation.output.as_ref().map(PathBuf::from);
    let output = match (invocation.goal, named.clone()) {
        (Goal::Linked | Goal::Checked, _) => scratch.join(renamed(source, "o")),
        (_, Some(named)) => named,
        (Goal::Preprocessed | Goal::Text(_), None) => "-".into(),
        (Goal::Assembly, None) => renamed(source, "s"),
        (Goal::Object, None) if language.ends_with("-header") => format!("{source}.gch").into(),
        (Goal::Object, None) => renamed(source, "o"),
    };
    let dependencies = invocation.dependencies.while_compiling.then(|| {
        let target = named.unwrap_or_else(|| renamed(source, "o"));
        (invocation.dependencies.file.as_ref().map_or_else(|| target.with_extension("d"), Into::into), target)
    });
    Unit { source: source.to_owned(), language: language.to_owned(), scratch, output, dependencies }
}
