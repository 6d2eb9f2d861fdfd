//! The last part of a file's GPU code: LLVM's optimiser and back end, and `ptxas`.
//!
//! The host's module only declares the images that come of it, so the two can be compiled side by side.

use crate::spills::SpillAdvice;
use accc_device::{Emitted, Nvptx};
use accc_diagnostics::Diagnostics;

pub struct LateImages {
    /// `None` if the file has no code for the GPU.
    pub(crate) code: Option<Nvptx>,
    pub(crate) host_triple: String,
    pub(crate) advice: SpillAdvice,
}

pub struct ImageModule {
    /// To be linked into the host's bitcode, with its symbol made internal.
    pub bitcode: Vec<u8>,
    /// The last lines of `-Minfo=accel`.
    pub remarks: String,
    pub ptx: String,
}

impl LateImages {
    /// Whether [`Self::finish`] takes several times as long as starting a process.
    pub fn take_long(&self) -> bool {
        self.code.as_ref().is_some_and(Nvptx::takes_long)
    }

    /// Returns `None` when it reported errors.
    pub fn finish(self, diagnostics: &mut Diagnostics) -> Option<ImageModule> {
        self.finish_with_listing(None, diagnostics)
    }

    /// Also puts the optimised module's text into `listing`, if there is GPU code.
    pub(crate) fn finish_with_listing(
        self,
        listing: Option<&mut String>,
        diagnostics: &mut Diagnostics,
    ) -> Option<ImageModule> {
        let (module, _) = crate::empty_host_module(&self.host_triple);
        let Some(code) = self.code else {
            return Some(ImageModule { bitcode: module.bitcode(), remarks: String::new(), ptx: String::new() });
        };
        let Emitted { ptx, plan } = code.emit(listing);
        let images = plan.make(&ptx, diagnostics)?;
        let remarks = self.advice.remarks(&images);
        accc_codegen::host::define_images(&module, images, plan.most());
        Some(ImageModule { bitcode: module.bitcode(), remarks, ptx })
    }
}
