//! Putting work in a stream, and running it.
//!
//! Work runs when it is submitted. Under the checker or a seed it runs only when the host waits for
//! it, so that a program which forgets to wait, or to order two streams, gets a wrong result.

use std::sync::Once;

use crate::driver::{Driver, Ordinal};
use crate::error::{Error, Status};
use crate::fault::stop;
use crate::queue::{Stream, Ticket};

/// What a stream does. The call that submits it has checked its arguments, so it fails only if the
/// program has since freed what it uses.
pub type Work = Box<dyn FnOnce(&mut Driver) -> Result<(), ptxsim::MemoryError> + Send>;

impl Driver {
    pub fn submit(
        &mut self,
        stream: Stream,
        work: impl FnOnce(&mut Self) -> Result<(), ptxsim::MemoryError> + Send + 'static,
    ) -> Ticket {
        self.submit_after(stream, None, Box::new(work))
    }

    /// As [`submit`](Self::submit), for work that also waits for an `event`.
    pub fn submit_after(&mut self, stream: Stream, event: Option<Ticket>, work: Work) -> Ticket {
        let ticket = self.queue.push(stream, event, work);
        if self.defers_work {
            static AT_EXIT: Once = Once::new();
            // SAFETY: the handler takes no arguments, and `atexit` ties it to this library's lifetime.
            AT_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_at_exit) });
        } else {
            self.finish(&[ticket]);
        }
        ticket
    }

    /// Runs `goals`, and all that they wait for.
    pub fn finish(&mut self, goals: &[Ticket]) {
        for (gpu, work) in self.queue.take_for(goals) {
            if self.gpus[gpu].status.is_ok()
                && let Err(error) = work(self)
            {
                stop(format_args!(
                    "ptxsim: a stream's copy, fill or free found {error}\n  \
                     it was freed first, and no event or wait orders the two"
                ));
            }
        }
    }

    pub fn finish_stream(&mut self, stream: Stream) -> Status {
        self.finish(&self.queue.ahead_of(stream));
        self.gpus[stream.gpu].status
    }

    pub fn finish_device(&mut self, gpu: Ordinal) -> Status {
        self.finish(&self.queue.all_of(gpu));
        self.gpus[gpu].status
    }

    /// Answers a query for `goals`, which are work of `gpu`.
    pub fn poll(&mut self, goals: &[Ticket], gpu: Ordinal) -> Status {
        if self.queue.resists_poll(goals) {
            return Err(Error::NOT_READY);
        }
        self.finish(goals);
        self.gpus[gpu].status
    }
}

/// A kernel that nothing waits for is checked all the same.
extern "C" fn finish_at_exit() {
    if let Ok(mut driver) = Driver::lock() {
        for gpu in 0..driver.gpus.len() {
            // A fault has made its own report.
            let _ = driver.finish_device(gpu);
        }
    }
}
