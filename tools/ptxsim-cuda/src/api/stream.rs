//! Streams, events and host callbacks.

use std::ffi::c_void;

use super::{Out, give};
use crate::driver::{Driver, Recording};
use crate::error::{Error, Status};
use crate::handles::Handle;
use crate::queue::{Kind, Stream};

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<'_, Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    let (mut driver, gpu) = Driver::current()?;
    let handle = driver.streams.insert_with(|handle| {
        let kind = match flags & NON_BLOCKING {
            0 => Kind::Blocking(handle),
            _ => Kind::NonBlocking(handle),
        };
        Stream { gpu, kind }
    });
    give(stream, handle)
}

/// What the stream holds still runs.
#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    Driver::lock()?.streams.remove(stream).map(drop)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    driver.finish_stream(stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    let goals = driver.queue.ahead_of(stream);
    driver.poll(&goals, stream.gpu)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    let ticket = driver.events.get(event)?.map(|recording| recording.ticket);
    driver.submit_after(stream, ticket, Box::new(|_| Ok(())));
    Ok(())
}

/// A callback runs at once, since the program may wait for it without a call of the driver.
#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    callback: Option<extern "C" fn(*mut c_void)>,
    data: *mut c_void,
) -> Status {
    cuStreamSynchronize(stream)?;
    callback.ok_or(Error::INVALID_VALUE)?(data);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamAddCallback(
    stream: Handle,
    callback: Option<extern "C" fn(Handle, Status, *mut c_void)>,
    data: *mut c_void,
    _flags: u32,
) -> Status {
    cuStreamSynchronize(stream)?;
    callback.ok_or(Error::INVALID_VALUE)?(stream, Ok(()), data);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<'_, Handle>, _flags: u32) -> Status {
    give(event, Driver::lock()?.events.insert(None))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    Driver::lock()?.events.remove(event).map(drop)
}

/// libomptarget asks for this name first.
#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy(event: Handle) -> Status {
    cuEventDestroy_v2(event)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    let (mut driver, stream) = Driver::on(stream)?;
    let own = driver.queue.next_ticket();
    *driver.events.get(event)? = Some(Recording {
        ticket: own,
        gpu: stream.gpu,
        time: 0,
    });
    driver.submit(stream, move |driver| {
        // The event may have been destroyed, or recorded anew.
        if let Ok(Some(recording)) = driver.events.get(event)
            && recording.ticket == own
        {
            recording.time = driver.clock;
        }
        Ok(())
    });
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    let mut driver = Driver::lock()?;
    let Some(Recording { ticket, gpu, .. }) = *driver.events.get(event)? else {
        return Ok(());
    };
    driver.finish(&[ticket]);
    driver.gpus[gpu].status
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    let mut driver = Driver::lock()?;
    let recorded = *driver.events.get(event)?;
    recorded.map_or(Ok(()), |it| driver.poll(&[it.ticket], it.gpu))
}

/// Gives simulated time, which says nothing about a GPU's.
#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<'_, f32>, start: Handle, end: Handle) -> Status {
    let Driver { events, queue, .. } = &mut *Driver::lock()?;
    let mut time = |event| match events.get(event)?.ok_or(Error::INVALID_HANDLE)? {
        recording if queue.is_pending(recording.ticket) => Err(Error::NOT_READY),
        recording => Ok(recording.time),
    };
    let nanoseconds = time(end)?.wrapping_sub(time(start)?) as i64;
    give(milliseconds, nanoseconds as f32 / 1e6)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(
    milliseconds: Out<'_, f32>,
    start: Handle,
    end: Handle,
) -> Status {
    cuEventElapsedTime(milliseconds, start, end)
}
