//! Every routine that the installed `omp.h` and `ompx.h` declare is either defined by the runtime,
//! with the header's type, or listed here as belonging to the host.

use anyhow::{Context, Result};
use devicertl_toolkit::{Project, Tools, Vendor, output};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A trailing `*` stands for any ending.
const HOST_ONLY: &[&str] = &[
    // OpenMP leaves these unspecified inside a target region.
    "omp_target_*",
    "omp_get_mapped_ptr",
    "omp_pause_resource*",
    // Interop objects and tools exist only on the host.
    "omp_get_interop_*",
    "omp_get_num_interop_properties",
    "omp_control_tool",
    // These choose among the memories of several devices.
    "omp_get_device_allocator",
    "omp_get_device_memspace",
    "omp_get_device_and_host_*",
    "omp_get_devices_*",
    "omp_get_memspace_num_resources",
    "omp_get_submemspace",
    // Extensions of the host's own libraries.
    "kmp_*",
    "ompx_dump_mapping_tables",
];

const HEADERS: &str = "#include <omp.h>\n#include <ompx.h>\n";

/// Each function's IR types: the result's, then the parameters'.
type Signatures = BTreeMap<String, Vec<String>>;

fn clang(tools: &Tools, source: &str, arguments: &[&str]) -> Result<String> {
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    fs::write(&file, source)?;
    output(tools.llvm("clang").args(arguments).arg(file.path()))
}

/// The functions that `source` declares and leaves to a library.
fn declared_names(tools: &Tools, source: &str) -> Result<BTreeSet<String>> {
    let dump = ["-fopenmp", "-fsyntax-only", "-Xclang", "-ast-dump=json"];
    let tree: serde_json::Value = serde_json::from_str(&clang(tools, source, &dump)?)?;
    let declarations = tree["inner"].as_array().context("no declarations")?;
    let external = declarations.iter().filter(|node| {
        node["kind"] == "FunctionDecl"
            && node["storageClass"] != "static"
            && node["isImplicit"] != true
    });
    Ok(external
        .filter_map(|node| Some(node["name"].as_str()?.to_owned()))
        .collect())
}

/// The signatures on the lines of `ir` that start with `keyword`.
fn signatures(ir: &str, keyword: &str) -> Signatures {
    let types = |text: &str| {
        let known = [
            "void", "ptr", "float", "double", "i1", "i8", "i16", "i32", "i64",
        ];
        // Attributes such as `range(i32 0, 2)` name types too.
        let mut depth = 0;
        let outside_attributes = text.chars().map_while(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            (depth >= 0).then_some(if depth == 0 { c } else { ' ' })
        });
        let text: String = outside_attributes.collect();
        let words = text.split([' ', ',']).filter(|word| known.contains(word));
        words.map(str::to_owned).collect::<Vec<_>>()
    };
    let signature = |line: &str| {
        let (result, rest) = line.strip_prefix(keyword)?.split_once('@')?;
        let (name, parameters) = rest.split_once('(')?;
        Some((name.to_owned(), [types(result), types(parameters)].concat()))
    };
    ir.lines().filter_map(signature).collect()
}

fn header_routines(tools: &Tools) -> Result<Signatures> {
    let from_libc = declared_names(tools, "#include <stdlib.h>\n")?;
    let names = &declared_names(tools, HEADERS)? - &from_libc;
    let uses: String = names
        .iter()
        .map(|name| format!("void *use_{name} = {name};\n"))
        .collect();
    let source = format!(
        "{HEADERS}#pragma omp begin declare target\n{uses}#pragma omp end declare target\n"
    );
    let to_ir = "-fopenmp --offload-arch=gfx90a --offload-device-only -nogpulib -S -emit-llvm -o -";
    let ir = clang(tools, &source, &to_ir.split(' ').collect::<Vec<_>>())?;
    let mut routines = signatures(&ir, "declare ");
    routines.retain(|name, _| names.contains(name));
    assert_eq!(routines.keys().cloned().collect::<BTreeSet<_>>(), names);
    Ok(routines)
}

fn exported_routines(tools: &Tools, library: &Path) -> Result<Signatures> {
    let members = tempfile::tempdir()?;
    let mut extract = tools.llvm("llvm-ar");
    output(extract.arg("x").arg(library).current_dir(&members))?;
    let mut ir = String::new();
    for member in fs::read_dir(&members)? {
        ir += &output(tools.llvm("llvm-dis").arg(member?.path()).arg("-o=-"))?;
    }
    let visible = |line: &&str| !line.starts_with("define internal ");
    let ir = ir.lines().filter(visible).collect::<Vec<_>>().join("\n");
    Ok(signatures(&ir, "define "))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == name, |start| name.starts_with(start))
}

fn faults(declared: &Signatures, exported: &Signatures) -> Vec<String> {
    let fault = |(name, wanted): (&String, &Vec<String>)| {
        let host_only = HOST_ONLY.iter().any(|pattern| matches(pattern, name));
        match exported.get(name) {
            None if host_only => None,
            None => Some(format!("{name} is neither exported nor host-only")),
            Some(_) if host_only => Some(format!("{name} is both exported and host-only")),
            Some(actual) if actual == wanted => None,
            Some(actual) => Some(format!("{name} has types {actual:?}, not {wanted:?}")),
        }
    };
    let stale = HOST_ONLY
        .iter()
        .filter(|pattern| !declared.keys().any(|name| matches(pattern, name)))
        .map(|pattern| format!("no header declares {pattern}"));
    declared.iter().filter_map(fault).chain(stale).collect()
}

#[test]
fn each_routine_of_the_headers_is_exported_or_host_only() -> Result<()> {
    let tools = Tools::set_up()?;
    let project = Project::at(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let declared = header_routines(&tools)?;
    for vendor in [Vendor::Nvidia, Vendor::Amd] {
        let library = project.runtime(vendor)?.folder().join("libompdevice.a");
        let mut exported = exported_routines(&tools, &library)?;
        assert_eq!(faults(&declared, &exported), [""; 0], "{vendor:?}");

        // The comparison can fail.
        exported.remove("ompx_block_dim");
        exported.insert("omp_get_wtime".into(), vec!["float".into()]);
        assert_eq!(faults(&declared, &exported).len(), 2);
    }
    Ok(())
}
