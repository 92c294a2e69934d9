//! `printf` and the heap where no driver supplies them: requests to libomptarget's RPC server.
//!
//! The server runs whenever an image defines `__llvm_rpc_client`. Each of its ports has a packet and
//! two flags. The packet is ours while the flags are equal, and flipping ours hands it over. Lanes
//! make their requests in turn, so each poses as lane 0 of a warp of one.

use core::cell::UnsafeCell;
use core::ffi::{c_char, c_int};
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{stdio, text};
use crate::base::mutex::Mutex;
use crate::gpu::{Axis, Gpu, Native, Scope};

/// The most ports that we use. The server scans them from the first.
const PORTS: usize = 64;

#[derive(Clone, Copy)]
#[repr(u32)]
enum Request {
    Allocate = 0x6300_000a,
    Free = 0x6300_000b,
    /// For arguments that are packed at four bytes, as AMDGPU's are.
    Print = 0x6300_0018,
}

type Packet = [u64; 8];

#[repr(C)]
struct Header {
    lanes: u64,
    request: Request,
}

/// The host fills this in, and refuses an image in which it has another size than 552 bytes.
#[repr(C)]
struct Client {
    ports: u32,
    server_flags: *const AtomicU32,
    client_flags: *const AtomicU32,
    headers: *mut Header,
    /// One for each lane of each port.
    packets: *mut Packet,
    _unused: [u32; 128],
}

#[repr(transparent)]
struct HostWritten(UnsafeCell<[u64; size_of::<Client>() / 8]>);

// SAFETY: the host writes it before any kernel runs, and device code only reads it.
unsafe impl Sync for HostWritten {}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".devicertl.constant")]
static __llvm_rpc_client: HostWritten = HostWritten(UnsafeCell::new([0; _]));

#[unsafe(no_mangle)]
static __devicertl_port_locks: [Mutex; PORTS] = [const { Mutex::new() }; PORTS];

/// A port that the caller has to itself.
struct Port {
    server_flag: &'static AtomicU32,
    client_flag: &'static AtomicU32,
    packet: *mut Packet,
}

impl Port {
    fn request<R>(request: Request, talk: impl FnOnce(&Port) -> R) -> R {
        // SAFETY: the host has written a `Client` there.
        let client = unsafe { &*__llvm_rpc_client.0.get().cast::<Client>() };
        let warp = Native::block_id(Axis::X)
            .wrapping_add(Native::thread_id(Axis::X) / Native::warp_size());
        let index = (warp % client.ports.clamp(1, PORTS as u32)) as usize;
        // SAFETY: the index is below the host's number of ports, and the lock makes the port ours.
        __devicertl_port_locks[index].run::<Native, _>(|| unsafe {
            let port = Port {
                server_flag: &*client.server_flags.add(index),
                client_flag: &*client.client_flags.add(index),
                packet: client.packets.add(index * Native::warp_size() as usize),
            };
            // The server may still be reading the previous request's header.
            port.wait();
            client
                .headers
                .add(index)
                .write(Header { lanes: 1, request });
            talk(&port)
        })
    }

    fn wait(&self) {
        while self.server_flag.load(Relaxed) != self.client_flag.load(Relaxed) {
            Native::pause();
        }
        // Acquires the packet from the host.
        Native::fence(Scope::System);
    }

    fn send(&self, packet: Packet) {
        self.wait();
        // SAFETY: the packet is ours until the flag flips.
        unsafe { self.packet.write(packet) };
        // Releases the packet to the host.
        Native::fence(Scope::System);
        self.client_flag
            .store(self.client_flag.load(Relaxed) ^ 1, Relaxed);
    }

    fn send_word(&self, word: u64) {
        self.send([word, 0, 0, 0, 0, 0, 0, 0]);
    }

    /// The first two words of the answer to what was sent last.
    fn receive(&self) -> [u64; 2] {
        self.wait();
        // SAFETY: the packet is ours again.
        unsafe { self.packet.cast::<[u64; 2]>().read() }
    }

    /// Sends the length as one word and then the bytes, in as many packets as that takes.
    ///
    /// # Safety
    /// The bytes are readable.
    unsafe fn send_bytes(&self, start: *const u8, length: usize) {
        let (mut sent, mut prefix) = (0, size_of::<u64>());
        while sent < length || prefix > 0 {
            let mut packet = [length as u64; 8];
            let count = (length - sent).min(size_of::<Packet>() - prefix);
            // SAFETY: `count` is within both the source and the packet.
            unsafe {
                ptr::copy_nonoverlapping(
                    start.add(sent),
                    packet.as_mut_ptr().cast::<u8>().add(prefix),
                    count,
                )
            };
            self.send(packet);
            (sent, prefix) = (sent + count, 0);
        }
    }

    /// # Safety
    /// `string` is a C string.
    unsafe fn send_string(&self, string: *const u8) {
        // SAFETY: these are its bytes and its terminator.
        unsafe { self.send_bytes(string, text::bytes(string).len() + 1) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn malloc(bytes: usize) -> *mut u8 {
    Port::request(Request::Allocate, |port| {
        port.send_word(bytes as u64);
        ptr::with_exposed_provenance_mut(port.receive()[0] as usize)
    })
}

/// # Safety
/// `block` is null or came from [`malloc`].
#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: *mut u8) {
    if !block.is_null() {
        Port::request(Request::Free, |port| {
            port.send_word(block.expose_provenance() as u64);
            // The server stops looking when the kernel ends.
            port.wait();
        });
    }
}

/// # Safety
/// `arguments` is a `va_list` that fits the format.
#[unsafe(no_mangle)]
unsafe extern "C" fn vprintf(format: *const c_char, arguments: *const u64) -> c_int {
    // SAFETY: the host works out the size of the arguments, and which are strings, from the format.
    Port::request(Request::Print, |port| unsafe {
        port.send_string(format.cast());
        port.send_bytes(arguments.cast(), port.receive()[0] as usize);
        loop {
            match port.receive() {
                [printed, 0] => return printed as c_int,
                [_, wanted] => port.send_string(ptr::with_exposed_provenance(wanted as usize)),
            }
        }
    })
}

/// # Safety
/// The arguments fit the format.
#[unsafe(no_mangle)]
unsafe extern "C" fn printf(format: *const c_char, arguments: ...) -> c_int {
    // SAFETY: the caller passes arguments that fit the format.
    unsafe { stdio::print_list(format, arguments) }
}
