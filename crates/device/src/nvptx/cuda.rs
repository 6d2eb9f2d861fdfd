//! Lets kernels call the `__device__` functions that nvcc compiled.
//!
//! accc's device code passes arguments as the host does, which splits a small struct into registers and returns a
//! large one through a pointer. CUDA passes each as one array of bytes. So a call goes through an adapter, which is
//! made from the function's prototype in nvcc's PTX.

use crate::names::routine_symbol;
use accc_llvm::{Builder, Linkage, Module, Place, Type, Value};
use std::collections::{BTreeMap, BTreeSet};

/// How CUDA passes one argument or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Passed {
    Scalar,
    Bytes { count: u64, alignment: u64 },
}

impl Passed {
    /// Reads `.param .b32 name` or `.param .align 8 .b8 name[16]`.
    fn parse(text: &str) -> Option<Self> {
        let Some((_, count)) = text.split_once('[') else { return Some(Self::Scalar) };
        let alignment = text.split_once(".align")?.1.split_whitespace().next()?.parse().ok()?;
        Some(Self::Bytes { count: count.trim().strip_suffix(']')?.parse().ok()?, alignment })
    }

    /// The type that NVPTX passes as this array.
    fn array(self) -> Option<Type> {
        let Self::Bytes { count, alignment } = self else { return None };
        Some(Type::int(8 * alignment as u32).array(count / alignment))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Prototype {
    result: Passed,
    parameters: Vec<Passed>,
}

impl Prototype {
    /// Reads what follows `.func`, if it is a definition.
    fn parse(text: &str) -> Option<(&str, Self)> {
        let text = text.trim_start();
        let (result, text) = text.strip_prefix('(').map_or(Some(("", text)), |rest| rest.split_once(')'))?;
        let (name, text) = text.split_once('(')?;
        let (parameters, text) = text.split_once(')')?;
        let parameters = parameters.split(',').filter(|it| !it.trim().is_empty()).map(Passed::parse);
        let prototype = Self { result: Passed::parse(result)?, parameters: parameters.collect::<Option<_>>()? };
        text[text.find(['{', ';'])?..].starts_with('{').then_some((name.trim(), prototype))
    }
}

/// What the relocatable device code of a program's CUDA objects holds.
#[derive(Debug, Default)]
pub struct CudaCode {
    /// An object that has no PTX gives no prototypes.
    functions: BTreeMap<String, Option<Prototype>>,
    /// The compute capabilities that some object was compiled for.
    pub capabilities: BTreeSet<u32>,
}

impl CudaCode {
    /// Reads the output of `cuobjdump -symbols -ptx`.
    pub fn parse(listing: &str) -> Self {
        let mut code = Self::default();
        for line in listing.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["STT_FUNC", "STB_GLOBAL" | "STB_WEAK", "STV_DEFAULT", name] => {
                    code.functions.insert(name.into(), None);
                }
                ["arch", "=", name] => {
                    code.capabilities.extend(name.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>());
                }
                _ => {}
            }
        }
        let definitions = [".visible .func", ".weak .func"].into_iter().flat_map(|sign| listing.split(sign).skip(1));
        code.functions.extend(definitions.filter_map(Prototype::parse).map(|(name, it)| (name.into(), Some(it))));
        code
    }

    /// The function that stands for a routine, which is given by its PTX name.
    pub fn function_for(&self, routine: &str) -> Option<&str> {
        let (name, _) = self.functions.get_key_value(routine.strip_prefix(&routine_symbol(""))?)?;
        Some(name)
    }

    /// Gives a body to each routine that `module` only declares and that is a CUDA function.
    pub(super) fn adapt(&self, module: &Module) -> Result<(), String> {
        for routine in module.functions().into_iter().filter(|function| function.is_declaration()) {
            let Some(name) = self.function_for(&routine.name()) else { continue };
            match &self.functions[name] {
                Some(prototype) => define_adapter(module, routine, name, prototype).ok_or_else(|| {
                    format!("`{}` is declared with one type, and defined with another in CUDA", crate::demangle(name))
                })?,
                // nvlink refuses the call if it passes a struct in another way.
                None => routine.set_name(name),
            }
        }
        Ok(())
    }
}

