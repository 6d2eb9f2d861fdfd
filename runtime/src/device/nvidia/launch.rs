//! Launches a kernel. After the first time, that takes no allocation, no lookup by name and no copy.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::time::Duration;

use accc_abi::Kernel;
use cudarc::driver::sys::{self, CUevent_flags, CUfunction_attribute};
use parking_lot::Mutex;

use super::driver::{self, Handle, LAST_LAUNCHED};
use super::library::cuda;
use super::modules::Loaded;
use super::stream::Stream;
use super::{Gpu, lifetime};
use crate::device::{Backend, Job, Launched};
use crate::error::Result;
use crate::observe;
use crate::raw::move_bytes;
use crate::records::Constant;
use crate::settings::settings;
use accc_machine::geometry::{self, Limits, Shape, Sizes};

/// The markers in the `extra` argument of `cuLaunchKernel`.
const PARAMETER_BUFFER: usize = 1;
const PARAMETER_BYTES: usize = 2;

/// A kernel on one GPU.
struct Function {
    handle: Handle<sys::CUfunc_st>,
    image: &'static Loaded,
    max_threads: u64,
    may_start_early: bool,
    /// The gangs that fit on the GPU at once, by the number of warps in each; 0 until it has been asked.
    resident: [AtomicU64; 33],
    /// A loop around a region mostly launches it with the sizes of the last time.
    last_shape: Mutex<Option<(Sizes, Shape)>>,
}

const TICKET_BYTES: usize = accc_abi::TICKETS as usize * size_of::<u32>();

/// The memory that the kernels of one stream take turns with.
#[derive(Default)]
pub struct Workspace {
    ticket: usize,
    scratch: usize,
    scratch_bytes: usize,
}

/// The kernel's function on each GPU, which hangs from the first word of its state.
fn functions(kernel: Constant<Kernel>) -> &'static [OnceLock<Function>] {
    let kernel = kernel.address() as *mut Kernel;
    // SAFETY: a kernel's record is writable, and its state is the runtime's.
    let slot: &AtomicPtr<Vec<OnceLock<Function>>> = unsafe { AtomicPtr::from_ptr((&raw mut (*kernel).state).cast()) };
    if slot.load(Ordering::Acquire).is_null() {
        let fresh = Box::new((0..driver::count().unwrap_or(0)).map(|_| OnceLock::new()).collect());
        // The loser of a race leaks a few bytes.
        let _ = slot.compare_exchange(null_mut(), Box::into_raw(fresh), Ordering::AcqRel, Ordering::Acquire);
    }
    // SAFETY: the slot now holds a vector that is never freed.
    unsafe { &*slot.load(Ordering::Acquire) }
}

