//! Links through Clang, adding the runtime, and explains the failures that are particular to OpenACC.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use accc_abi::module_flags;
use anyhow::{Result, ensure};
use elf::{ElfBytes, abi::DT_NEEDED, endian::AnyEndian};

use crate::plan::Link;
use crate::session::{self, Echo, Session};
use crate::{Build, clang, cuda, device_link, inline};

/// An object that calls a routine of another file refers to this, followed by the routine's symbol.
const GPU_ROUTINE: &str = "__accc_routine_";
const EMULATED_ROUTINE: &str = "__accc_emulated_";

pub fn run(build: &Build, link: &Link, session: &Session) -> Result<()> {
    let invocation = &build.invocation;
    let linked = session.scratch().join("linked");
    // A partial link's result is linked again, and gets the runtime then.
    let mut with_runtime = (invocation.openacc || invocation.has(module_flags::MANAGED) || invocation.pinned)
        && !invocation.links_with("-r");
    let link = &if invocation.cuda && !invocation.links_with("-r") {
        device_link::add_to(build, link, command(build, link, false, &linked)?, &linked, session)?
    } else {
        link.clone()
    };
    let (clang, status, said) = loop {
        let mut clang = command(build, link, with_runtime, &linked)?;
        let Output { status, stderr, .. } = session.output(clang.stderr(Stdio::piped()))?;
        let said = String::from_utf8_lossy(&stderr).into_owned();
        // Many builds give `-acc` only when compiling.
        let needs_runtime =
            undefined_symbols(&said).any(|symbol| ["accc_", "acc_", "__pgi_"].iter().any(|it| symbol.starts_with(it)));
        if status.success() || with_runtime || !needs_runtime {
            break (clang, status, said);
        }
        with_runtime = true;
    };
    eprint!("{said}");
    let needs_cuda = undefined_symbols(&said).any(|symbol| symbol.starts_with(device_link::REGISTRATION));
    let cuda_note = needs_cuda.then(|| "objects from `nvcc -rdc=true` need `-cuda` on the link".to_owned());
    let lacks_cuda = ["-lcudart", "-lnvToolsExt"].iter().any(|flag| said.contains(&format!("cannot find {flag}")));
    let wheels_note = lacks_cuda.then(|| format!("to get CUDA's libraries, run `{}`", cuda::install_libraries()));
    for note in missing_routines(&said).into_iter().chain(cuda_note).chain(wheels_note) {
        eprintln!("{}: note: {note}", invocation.personality.name);
    }
    session::succeeded(&clang, status)?;
    if !invocation.links_with("-r")
        && let Some(inlined) = inline::object(build, link, &linked, session)?
    {
        let mut clang = command(build, link, with_runtime, &linked)?;
        // The user has seen the linker's warnings already.
        let Output { status, stderr, .. } = session.output(clang.arg(inlined).stderr(Stdio::piped()))?;
        if !status.success() {
            eprint!("{}", String::from_utf8_lossy(&stderr));
        }
        session::succeeded(&clang, status)?;
    }

    if with_runtime && invocation.bundle_runtime {
        bundle_libraries(build, &linked, &link.output, session)?;
    }
    // A linker that is only asked for its version writes nothing.
    if linked.exists() { session.deliver(&linked, &link.output) } else { Ok(()) }
}

