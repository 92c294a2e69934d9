//! Source lines.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use llvm_sys::debuginfo::LLVMMetadataKind::LLVMDILocationMetadataKind;
use llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef};

use crate::metadata::parts;
use crate::text::{copy_counted, take_message, terminated};
use crate::value::chain;
use crate::{Call, Function, Instruction, Machine, Module, Result, Unrolling};

/// The named metadata that lists the compile units.
const UNITS: &str = "llvm.dbg.cu";
// The positions of a subprogram's operands.
const TYPE: usize = 4;
const UNIT: usize = 5;

/// A location, then that of each call that it was inlined from.
fn with_callers(innermost: LLVMMetadataRef) -> impl Iterator<Item = LLVMMetadataRef> {
    chain(innermost, |place| {
        llvm!(debuginfo::LLVMDILocationGetInlinedAt(place))
    })
}

fn file_of(place: LLVMMetadataRef) -> PathBuf {
    file_of_scope(llvm!(debuginfo::LLVMDILocationGetScope(place)))
}

fn file_of_scope(scope: LLVMMetadataRef) -> PathBuf {
    let file = llvm!(debuginfo::LLVMDIScopeGetFile(scope));
    if file.is_null() {
        return PathBuf::new();
    }
    let folder = copy_counted(|length| llvm!(debuginfo::LLVMDIFileGetDirectory(file, length)));
    let name = copy_counted(|length| llvm!(debuginfo::LLVMDIFileGetFilename(file, length)));
    PathBuf::from(OsString::from_vec(folder)).join(OsString::from_vec(name))
}

/// `test` of a location's file, which is asked once for each scope.
fn by_file(test: impl Fn(&Path) -> bool) -> impl FnMut(LLVMMetadataRef) -> bool {
    let mut answers = HashMap::new();
    move |place| {
        let scope = llvm!(debuginfo::LLVMDILocationGetScope(place));
        *(answers.entry(scope)).or_insert_with(|| test(&file_of(place)))
    }
}

impl Function<'_> {
    fn subprogram(self) -> Option<LLVMMetadataRef> {
        let subprogram = llvm!(debuginfo::LLVMGetSubprogram(self.raw));
        (!subprogram.is_null()).then_some(subprogram)
    }

    /// The file and the line of its definition.
    pub fn source_line(self) -> Option<(PathBuf, u32)> {
        let scope = self.subprogram()?;
        let line = llvm!(debuginfo::LLVMDISubprogramGetLine(scope));
        Some((file_of_scope(scope), line))
    }

    /// Gives code that was inlined from a library the line of its call in a file that `is_own`.
    ///
    /// PTX keeps one line for an instruction, and one in `core` tells the user nothing.
    pub fn attribute_lines_to(self, is_own: impl Fn(&Path) -> bool) {
        let mut is_own = by_file(is_own);
        for instruction in self.instructions() {
            let mut callers = with_callers(instruction.location());
            if let Some(own) = callers.find(|&place| is_own(place)) {
                instruction.set_location(own);
            }
        }
    }

    /// Gives code from `file` the line of the innermost call from another file, and this `column`.
    pub fn move_lines_to_callers(self, file: &str, column: u32) {
        let mut is_in_file = by_file(|each| each == Path::new(file));
        for instruction in self.instructions() {
            let mut places = with_callers(instruction.location());
            if let Some(innermost) = places.next().filter(|&place| is_in_file(place)) {
                let own = places.find(|&place| !is_in_file(place));
                let own = own.unwrap_or(innermost);
                // Code without a line gets no directive, and so no column.
                let line = llvm!(debuginfo::LLVMDILocationGetLine(own)).max(1);
                let scope = llvm!(debuginfo::LLVMDILocationGetScope(own));
                let caller = llvm!(debuginfo::LLVMDILocationGetInlinedAt(own));
                instruction.set_location(location(self.context(), line, column, scope, caller));
            }
        }
    }
}

