//! The simulator through its public interface. One binary, since each costs a link.

mod arithmetic;
mod control;
mod copies;
mod counting;
mod faults;
mod linking;
mod parsing;
mod progress;
mod races;
mod resources;
mod support;
mod undefined;