impl Gpu {
    fn function(&self, job: &Job) -> Result<&'static Function> {
        let slot = &functions(job.kernel)[self.number];
        if let Some(function) = slot.get() {
            return Ok(function);
        }
        if job.module().image_count == 0 {
            return Err(job.not_compiled());
        }
        let image = self.load(job.module())?;
        let (handle, mut max_threads) = (image.function(job.kernel, job.module())?, 0);
        cuda!(cuFuncGetAttribute(
            &mut max_threads,
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            handle
        ))?;
        let resident = [const { AtomicU64::new(0) }; _];
        let (handle, max_threads, may_start_early) =
            (Handle(handle), max_threads as u64, image.may_start_early(job.kernel));
        Ok(slot.get_or_init(|| Function {
            handle,
            image,
            max_threads,
            may_start_early,
            resident,
            last_shape: Mutex::default(),
        }))
    }

    fn resident(&self, function: &Function, threads: u64) -> u64 {
        let known = &function.resident[threads.div_ceil(32) as usize];
        if known.load(Ordering::Relaxed) == 0 {
            let mut blocks = 0;
            cuda!(status cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function.handle.0, threads as c_int, 0));
            known.store(blocks.max(1) as u64 * self.multiprocessors, Ordering::Relaxed);
        }
        known.load(Ordering::Relaxed)
    }

    fn shape(&self, function: &Function, job: &Job) -> Shape {
        let (sizes, mut last) = (Sizes::of(job.launch), function.last_shape.lock());
        if let Some((_, shape)) = last.as_ref().filter(|(known, _)| *known == sizes) {
            return *shape;
        }
        let limits = Limits {
            max_threads: function.max_threads,
            max_gangs: settings().gang_limit.unwrap_or(u64::MAX),
            multiprocessors: self.multiprocessors,
            resident: &|threads| self.resident(function, threads),
        };
        last.insert((sizes, geometry::choose(&job.kernel, job.launch, &limits))).1
    }

    fn grow_workspace(&self, workspace: &mut Workspace, bytes: usize, stream: &Stream, job: &Job) -> Result {
        let allocate = |bytes| self.allocate(bytes, job.queue)?.ok_or_else(|| job.no_scratch(bytes));
        if workspace.ticket == 0 {
            workspace.ticket = allocate(TICKET_BYTES)?;
            // SAFETY: the ticket is the workspace's own block.
            unsafe { self.zero(workspace.ticket, TICKET_BYTES, job.queue) }?;
        }
        if bytes > workspace.scratch_bytes {
            if workspace.scratch != 0 {
                self.retire(workspace.scratch, stream);
            }
            (workspace.scratch, workspace.scratch_bytes) = (allocate(bytes)?, self.memory.lock().block_size(bytes));
        }
        Ok(())
    }

    pub(super) fn queue_kernel(&self, job: &Job) -> Result<Launched> {
        if lifetime::has_ended() {
            lifetime::warn_of_lost_work();
            return Ok(Launched { shape: Shape::SINGLE, device_time: None });
        }
        let (stream, launch, _current) = (self.stream(job.queue)?, job.launch, self.context.enter()?);
        let function = self.with_room(|| self.function(job))?;
        function.image.refresh_imports(job.device)?;
        let shape = self.shape(function, job);

        let (results, result_bytes) = (launch.results as usize, launch.result_bytes as usize);
        let slot = match result_bytes {
            0 => 0,
            bytes => self.take_result_slot(bytes)?.ok_or_else(|| job.no_scratch(bytes))?,
        };
        // SAFETY: the launch has that many bytes of results, and the slot is pinned host memory with room for them.
        unsafe { move_bytes(slot, results, result_bytes) };
        observe::launch(job, &shape)?;
        let mut workspace = stream.workspace.lock();
        self.grow_workspace(&mut workspace, shape.scratch_bytes(launch), stream, job)?;
        // SAFETY: these are the launch's own arguments.
        unsafe { Job::set_header(launch.arguments, workspace.scratch, workspace.ticket, slot) };
        // The driver sets aside the stacks of a kernel's threads when it is first launched.
        let send = || self.with_room(|| send(function, &shape, job, stream.handle()));
        let device_time = if job.timed { Some(timed(stream.handle(), send)?) } else { send().map(|()| None)? };
        stream.tick();
        drop(workspace);

        if result_bytes > 0 {
            self.wait(job.queue)?;
            // SAFETY: these are the ranges that were copied before the launch, and the kernel is done.
            unsafe { move_bytes(results, slot, result_bytes) };
            self.give_result_slot(slot);
        }
        Ok(Launched { shape, device_time })
    }
}

fn send(function: &Function, shape: &Shape, job: &Job, stream: sys::CUstream) -> Result {
    let mut bytes = job.launch.argument_bytes as usize;
    let mut extra: [*mut c_void; 5] =
        [PARAMETER_BUFFER as _, job.launch.arguments.cast(), PARAMETER_BYTES as _, (&raw mut bytes).cast(), null_mut()];
    let ([x, y, z], lanes, workers) = (shape.gangs.map(|gangs| gangs as u32), shape.lanes as u32, shape.workers as u32);
    LAST_LAUNCHED.store(job.kernel.address() as *mut Kernel, Ordering::Relaxed);
    let (handle, extra) = (function.handle.0, extra.as_mut_ptr());
    if !function.may_start_early || job.timed {
        return cuda!(cuLaunchKernel(handle, x, y, z, lanes, workers, 1, 0, stream, null_mut(), extra));
    }
    let mut early = sys::CUlaunchAttribute {
        id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        pad: Default::default(),
        value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
    };
    let configuration = sys::CUlaunchConfig {
        gridDimX: x,
        gridDimY: y,
        gridDimZ: z,
        blockDimX: lanes,
        blockDimY: workers,
        blockDimZ: 1,
        sharedMemBytes: 0,
        hStream: stream,
        attrs: &mut early,
        numAttrs: 1,
    };
    cuda!(cuLaunchKernelEx(&configuration, handle, null_mut(), extra))
}

/// Waits for what `send` puts in a stream, and measures it on the GPU's clock.
fn timed(stream: sys::CUstream, send: impl FnOnce() -> Result) -> Result<Duration> {
    let (start, end) =
        (driver::new_event(CUevent_flags::CU_EVENT_DEFAULT)?.0, driver::new_event(CUevent_flags::CU_EVENT_DEFAULT)?.0);
    let mut milliseconds = 0.0;
    cuda!(cuEventRecord(start, stream))?;
    send()?;
    cuda!(cuEventRecord(end, stream))?;
    cuda!(cuEventSynchronize(end))?;
    cuda!(cuEventElapsedTime(&mut milliseconds, start, end))?;
    cuda!(cuEventDestroy_v2(start))?;
    cuda!(cuEventDestroy_v2(end))?;
    Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1000.0))
}
