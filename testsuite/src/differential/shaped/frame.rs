//! Puts a shape's code in its region, and the region in a function that has its data.
//!
//! ```text
//! file scope
//! static void work(parameters) {          // or a block in the caller, with the parameters as its variables
//!     locals
//!     data construct { earlier regions; host loop { compute construct { prologue; code } } }
//!     epilogue
//! }
//! static void part(void) { fill the blocks; setup; map them; work(arguments); unmap them; print the outputs }
//! ```

use super::array::{Block, Mapping, Role};
use super::draft::Draft;

/// What a shape writes.
pub enum Code {
    /// One loop, whose directive may be combined with the compute construct.
    Nest(String),
    Statements(String),
}

impl Draft<'_> {
    pub fn source(&self, code: &Code) -> String {
        let (definition, call) = self.function(&self.work(code));
        let fills: String = self.blocks.iter().map(|block| self.fill(block)).collect();
        let outputs = self.blocks.iter().filter(|block| block.role == Role::Output);
        let checksums: String = outputs.map(|it| format!("SHOW({0}, {0}, {1});\n", it.name, it.length)).collect();
        let body = format!("{fills}{}{}{checksums}", self.text.setup, self.mapped_by_caller(call));
        format!("{}{definition}static void part{}(void) {{\n{body}}}\n", self.text.file_scope, self.tag)
    }

    fn fill(&self, block: &Block) -> String {
        let Block { name, length, .. } = block;
        let (ty, side) = (block.element.name(), self.dice.pick(&["FENCE_BEFORE", "FENCE_AFTER"]));
        let memory = block.global.clone().unwrap_or_else(|| format!("allocate({length} * sizeof({ty}), {side})"));
        format!("{ty} *{name} = ({ty} *){memory};\nFILL_SMALL({name}, {length}, {});\n", self.dice.below(1000))
    }

    fn mapped_by_caller(&self, mut call: String) -> String {
        let items = |mapping: Mapping| {
            let blocks = self.blocks.iter().filter(|block| block.mapping == mapping);
            blocks.map(|block| format!("{}[0:{}]", block.name, block.length)).collect::<Vec<_>>().join(", ")
        };
        let (structured, entered) = (items(Mapping::Data), items(Mapping::EnterData));
        if !structured.is_empty() {
            call = format!("#pragma acc data copy({structured})\n{{\n{call}}}\n");
        }
        if !entered.is_empty() {
            call =
                format!("#pragma acc enter data copyin({entered})\n{call}#pragma acc exit data copyout({entered})\n");
        }
        call
    }

    /// A definition that holds `work`, if it needs one, and the statement that runs it.
    fn function(&self, work: &str) -> (String, String) {
        let parameters = self.text.parameters.iter();
        if self.text.parameters.is_empty() || self.dice.chance(30) {
            let variables: String =
                parameters.map(|(declarator, value)| format!("{declarator} = {value};\n")).collect();
            return (String::new(), format!("{{\n{variables}{work}}}\n"));
        }
        let (declarators, arguments): (Vec<_>, Vec<_>) = parameters.cloned().unzip();
        (
            format!("static void work{}({}) {{\n{work}}}\n", self.tag, declarators.join(", ")),
            format!("work{}({});\n", self.tag, arguments.join(", ")),
        )
    }

    fn work(&self, code: &Code) -> String {
        let (text, mut regions) = (&self.text, self.region(code));
        if !text.host_loop.is_empty() {
            regions = format!("{}{regions}}}\n", text.host_loop);
        }
        if !text.kept_on_device.is_empty() {
            let items = text.kept_on_device.join(", ");
            regions = format!("#pragma acc data copy({items})\n{{\n{}{regions}}}\n", text.earlier_regions);
        }
        format!("{}{regions}{}", text.locals, text.epilogue)
    }

    fn region(&self, code: &Code) -> String {
        let construct = if self.wording.is_kernels() { "kernels" } else { "parallel" };
        let (Code::Nest(text) | Code::Statements(text)) = code;
        // No section rests on a read through a pointer that a test may be guarding.
        let has_guarded_read = text.split_once("if (").is_some_and(|(_, rest)| rest.contains("->value"));
        let may_infer = !self.needs_clauses && !has_guarded_read;
        let data: String = self.blocks.iter().filter_map(|block| self.data_clause(block, may_infer)).collect();
        let (clauses, prologue) = (format!("{data}{}{}", self.text.clauses, self.sizes()), &self.text.prologue);
        let may_combine = matches!(code, Code::Nest(_)) && prologue.is_empty() && self.dice.chance(75);
        match text.strip_prefix("#pragma acc loop").and_then(|rest| rest.split_once('\n')).filter(|_| may_combine) {
            Some((levels, nest)) => format!("#pragma acc {construct} loop{levels}{clauses}\n{nest}"),
            None => format!("#pragma acc {construct}{clauses}\n{{\n{prologue}{text}}}\n"),
        }
    }

    fn data_clause(&self, block: &Block, may_infer: bool) -> Option<String> {
        let clause = match (block.mapping, block.role) {
            (Mapping::Inferred, _) if may_infer => return None,
            (Mapping::Data | Mapping::EnterData, _) => self.dice.chance(60).then_some("present")?,
            (_, Role::Input) => "copyin",
            (_, Role::Output) => "copy",
        };
        Some(format!(" {clause}({})", block.item.as_ref()?))
    }

    /// Most regions leave their sizes open, as most optimisations need. Only a gang loop makes several gangs safe.
    fn sizes(&self) -> String {
        match self.dice.below(30) {
            0 => format!(" vector_length({})", self.dice.pick(&[32, 64, 256])),
            1 => format!(" num_workers({})", self.dice.pick(&[2, 4])),
            2 if self.wording.is_kernels() || self.wording.vouches() => {
                format!(" num_gangs({})", self.dice.within(1..=5))
            }
            _ => String::new(),
        }
    }
}
