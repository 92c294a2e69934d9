//! The [loop bodies](LoopBodies) of the images that the process has loaded.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ptxsim_records::{LoopBodies, Profile};

use crate::ending::stop;

/// Those that are known so far.
pub(crate) fn known() -> MutexGuard<'static, LoopBodies> {
    static KNOWN: Mutex<LoopBodies> = Mutex::new(LoopBodies(BTreeMap::new()));
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has reports, and the profile if there is one, name kernels after these `bodies`.
pub fn learn(mut bodies: LoopBodies) {
    if let Some(folder) = std::env::var_os(Profile::SETTING).filter(|_| !bodies.0.is_empty())
        && let Err(error) = bodies.save(folder.as_ref())
    {
        stop(format_args!("cannot write the profile: {error}"));
    }
    known().0.append(&mut bodies.0);
}
