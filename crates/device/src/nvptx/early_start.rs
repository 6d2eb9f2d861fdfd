//! Readies kernels for programmatic dependent launch, in which a kernel starts while the one before it in its stream ends.
//!
//! Such a kernel first waits until the other has finished and its stores can be seen, so only the launch overlaps.

use accc_abi::WAITS_SUFFIX;

pub(super) const OLDEST_CAPABILITY: u32 = 90;

/// `text` starts with a kernel's name, and goes on to the next kernel.
fn with_wait(text: &str) -> Option<String> {
    let (head, rest) = text.split_once("\n{\n")?;
    let (name, (body, tail)) = (head.split_once('(')?.0, rest.split_once("\n}\n")?);
    // `ptxas` may move a read-only load above the wait, and a function that is called may hold one.
    let keeps_its_order = !body.contains("ld.global.nc") && !body.contains("\tcall");
    let mark = format!(".visible .global .b8 {name}{WAITS_SUFFIX};");
    keeps_its_order.then(|| format!("{head}\n{{\n\tgriddepcontrol.wait;\n{body}\n}}\n{mark}\n{tail}"))
}

pub(super) fn allow(ptx: &str) -> String {
    const KERNEL: &str = ".visible .entry ";
    let mut pieces = ptx.split(KERNEL);
    let before = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(before, |all, text| all + KERNEL + with_wait(text).as_deref().unwrap_or(text))
}
