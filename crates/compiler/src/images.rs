//! The part of a file's translation that waits for `ptxas`: its GPU images, in a host module of their own.
//!
//! The main module only declares them, so Clang can optimise it meanwhile.

use crate::spills::SpillAdvice;
use accc_device::PendingImages;
use accc_diagnostics::Diagnostics;

pub struct LateImages {
    pub(crate) pending: Option<PendingImages>,
    pub(crate) host_triple: String,
    pub(crate) advice: SpillAdvice,
}

pub struct ImageModule {
    /// To be linked into the host's bitcode, with its symbol made internal.
    pub bitcode: Vec<u8>,
    /// The last lines of `-Minfo=accel`.
    pub remarks: String,
}

impl LateImages {
    /// Returns `None` when it reported errors.
    pub fn wait(self, diagnostics: &mut Diagnostics) -> Option<ImageModule> {
        let (module, _) = crate::empty_host_module(&self.host_triple);
        let mut remarks = String::new();
        if let Some(pending) = self.pending {
            let count = pending.most();
            let images = pending.wait(diagnostics)?;
            remarks = self.advice.remarks(&images);
            accc_codegen::host::define_images(&module, images, count);
        }
        Some(ImageModule { bitcode: module.bitcode(), remarks })
    }
}
