//! Inlines device routines across files, when accc does the link.
//!
//! The linker decides which objects and archive members take part, so their bitcode is read from its output. If a
//! kernel there calls another file, a fork of the driver makes one more object, which
//! holds the kernel with its routines inlined, and the link is repeated with that.

use std::fs::File;
use std::path::{Path, PathBuf};

use accc_device::{CARRIED_SECTION, Carried};
use anyhow::Result;
use elf::{ElfStream, endian::AnyEndian};

use crate::plan::Link;
use crate::session::Session;
use crate::{Build, messages, translate};

const OBJECT: &str = "inlined.o";

fn ptx_extension(number: usize) -> String {
    format!("linked{number}.ptx")
}

/// The contents of a section of the linker's output. A linker may also write nothing, or something other than ELF.
pub fn section(linked: &Path, name: &str) -> Option<Vec<u8>> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(linked).ok()?).ok()?;
    let header = *file.section_header_by_name(name).ok()??;
    Some(file.section_data(&header).ok()?.0.to_vec())
}

pub fn carried(linked: &Path) -> Vec<Carried> {
    section(linked, CARRIED_SECTION).and_then(|bytes| Carried::decode_all(&bytes)).unwrap_or_default()
}

/// The object to link again with, if there is need of one.
pub fn object(build: &Build, link: &Link, linked: &Path, session: &Session) -> Result<Option<PathBuf>> {
    let objects = carried(linked);
    let gains = |user: &Carried| user.calls_other_files() && accc_device::with_providers(user, &objects).is_some();
    if !objects.iter().any(gains) {
        return Ok(None);
    }
    let doing = format!("inlining the device routines of {}", link.output.display());
    session.apart(&doing, || write_object(build, &objects, session.scratch()))?;
    if build.invocation.keep_ptx {
        for name in (1..).map(ptx_extension).take_while(|name| session.scratch().join(name).exists()) {
            session.deliver(&session.scratch().join(&name), &link.output.with_added_extension(name))?;
        }
    }
    Ok(Some(session.scratch().join(OBJECT)))
}

fn write_object(build: &Build, objects: &[Carried], scratch: &Path) -> Result<()> {
    messages::reporting(build, |diagnostics| {
        let inlined = accc_compiler::inline_routines(objects, &translate::gpu_options(build), scratch, diagnostics);
        for (number, ptx) in (1..).zip(&inlined.ptx) {
            translate::write(&scratch.join(ptx_extension(number)), ptx.as_bytes())?;
        }
        translate::write(&scratch.join(OBJECT), &inlined.object)
    })
}