/// Fails if the routine's parameters do not add up to the prototype's. nvlink compares their sizes.
fn define_adapter(module: &Module, routine: Value, name: &str, prototype: &Prototype) -> Option<()> {
    const REGISTER_BYTES: u64 = 8;
    let builder = Builder::at_end(routine.append_block(""));
    routine.set_linkage(Linkage::Internal);
    // Room for a struct that travels in registers.
    let staging = || builder.local(Type::int(128));
    let unaligned = |access: Value| {
        access.set_alignment(1);
        access
    };
    let has = |index, attribute| routine.has_attribute(Place::Parameter(index), attribute);
    let mut given = routine.parameters().into_iter().enumerate().peekable();
    let result_array = prototype.result.array();
    let result_address = given.next_if(|&(index, _)| result_array.is_some() && has(index, "sret"));

    let (mut arguments, mut scalars) = (Vec::new(), Vec::new());
    for passed in &prototype.parameters {
        let Some(array) = passed.array() else {
            let (index, scalar) = given.next()?;
            scalars.push((index, arguments.len()));
            arguments.push(scalar);
            continue;
        };
        let address = match given.next_if(|&(index, _)| has(index, "byval")) {
            Some((index, address)) => {
                let declared = routine.attribute_type(Place::Parameter(index), "byval")?;
                (module.size_of(declared) == module.size_of(array)).then_some(address)?
            }
            None if module.size_of(array) > 2 * REGISTER_BYTES => return None,
            None => {
                let (address, mut filled) = (staging(), 0);
                while filled < module.size_of(array) {
                    let (_, part) = given.next()?;
                    builder.store(part, builder.field(address, filled as usize));
                    filled += module.size_of(part.ty()).max(REGISTER_BYTES);
                }
                address
            }
        };
        arguments.push(unaligned(builder.load(array, address)));
    }
    if given.next().is_some() {
        return None;
    }

    let returned = routine.value_type().return_type();
    let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
    let function = module.add_function(name, result_array.unwrap_or(returned).function(&types));
    function.add_attribute(Place::Function, "convergent");
    let call = builder.call(function, &arguments);
    for (from, to) in scalars {
        for extension in ["signext", "zeroext"].into_iter().filter(|extension| has(from, extension)) {
            [function, call].iter().for_each(|holder| holder.add_attribute(Place::Parameter(to), extension));
        }
    }
    builder.finish(match (result_array, result_address) {
        (_, Some((_, address))) => {
            unaligned(builder.store(call, address));
            None
        }
        _ if returned.is_void() => None,
        (Some(array), None) if module.size_of(array) > 2 * REGISTER_BYTES => return None,
        (Some(_), None) => {
            let address = staging();
            builder.store(call, address);
            Some(builder.load(returned, address))
        }
        (None, None) => Some(call),
    });
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "arch = sm_75
STT_FUNC         STB_LOCAL  STV_DEFAULT    hidden
STT_FUNC         STB_GLOBAL STO_ENTRY      kernel
STT_FUNC         STB_GLOBAL STV_DEFAULT  U elsewhere
STT_FUNC         STB_GLOBAL STV_DEFAULT    binary
arch = sm_90a
.weak .func declared\n()\n;
.visible .func (.param .align 8 .b8 func_retval0[24]) mix(
.param .align 4 .b8 mix_param_0[12],
.param .b32 mix_param_1,
.param .align 8 .b8 mix_param_2[24]
)\n{\n}
.visible .func (.param .align 16 .b8 func_retval0[16]) pair()\n{\n}";

    fn adapted(declaration: &str) -> Result<String, String> {
        let module = Module::parse(declaration).unwrap();
        let target = crate::nvptx::Target::new(80, Vec::new());
        module.retarget(&target.machine);
        CudaCode::parse(LISTING).adapt(&module)?;
        module.verify().unwrap();
        Ok(target.emit(&module).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_definitions_that_other_files_can_call_count() {
        let code = CudaCode::parse(LISTING);
        assert_eq!(code.functions.keys().collect::<Vec<_>>(), ["binary", "mix", "pair"]);
        assert_eq!(code.capabilities, [75, 90].into());
    }

    #[test]
    fn structs_are_passed_as_cuda_declares_them() {
        let mix = "declare void @accc_routine_mix(ptr sret([3 x double]), <2 x float>, float, i8 signext, ptr byval([3 x i64]))";
        let ptx = adapted(&format!("{mix}\ndeclare {{ double, double }} @accc_routine_pair()")).unwrap();
        for wanted in [
            "(.param .align 8 .b8 func_retval0[24]) mix ( .param .align 4 .b8 mix_param_0[12], .param .b32 mix_param_1, \
             .param .align 8 .b8 mix_param_2[24] )",
            "(.param .align 16 .b8 func_retval0[16]) pair (",
        ] {
            assert!(ptx.contains(wanted), "{ptx}");
        }
    }

    #[test]
    fn a_declaration_with_other_parameters_is_refused() {
        assert!(adapted("declare void @accc_routine_mix(i32)").unwrap_err().starts_with("`mix` is declared"));
        assert!(adapted("declare i64 @accc_routine_pair(i32)").is_err());
    }
}