impl Instruction<'_> {
    fn location(self) -> LLVMMetadataRef {
        llvm!(debuginfo::LLVMInstructionGetDebugLoc(self.raw))
    }

    fn set_location(self, place: LLVMMetadataRef) {
        llvm!(debuginfo::LLVMInstructionSetDebugLoc(self.raw, place));
    }

    /// Gives it the line of the nearest instruction before it in its block that has one.
    pub fn continue_line(self) {
        let earlier = std::iter::successors(self.previous(), |each| each.previous());
        if let Some(place) = earlier.map(Self::location).find(|place| !place.is_null()) {
            self.set_location(place);
        }
    }

    /// Gives it the line of its function, if it has none.
    pub fn ensure_line(self) {
        if let Some(place) = self.location_or_default() {
            self.set_location(place);
        }
    }

    /// Its location, or that of its function. Where there are lines, a call must have one.
    pub(crate) fn location_or_default(self) -> Option<LLVMMetadataRef> {
        with_callers(self.location()).next().or_else(|| {
            let (context, scope) = (self.context(), self.function().subprogram()?);
            let line = llvm!(debuginfo::LLVMDISubprogramGetLine(scope));
            Some(location(context, line, 0, scope, null_mut()))
        })
    }

    /// Its file and line, then those of each call that it was inlined from.
    pub fn source_lines(self) -> Vec<(PathBuf, u32)> {
        let line = |place| llvm!(debuginfo::LLVMDILocationGetLine(place));
        let places = with_callers(self.location());
        places.map(|place| (file_of(place), line(place))).collect()
    }
}

fn location(
    context: LLVMContextRef,
    line: u32,
    column: u32,
    scope: LLVMMetadataRef,
    caller: LLVMMetadataRef,
) -> LLVMMetadataRef {
    llvm!(debuginfo::LLVMDIBuilderCreateDebugLocation(
        context, line, column, scope, caller
    ))
}

/// `place`, as if its outermost function were `function`.
fn moved(
    context: LLVMContextRef,
    place: LLVMMetadataRef,
    function: LLVMMetadataRef,
) -> LLVMMetadataRef {
    let line = llvm!(debuginfo::LLVMDILocationGetLine(place));
    let column = llvm!(debuginfo::LLVMDILocationGetColumn(place));
    let (scope, caller) = match with_callers(place).nth(1) {
        Some(caller) => (
            llvm!(debuginfo::LLVMDILocationGetScope(place)),
            moved(context, caller, function),
        ),
        None => (function, null_mut()),
    };
    location(context, line, column, scope, caller)
}

