//! Metadata: tags on instructions, loops' properties and modules' flags.

use std::ptr::null_mut;

use llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef, LLVMValueRef};

use crate::text::{copy_text, terminated};
use crate::{Instruction, Module, Value, Variable};

const LOOP: &str = "llvm.loop";

fn kind(context: LLVMContextRef, name: &str) -> u32 {
    let (name, length) = (name.as_ptr().cast(), name.len() as u32);
    llvm!(LLVMGetMDKindIDInContext(context, name, length))
}

fn text(context: LLVMContextRef, text: &str) -> LLVMMetadataRef {
    let (text, length) = (text.as_ptr().cast(), text.len());
    llvm!(LLVMMDStringInContext2(context, text, length))
}

fn node(context: LLVMContextRef, parts: &mut [LLVMMetadataRef]) -> LLVMMetadataRef {
    let (start, count) = (parts.as_mut_ptr(), parts.len());
    llvm!(LLVMMDNodeInContext2(context, start, count))
}

/// The operands of a node, of which some may be null.
pub(crate) fn parts(node: LLVMValueRef) -> Vec<LLVMValueRef> {
    let mut parts = vec![null_mut(); llvm!(LLVMGetMDNodeNumOperands(node)) as usize];
    llvm!(LLVMGetMDNodeOperands(node, parts.as_mut_ptr()));
    parts
}

fn text_of(part: LLVMValueRef) -> String {
    copy_text(|length| llvm!(LLVMGetMDString(part, length)))
}

impl Instruction<'_> {
    fn metadata(self, name: &str) -> LLVMValueRef {
        llvm!(LLVMGetMetadata(self.raw, kind(self.context(), name)))
    }

    fn set_metadata(self, name: &str, node: LLVMMetadataRef) {
        let context = self.context();
        let node = llvm!(LLVMMetadataAsValue(context, node));
        llvm!(LLVMSetMetadata(self.raw, kind(context, name), node));
    }

    /// Attaches empty metadata of that `name`. Inlining and copying keep it.
    pub fn add_tag(self, name: &str) {
        self.set_metadata(name, node(self.context(), &mut []));
    }

    /// Takes away its metadata of that `name`.
    pub fn remove_tag(self, name: &str) {
        llvm!(LLVMSetMetadata(
            self.raw,
            kind(self.context(), name),
            null_mut()
        ));
    }

    /// Whether it has metadata of that `name`.
    pub fn has_tag(self, name: &str) -> bool {
        !self.metadata(name).is_null()
    }

    /// Gives it the metadata of that `name` that `model` has.
    pub fn tag_like(self, name: &str, model: Instruction<'_>) {
        let (kind, node) = (kind(self.context(), name), model.metadata(name));
        llvm!(LLVMSetMetadata(self.raw, kind, node));
    }

    /// The properties of the loop that this branch closes.
    pub(crate) fn loop_properties(self) -> Vec<LLVMMetadataRef> {
        let identity = Value::optional(self.metadata(LOOP));
        let all = identity.map_or(Vec::new(), |identity| parts(identity.raw));
        let properties = all.into_iter().skip(1).filter(|part| !part.is_null());
        let as_metadata = |part| llvm!(LLVMValueAsMetadata(part));
        properties.map(as_metadata).collect()
    }

    pub(crate) fn set_loop_properties(self, mut properties: Vec<LLVMMetadataRef>) {
        // A loop's node names itself first.
        let context = self.context();
        let itself = llvm!(debuginfo::LLVMTemporaryMDNode(context, null_mut(), 0));
        properties.insert(0, itself);
        let identity = node(context, &mut properties);
        llvm!(debuginfo::LLVMMetadataReplaceAllUsesWith(itself, identity));
        self.set_metadata(LOOP, identity);
    }

    fn is_named(self, property: LLVMMetadataRef, prefix: &str) -> bool {
        let parts = parts(llvm!(LLVMMetadataAsValue(self.context(), property)));
        (parts.first()).is_some_and(|&name| !name.is_null() && text_of(name).starts_with(prefix))
    }

    /// Whether this branch closes a loop with a property whose name starts with `prefix`.
    pub fn has_loop_property(self, prefix: &str) -> bool {
        self.loop_properties()
            .into_iter()
            .any(|each| self.is_named(each, prefix))
    }

    /// Takes such properties away.
    pub fn remove_loop_properties(self, prefix: &str) {
        if self.has_loop_property(prefix) {
            let mut properties = self.loop_properties();
            properties.retain(|&each| !self.is_named(each, prefix));
            self.set_loop_properties(properties);
        }
    }

    /// Gives the loop that this branch closes a property with a value, such as `llvm.loop.unroll.count`.
    pub fn add_loop_setting(self, name: &str, value: Value<'_>) {
        let value = llvm!(LLVMValueAsMetadata(value.raw));
        let mut properties = self.loop_properties();
        properties.push(node(
            self.context(),
            &mut [text(self.context(), name), value],
        ));
        self.set_loop_properties(properties);
    }

    /// Gives the loop that this branch closes a property such as `llvm.loop.unroll.disable`.
    pub fn add_loop_property(self, name: &str) {
        let mut properties = self.loop_properties();
        properties.push(node(self.context(), &mut [text(self.context(), name)]));
        self.set_loop_properties(properties);
    }
}

