//! The `devicertl` command as a user meets it: each test is a shell session in an empty folder.

mod amd;
mod build_systems;
mod cache;
mod commands;
mod fortran;
mod guide;
mod install;
mod link_step;
mod linking;
mod machine_code;
mod machines;
mod mpi;
mod profile;
mod rebuilds;
mod running;
mod rust;
mod sass;
mod session;
mod shared_libraries;
mod tool_failures;