/// Copies beside `output` the libraries that another machine would lack.
fn bundle_libraries(build: &Build, linked: &Path, output: &Path, session: &Session) -> Result<()> {
    let mut libraries = vec![build.runtime.library()];
    if let Some(openmp) = build.toolchain.openmp_library()
        && (build.invocation.openmp || linked.exists() && needs_library(linked, &openmp)?)
    {
        libraries.push(openmp);
    }
    for library in libraries {
        session.deliver(&library, &output.with_file_name(library.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

/// Whether the dynamic loader will look for `library` when it loads `linked`.
fn needs_library(linked: &Path, library: &Path) -> Result<bool> {
    let bytes = fs::read(linked)?;
    let tables = ElfBytes::<AnyEndian>::minimal_parse(&bytes)?.find_common_data()?;
    let Some((entries, names)) = tables.dynamic.zip(tables.dynsyms_strs) else { return Ok(false) };
    let needed = entries.iter().filter(|entry| entry.d_tag == DT_NEEDED);
    Ok(needed.filter_map(|entry| names.get(entry.d_val() as usize).ok()).any(|name| library.ends_with(name)))
}

fn command(build: &Build, link: &Link, with_runtime: bool, output: &Path) -> Result<Command> {
    let invocation = &build.invocation;
    let mut clang = build.toolchain.clang();
    if invocation.personality.is_cxx() || invocation.cxx_libraries || link.has_cxx {
        clang.arg("--driver-mode=g++");
    }
    // The linker's messages are read below, so they must not be translated.
    clang.env("LC_ALL", "C");
    // CMake learns the system's libraries from this.
    clang.args((invocation.echo == Echo::Verbose).then_some("-v"));
    clang.args(clang::code_flags(build)).args(with_cuda_libraries(build, &link.inputs));
    clang.args(invocation.links_with("-Wl,-Bstatic").then_some("-Wl,-Bdynamic"));
    if with_runtime {
        ensure!(
            !invocation.links_with("-static"),
            "an OpenACC program cannot be `-static`, since it loads the NVIDIA driver; `--bundle-runtime` makes it movable"
        );
        clang.args(runtime_flags(build)?);
    }
    clang.args(library_flags(build)?).arg("-o").arg(output);
    Ok(clang)
}

fn search_at_run_time(directory: &Path) -> Vec<String> {
    match directory.display().to_string() {
        // `-Wl,` splits at commas.
        name if name.contains(',') => vec!["-Xlinker".into(), format!("-rpath={name}")],
        name => vec![format!("-Wl,-rpath,{name}")],
    }
}

/// nvc brings its own toolkit, so a build names CUDA's libraries without saying where they are.
fn with_cuda_libraries(build: &Build, inputs: &[OsString]) -> Vec<OsString> {
    let named = inputs.windows(2).filter(|pair| pair[0] == "-L").map(|pair| PathBuf::from(&pair[1]));
    let directories: Vec<_> = named.chain(env::split_paths(&env::var_os("LIBRARY_PATH").unwrap_or_default())).collect();
    let is_users = |name: &str| {
        let files = [format!("lib{name}.so"), format!("lib{name}.a")];
        directories.iter().any(|directory| files.iter().any(|file| directory.join(file).exists()))
    };
    let mut words: Vec<OsString> = Vec::new();
    for input in inputs {
        let name = input.to_str().filter(|name| words.last().is_some_and(|flag| flag == "-l") && !is_users(name));
        match name.and_then(|name| cuda_library(build, name)) {
            Some(flags) => {
                words.pop();
                words.extend(flags.into_iter().map(OsString::from));
            }
            None => words.push(input.clone()),
        }
    }
    words
}

/// The flags that stand for `-l{name}`, if a toolkit has that library.
fn cuda_library(build: &Build, name: &str) -> Option<Vec<String>> {
    let cuda = &build.toolchain.cuda;
    let Some(file) = cuda.library(name) else {
        // NVTX 3 is all in its headers, and loads the profiler's library itself.
        return (name == "nvToolsExt" && cuda.header("nvToolsExt.h").is_some()).then(|| vec!["-ldl".into()]);
    };
    // A stub only stands in for the driver's library while linking.
    let directory = file.parent().filter(|directory| !directory.ends_with("stubs"));
    Some([file.display().to_string()].into_iter().chain(directory.into_iter().flat_map(search_at_run_time)).collect())
}

/// What any C or C++ compiler needs, after the objects, to link an OpenACC program.
pub fn runtime_flags(build: &Build) -> Result<Vec<String>> {
    let mut flags = allocator_flags(build)?;
    let directory = &build.runtime.directory;
    flags.extend([format!("-L{}", directory.display()), "-laccc".into(), "-lm".into()]);
    flags.extend(search_at_run_time(if build.invocation.bundle_runtime { Path::new("$ORIGIN") } else { directory }));
    Ok(flags)
}

/// A program has at most one of the allocators in `runtime/link`. The managed heap leaves no pointer to follow.
fn allocator_flags(build: &Build) -> Result<Vec<String>> {
    let (invocation, runtime) = (&build.invocation, &build.runtime);
    let compile = |name: &str| {
        ["-w", "-fPIC", "-x", "c", &runtime.link_file(name).display().to_string(), "-x", "none"].map(String::from)
    };
    Ok(match () {
        () if invocation.has(module_flags::MANAGED) => [compile("managed.c").into(), runtime.redirections()?].concat(),
        () if invocation.has(module_flags::DEEP_COPY) => {
            if invocation.pinned {
                eprintln!("{}: warning: `-gpu=pinned` is ignored with `-gpu=deepcopy`", invocation.personality.name);
            }
            compile("heap.c").into()
        }
        () if invocation.pinned => {
            [vec!["-DACCC_PINNED".into()], compile("managed.c").into(), runtime.redirections()?].concat()
        }
        () => Vec::new(),
    })
}

/// The libraries that nvc links by itself, and those of `-cuda` and `-cudalib`.
fn library_flags(build: &Build) -> Result<Vec<String>> {
    let invocation = &build.invocation;
    let mut flags = Vec::new();
    if invocation.cuda {
        build.toolchain.cuda.toolkit()?;
        for name in invocation.cuda_libraries.iter().map(String::as_str).chain(["cudart"]) {
            flags.extend(cuda_library(build, name).unwrap_or_else(|| vec![format!("-l{name}")]));
        }
        // nvcc's objects are C++, also in a C program.
        flags.extend(["-Wl,--push-state,--as-needed", "-lstdc++", "-Wl,--pop-state"].map(String::from));
    }
    if !["-r", "-static", "-nostdlib", "-nodefaultlibs"].iter().any(|flag| invocation.links_with(flag)) {
        // Programs call `omp_get_wtime` without `-mp`.
        let openmp = build.toolchain.openmp_library().filter(|_| invocation.openacc);
        flags.extend(["-Wl,--push-state,--as-needed".into(), "-lm".into()]);
        flags.extend(openmp.map(|library| library.display().to_string()));
        flags.push("-Wl,--pop-state".into());
    }
    Ok(flags)
}

/// The words of the linker's complaints about undefined symbols.
fn undefined_symbols(said: &str) -> impl Iterator<Item = &str> {
    let complaints = said.lines().filter_map(|line| Some(line.split_once("undefined ")?.1));
    complaints.flat_map(|complaint| complaint.split(|c: char| !c.is_alphanumeric() && c != '_'))
}

/// Says what the undefined symbols mean that stand for device routines.
fn missing_routines(said: &str) -> BTreeSet<String> {
    let note = |symbol: &str| {
        let (routine, device, from_cuda) = match symbol.strip_prefix(GPU_ROUTINE) {
            Some(routine) => (routine, "GPU", "needs `nvcc -rdc=true`, and `-cuda` on the link"),
            None => (symbol.strip_prefix(EMULATED_ROUTINE)?, "emulated device", "runs only on a GPU"),
        };
        Some(format!(
            "device code calls `{}`, but no linked file has a version of it for the {device}. Put `#pragma acc routine` \
             on it in the file that defines it, and compile that file with the same `-acc` flags. A CUDA `__device__` \
             function {from_cuda}",
            accc_device::demangle(routine)
        ))
    };
    undefined_symbols(said).filter_map(note).collect()
}

#[cfg(test)]
mod tests {
    use super::missing_routines;

    #[test]
    fn a_missing_routine_is_named_once_as_the_user_wrote_it() {
        let line = "a.o:(.data+0x8): undefined reference to `__accc_routine__ZN4Grid2atEi'\n";
        let notes: Vec<_> = missing_routines(&line.repeat(2)).into_iter().collect();
        assert_eq!(notes.len(), 1);
        assert!(notes[0].starts_with("device code calls `Grid::at(int)`"), "{notes:?}");
    }

    #[test]
    fn a_c_name_is_not_mistaken_for_a_mangled_type() {
        let notes = missing_routines("undefined reference to `__accc_emulated_f'");
        assert!(notes.first().unwrap().starts_with("device code calls `f`"), "{notes:?}");
    }
}