impl Module<'_> {
    /// The nodes of the named metadata `list`.
    pub(crate) fn named_metadata(&self, list: &str) -> Vec<LLVMValueRef> {
        let list = terminated(list);
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, list.as_ptr()));
        let mut nodes = vec![null_mut(); count as usize];
        let room = nodes.as_mut_ptr();
        llvm!(LLVMGetNamedMetadataOperands(self.raw, list.as_ptr(), room));
        nodes
    }

    /// What each compiler that made a part of it says of itself.
    pub fn producers(&self) -> Vec<String> {
        let nodes = self.named_metadata("llvm.ident").into_iter();
        nodes.flat_map(parts).map(text_of).collect()
    }

    /// The command lines that compilers have recorded in it.
    pub fn command_lines(&self) -> Vec<String> {
        let nodes = self.named_metadata("llvm.commandline").into_iter();
        nodes.flat_map(parts).map(text_of).collect()
    }

    /// The variables that the host's compile expects.
    pub fn host_variables(&self) -> Vec<String> {
        let name = |node| match parts(node)[..] {
            [_, name, _flags, _position] => Some(text_of(name)),
            _ => None,
        };
        let nodes = self.named_metadata("omp_offload.info").into_iter();
        nodes.filter_map(name).collect()
    }

    /// The kernels that the host's compile expects, each with its position among those of its file.
    pub fn host_regions(&self) -> Vec<(String, u32)> {
        let region = |node| {
            let [_, device, file, function, line, count, position] = parts(node)[..] else {
                return None;
            };
            let [device, file, line, count, position] = [device, file, line, count, position]
                .map(|part| Value::new(part).as_integer().unwrap_or(0) as u32);
            let suffix = if count == 0 {
                String::new()
            } else {
                format!("_{count}")
            };
            let function = text_of(function);
            Some((
                format!("__omp_offloading_{device:x}_{file:x}_{function}_l{line}{suffix}"),
                position,
            ))
        };
        self.named_metadata("omp_offload.info")
            .into_iter()
            .filter_map(region)
            .collect()
    }

    /// Takes the meaning from one of its flags, which the API cannot remove.
    pub fn disable_flag(&self, name: &str) {
        for flag in self.named_metadata("llvm.module.flags") {
            if text_of(parts(flag)[1]) == name {
                let renamed = text(self.context().raw, &format!("disabled-{name}"));
                llvm!(LLVMReplaceMDNodeOperandWith(flag, 1, renamed));
            }
        }
    }
}

impl<'m> Variable<'m> {
    /// The `!type` metadata of a virtual table: offsets in it, each with a mark for a class that an
    /// object which points there has. Marks can only be compared.
    pub fn class_marks(self) -> Vec<(u64, Value<'m>)> {
        let (context, mut count) = (self.context(), 0);
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw, &raw mut count));
        let is_type = |&index: &u32| {
            llvm!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind(context, "type")
        };
        let mark = |index| {
            let node = llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index));
            let parts = parts(llvm!(LLVMMetadataAsValue(context, node)));
            // These stand for types of pointers to members.
            let is_class = !text_of(parts[1]).ends_with(".virtual");
            let offset = Value::new(parts[0]).as_integer().filter(|_| is_class)?;
            Some((offset as u64, Value::new(parts[1])))
        };
        let marks = (0..count as u32).filter(is_type).filter_map(mark).collect();
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        marks
    }
}
