//! A module's GPU code in the forms that the driver loads.

use super::Target;
use super::ptxas::{Assembler, Spill};
use accc_diagnostics::Diagnostics;
use accc_ir::options::GpuOptions;
use std::path::Path;

/// PTX (NUL-terminated) or a cubin.
pub struct Image {
    pub capability: u32,
    pub binary: bool,
    pub bytes: Vec<u8>,
    /// Known only for a cubin.
    pub spills: Vec<Spill>,
}

/// Which images a module gets. That is settled before its code is.
pub struct ImagePlan {
    /// That of the PTX.
    capability: u32,
    assembler: Option<Assembler>,
}

impl ImagePlan {
    /// Only `loadable` code gets cubins: it has kernels, and calls no other file. Other code is assembled only for what
    /// `ptxas` says of it.
    pub(super) fn new(target: &Target, gpu: &GpuOptions, loadable: bool, scratch: &Path) -> Self {
        let only_for_report = target.requested.is_empty() && gpu.ptx_info;
        let capabilities = if only_for_report { vec![target.capability] } else { target.requested.clone() };
        let ptxas = gpu.ptxas.clone().filter(|_| !capabilities.is_empty() && (loadable || gpu.ptx_info));
        let assembler = ptxas.map(|ptxas| Assembler {
            ptxas,
            capabilities,
            scratch: scratch.to_owned(),
            verbose: gpu.ptx_info,
            relocatable: !loadable,
        });
        Self { capability: target.capability, assembler }
    }

    pub(super) fn runs_ptxas(&self) -> bool {
        self.assembler.is_some()
    }

    /// There will be fewer if `ptxas` does not know some capability.
    pub fn most(&self) -> usize {
        self.assembler.as_ref().filter(|it| !it.relocatable).map_or(0, |it| it.capabilities.len()) + 1
    }

    /// The cubins, then the PTX. `None` when it reported errors.
    pub fn make(&self, ptx: &str, diagnostics: &mut Diagnostics) -> Option<Vec<Image>> {
        let mut images = self.assembler.as_ref().map_or(Some(Vec::new()), |it| it.assemble(ptx, diagnostics))?;
        images.truncate(self.most() - 1);
        let bytes = [ptx.as_bytes(), b"\0"].concat();
        images.push(Image { capability: self.capability, binary: false, bytes, spills: Vec::new() });
        Some(images)
    }
}
