//! `accc`, and through links `accc++`, `nvc` and the other names.

fn main() -> std::process::ExitCode {
    accc_driver::main()
}

/// It serves LLVM too, which allocates a great many small blocks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
