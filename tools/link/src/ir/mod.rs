//! What every stage sees of the code: typed views of the runtime's calls, the description of a
//! kernel, the table of callees, and the state on which passes work. It imports no other stage.

pub mod callees;
pub mod calls;
pub mod code;
pub mod descriptor;
pub mod kernel;
pub mod libdevice;
pub mod lines;
pub mod local;
pub mod loop_copy;
pub mod marks;
pub mod math;
pub mod names;
pub mod naming;
pub mod runtime;
pub mod source_facts;
pub mod static_loop;
pub mod strided_loop;
pub mod updates;
pub mod workspace;
