//! Code for the emulated device carries the user's files, from which the runtime words its fixes.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use accc_diagnostics::is_system_header;
use accc_syntax::Tokens;

/// A constructor that hands each file to the runtime, to follow the rewritten text.
pub fn sources(tokens: &Tokens) -> String {
    let call = |name: &[u8]| {
        let path = fs::canonicalize(Path::new(OsStr::from_bytes(name))).ok();
        let path = path.filter(|path| path.is_file() && !is_system_header(&path.to_string_lossy()))?;
        let text = fs::read(&path).ok()?;
        let [name, path, literal] = [name, path.as_os_str().as_bytes(), &text].map(literal);
        Some(format!("__accc_source({name}, {path}, {literal}, {});\n", text.len()))
    };
    let calls: String =
        tokens.files.iter().filter(|file| !file.is_system).filter_map(|file| call(&file.path)).collect();
    format!(
        "\n# 1 \"<accc>\" 3\n\
         void __accc_source(const char *, const char *, const char *, unsigned long) __asm__(\"{}\");\n\
         __attribute__((constructor(101))) static void __accc_sources(void) {{\n{calls}}}\n",
        accc_abi::SOURCE
    )
}

fn literal(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}
