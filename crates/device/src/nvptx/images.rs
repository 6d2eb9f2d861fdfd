//! A module's GPU code in the forms that the driver loads. `ptxas` makes the cubins while the compiler goes on.

use super::ptxas::{Assembler, Spill};
use accc_diagnostics::Diagnostics;
use std::{panic, thread};

/// PTX (NUL-terminated) or a cubin.
pub struct Image {
    pub capability: u32,
    pub binary: bool,
    pub bytes: Vec<u8>,
    /// Known only for a cubin.
    pub spills: Vec<Spill>,
}

/// Dropping it waits too, so that no `ptxas` outlives the compiler.
pub struct PendingImages {
    ptx: Option<Image>,
    most_cubins: usize,
    assembly: Option<thread::JoinHandle<(Option<Vec<Image>>, Diagnostics)>>,
}

impl PendingImages {
    pub(super) fn ptx_alone(ptx: &str, capability: u32) -> Self {
        let bytes = [ptx.as_bytes(), b"\0"].concat();
        let ptx = Some(Image { capability, binary: false, bytes, spills: Vec::new() });
        Self { ptx, most_cubins: 0, assembly: None }
    }

    /// Relocatable code is assembled only for what `ptxas` says of it.
    pub(super) fn start(ptx: &str, capability: u32, assembler: Assembler, wanted: Vec<u32>) -> Self {
        let mut images = Self::ptx_alone(ptx, capability);
        images.most_cubins = if assembler.relocatable { 0 } else { wanted.len() };
        let ptx = ptx.to_owned();
        images.assembly = Some(thread::spawn(move || {
            let mut said = Diagnostics::default();
            (assembler.assemble(&ptx, &wanted, &mut said), said)
        }));
        images
    }

    /// There will be fewer if `ptxas` does not know some capability.
    pub fn most(&self) -> usize {
        self.most_cubins + 1
    }

    /// The cubins, then the PTX. `None` when it reported errors.
    pub fn wait(mut self, diagnostics: &mut Diagnostics) -> Option<Vec<Image>> {
        let mut images = Vec::new();
        if let Some(assembly) = self.assembly.take() {
            let (cubins, said) = assembly.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            said.iter().for_each(|diagnostic| diagnostics.push(diagnostic.clone()));
            images = cubins?;
            images.truncate(self.most_cubins);
        }
        images.extend(self.ptx.take());
        Some(images)
    }
}

impl Drop for PendingImages {
    fn drop(&mut self) {
        self.assembly.take().map(thread::JoinHandle::join);
    }
}
