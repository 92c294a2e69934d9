//! Warp, team and grid algorithms, written once for any [`Gpu`](crate::gpu::Gpu).

pub mod fold;