impl Module<'_> {
    /// Runs `passes` that inline nothing. The calls that they move keep their lines.
    pub fn run_keeping_lines_of_calls(&mut self, passes: &str, machine: &Machine) -> Result<()> {
        // A new call may get a deleted one's address, and must not get another function's line.
        let key = |call: Call| (call.function().raw, call.raw);
        let calls = self.definitions().into_iter().flat_map(Function::calls);
        let before: HashMap<_, _> = calls.map(|call| (key(call), call.location())).collect();
        self.run(passes, machine, Unrolling::Off)?;
        for call in self.definitions().into_iter().flat_map(Function::calls) {
            if let Some(&place) = before.get(&key(call)).filter(|place| !place.is_null()) {
                call.set_location(place);
            }
        }
        Ok(())
    }

    /// Each compile unit as IR spells it. The C API has no other way to a unit's kind and language.
    fn units(&self) -> impl Iterator<Item = String> {
        let units = self.named_metadata(UNITS).into_iter();
        units.map(|unit| take_message(llvm!(LLVMPrintValueToString(unit))))
    }

    /// Whether it has more debug information than lines.
    pub fn has_debugger_data(&self) -> bool {
        let kinds = ["emissionKind: FullDebug", "emissionKind: LineTablesOnly"];
        (self.units()).any(|unit| kinds.iter().any(|it| unit.contains(it)))
    }

    /// Whether it has lines that are only for the compiler's messages, and would not reach the code.
    pub fn has_lines_for_messages_only(&self) -> bool {
        (self.units().next()).is_some_and(|unit| unit.contains("emissionKind: NoDebug"))
    }

    /// Whether its lines are those of a C++ source.
    pub fn is_cxx(&self) -> bool {
        (self.units().next()).is_some_and(|unit| unit.contains("_C_plus_plus"))
    }

    /// Puts all the code of those `functions` that have no lines on the first line of `file`.
    pub fn invent_lines(&self, functions: &[Function<'_>], file: &str) -> Result<()> {
        let mut bare = functions
            .iter()
            .filter(|it| it.subprogram().is_none())
            .peekable();
        if bare.peek().is_none() {
            return Ok(());
        }
        let model = self.add_unit_of_lines(file)?;
        for &function in bare {
            let subprogram = self.describe(function, model);
            llvm!(debuginfo::LLVMSetSubprogram(function.raw, subprogram));
            let place = location(self.context().raw, 1, 1, subprogram, null_mut());
            function
                .instructions()
                .for_each(|it| it.set_location(place));
        }
        Ok(())
    }

    /// Has its functions' lines reach the PTX, and nothing that would turn `ptxas`'s optimizer off.
    pub fn keep_only_lines(&self) -> Result<()> {
        let described = self
            .definitions()
            .into_iter()
            .filter_map(Function::subprogram);
        let described: Vec<_> = described.collect();
        if !described.is_empty() {
            let as_value = |node| llvm!(LLVMMetadataAsValue(self.context().raw, node));
            let unit = parts(as_value(self.add_unit_of_lines("<unknown>")?))[UNIT];
            for subprogram in described {
                let unit = llvm!(LLVMValueAsMetadata(unit));
                llvm!(LLVMReplaceMDNodeOperandWith(
                    as_value(subprogram),
                    UNIT as u32,
                    unit
                ));
            }
        }
        Ok(())
    }

    /// Adds a compile unit for `file` that has nothing but lines. Gives a subprogram of it.
    fn add_unit_of_lines(&self, file: &str) -> Result<LLVMMetadataRef> {
        // The C API cannot make a unit of this kind, whose lines leave `ptxas`'s optimizer on.
        let holder = self.context().parse(format!(
            r#"define void @model() !dbg !3 {{ unreachable }}
               !llvm.dbg.cu = !{{!0}}
               !llvm.module.flags = !{{!2}}
               !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: DebugDirectivesOnly, nameTableKind: None)
               !1 = !DIFile(filename: "{file}", directory: "")
               !2 = !{{i32 2, !"Debug Info Version", i32 3}}
               !3 = distinct !DISubprogram(file: !1, line: 1, type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: !0)"#
        ))?;
        // Metadata belongs to the context, so it outlives the module that it was read with.
        for unit in holder.named_metadata(UNITS) {
            let list = terminated(UNITS);
            llvm!(LLVMAddNamedMetadataOperand(self.raw, list.as_ptr(), unit));
        }
        let model = holder.function("model").and_then(Function::subprogram);
        Ok(model.expect("the text describes its function"))
    }

    /// Describes `copy` to the debugger as a function of its own, and moves its lines there.
    pub(crate) fn rescope_lines(&self, original: Function<'_>, copy: Function<'_>) {
        let Some(model) = original.subprogram() else {
            return;
        };
        let (context, subprogram) = (self.context().raw, self.describe(copy, model));
        llvm!(debuginfo::LLVMSetSubprogram(copy.raw, subprogram));
        let is_location = |&part: &LLVMMetadataRef| {
            llvm!(debuginfo::LLVMGetMetadataKind(part)) as u32 == LLVMDILocationMetadataKind as u32
        };
        for instruction in copy.instructions() {
            if let Some(place) = with_callers(instruction.location()).next() {
                instruction.set_location(moved(context, place, subprogram));
            }
            let mut properties = instruction.loop_properties();
            if properties.iter().any(is_location) {
                properties.retain(|part| !is_location(part));
                instruction.set_loop_properties(properties);
            }
        }
    }

    /// A new description of `function`, with the file, line, type and unit of `model`.
    fn describe(&self, function: Function<'_>, model: LLVMMetadataRef) -> LLVMMetadataRef {
        let context = self.context().raw;
        let as_value = |node| llvm!(LLVMMetadataAsValue(context, node));
        let model_parts = parts(as_value(model));
        let [ty, unit] = [TYPE, UNIT].map(|part| llvm!(LLVMValueAsMetadata(model_parts[part])));
        let file = llvm!(debuginfo::LLVMDIScopeGetFile(model));
        let line = llvm!(debuginfo::LLVMDISubprogramGetLine(model));
        let name = function.name();
        let (name, length) = (name.as_ptr().cast(), name.len());
        let builder = llvm!(debuginfo::LLVMCreateDIBuilder(self.raw));
        let subprogram = llvm!(debuginfo::LLVMDIBuilderCreateFunction(
            builder, file, name, length, name, length, file, line, ty, 1, 1, line, 0, 1
        ));
        llvm!(debuginfo::LLVMDIBuilderFinalizeSubprogram(
            builder, subprogram
        ));
        llvm!(debuginfo::LLVMDisposeDIBuilder(builder));
        let node = as_value(subprogram);
        llvm!(LLVMReplaceMDNodeOperandWith(node, UNIT as u32, unit));
        subprogram
    }
}
