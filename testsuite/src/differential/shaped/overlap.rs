//! The hazards that give the output's memory a second name.
//!
//! The output and that name each start a few elements into one block, which the caller maps whole. They may coincide,
//! overlap in either direction, or lie side by side, so a check at launch sometimes passes and sometimes fails.

use super::array::{Array, Mapping, Role, length};
use super::draft::{Draft, Extent};
use super::element::Element;
use super::hazard::Hazard::{self, *};
use crate::differential::program::Language;

/// Whole numbers below this are exact in a `float`.
const REAL_MODULUS: usize = 1009;

/// The output, as a place for other names to point into.
#[derive(Clone)]
pub struct Target {
    hazard: Hazard,
    block: usize,
    /// The parameter through which the region reaches it.
    parameter: String,
    /// Where the output starts in its block, and how many elements it has.
    start: usize,
    length: usize,
}

impl Draft<'_> {
    pub fn overlapped_output(&mut self, hazard: Hazard, stem: &str, extents: &[&Extent]) -> Array {
        let is_real = matches!(hazard, TypeUnion | TypeMayAlias) && self.dice.chance(60);
        let element = if is_real { Element::Float } else { self.element };
        let start = if hazard == AtomicAlias { 0 } else { self.dice.pick(&[0, 0, 1, 2, 16]) };
        let block = self.block(Role::Output, stem, element, start + length(extents));
        self.blocks[block].mapping = self.dice.pick(&[Mapping::Data, Mapping::EnterData]);
        let (ty, memory, parameter) = (element.name(), self.blocks[block].name.clone(), self.local_name(stem));
        let mut array = Array::flat(&parameter, extents, element);
        if is_real {
            (array.cast, self.modulus) = ("(unsigned)", Some(REAL_MODULUS));
        }
        self.text.parameters.push(match hazard {
            RestrictDerived => (format!("{ty} *__restrict {parameter}"), memory),
            DerivedInRegion => (format!("{ty} *__restrict {parameter}"), format!("{memory} + {start}")),
            TypeUnion => (format!("union word *{parameter}"), format!("(union word *){memory}")),
            _ => (format!("{ty} *{parameter}"), format!("{memory} + {start}")),
        });
        match hazard {
            RestrictDerived => array.name = self.derive(&parameter, stem, start),
            TypeUnion => (array.shift, array.member) = (shift(start), if is_real { ".real" } else { ".whole" }),
            StaleStride if extents.len() == 2 && self.takes(hazard) => {
                array.stride = Some(self.set_on_device(extents[1].value, extents[1].value / 2));
            }
            _ => {}
        }
        self.target = Some(Target { hazard, block, parameter, start, length: length(extents) });
        array
    }

    /// An input in the output's block, if a hazard wants one.
    pub fn overlapping_input(&mut self, stem: &str, extents: &[&Extent]) -> Option<Array> {
        let target = self.target.clone()?;
        let is_about_inputs = matches!(
            target.hazard,
            Alias | RestrictDerived | DerivedInRegion | StaleDeviceptr | StaleShift | TypeUnion | TypeMayAlias
        );
        if !(is_about_inputs && self.may_take(target.hazard)) {
            return None;
        }
        let end = target.start + target.length;
        let start = self.dice.pick(&[0, 1, 3, target.start, target.start + 1, end / 2, end - 1, end]);
        let block = &mut self.blocks[target.block];
        block.length = end + length(extents) + 3;
        let (ty, memory) = (self.element.name(), block.name.clone());
        let mut array = Array::flat(&target.parameter, extents, self.element);
        match target.hazard {
            RestrictDerived => array.name = self.derive(&target.parameter, stem, start),
            DerivedInRegion => array.name = self.derive_in_region(&target, stem, start),
            StaleDeviceptr => array.name = self.device_address(&target, stem, start),
            StaleShift => {
                if self.dice.chance(50) {
                    array.name = self.second_pointer(stem);
                }
                array.shift = self.set_on_device(target.length, start.saturating_sub(target.start)) + " + ";
            }
            TypeUnion => {
                array.member = self.dice.pick(&[".whole", ".whole", ".halves[1]"]);
                (array.shift, array.cast) = (shift(start), "(unsigned)");
            }
            TypeMayAlias => {
                let view = self.dice.pick(&["any_unsigned", "any_unsigned", "any_short", "unsigned char"]);
                (array.name, array.cast) = (self.local_name(stem), "(unsigned)");
                self.text
                    .parameters
                    .push((format!("{view} *{}", array.name), format!("({view} *)({memory} + {start})")));
            }
            _ => {
                array.name = self.local_name(stem);
                self.text.parameters.push((format!("const {ty} *{}", array.name), format!("{memory} + {start}")));
            }
        }
        Some(array)
    }

    /// Another parameter that points to the output's first element.
    pub fn second_pointer(&mut self, stem: &str) -> String {
        let target = self.target.clone().expect("a hazard has reached the output");
        let (name, memory) = (self.local_name(stem), self.blocks[target.block].name.clone());
        self.text.parameters.push((format!("{} *{name}", self.element.name()), format!("{memory} + {}", target.start)));
        name
    }

    /// An element from the first half of the output, which starts as `value`, under a name of its own.
    pub fn element_of_output(&mut self, stem: &str, value: usize) -> String {
        let target = self.target.clone().expect("a hazard has reached the output");
        let position = self.dice.below(target.length.div_ceil(2));
        let element = format!("{}[{}]", self.blocks[target.block].name, target.start + position);
        self.text.setup += &format!("{element} = {value};\n");
        let (ty, name) = (self.element.name(), self.local_name(stem));
        if self.dice.chance(15) {
            return format!("{}[{position}]", target.parameter);
        }
        // In `parallel` a reference to a scalar is firstprivate, and would no longer be the element.
        if self.language == Language::Cpp && self.dice.chance(80) && self.wording.is_kernels() {
            self.text.parameters.push((format!("const {ty} &{name}"), element));
            return name;
        }
        self.text.parameters.push((format!("const {ty} *{name}"), format!("&{element}")));
        format!("*{name}")
    }

    /// A pointer that is based on the `restrict` pointer `origin`, and lies `distance` elements after it.
    fn derive(&mut self, origin: &str, stem: &str, distance: usize) -> String {
        if distance == 0 && self.dice.chance(70) {
            return origin.to_owned();
        }
        let (ty, name) = (self.element.name(), self.local_name(stem));
        let value = self.dice.pick(&[
            format!("{origin} + {distance}"),
            format!("&{origin}[opaque({distance})]"),
            format!("opaque(1) ? {origin} + {distance} : NULL"),
            format!("({ty} *)opaque_pointer({origin} + {distance})"),
        ]);
        self.text.locals += &format!("{ty} *{name} = {value};\n");
        name
    }

    /// The launcher may work this address out, and pass it to the kernel beside the output's.
    fn derive_in_region(&mut self, target: &Target, stem: &str, start: usize) -> String {
        let (ty, name) = (self.element.name(), self.local_name(stem));
        let distance = self.hidden("int", "distance", start as i64 - target.start as i64);
        self.text.prologue += &format!("const {ty} *{name} = {} + {distance};\n", target.parameter);
        name
    }

    fn device_address(&mut self, target: &Target, stem: &str, start: usize) -> String {
        let (ty, name) = (self.element.name(), self.local_name(stem));
        let distance = start as i64 - target.start as i64;
        self.text.locals += &format!("{ty} *{name} = ({ty} *)acc_deviceptr({}) + {distance};\n", target.parameter);
        self.text.clauses += &format!(" deviceptr({name})");
        name
    }
}

fn shift(distance: usize) -> String {
    if distance == 0 { String::new() } else { format!("{distance} + ") }
}
