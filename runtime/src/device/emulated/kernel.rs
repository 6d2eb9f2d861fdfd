//! Runs an emulated kernel, one gang at a time, and answers what its code asks while it runs.
//!
//! Kernels share their modules' import tables and shared memory, so only one runs in the process at a time. Device code
//! never runs on the host's stack: an address there is a host address like any other.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ops::Range;
use std::sync::Arc;

use accc_abi::{Access, Entry, Kernel, Module, Thread, kernel_flags};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;

use super::fault;
use super::gang::{Gang, State};
use super::memory::Memory;
use crate::check::kernel::{Meeting, Watch};
use crate::device::{Device, Job, Queue, RUNNING, first_thread, in_region};
use crate::error::{Error, Result, fatal};
use crate::raw::{host_bytes, move_bytes};
use crate::records::Constant;
use crate::settings::{Order, settings};
use crate::{data, managed};
use accc_machine::geometry::Shape;

/// Twice the local memory that a GPU thread can have.
const STACK: usize = 1 << 20;
/// The stack of a kernel whose threads run one after another.
const SHARED_STACK: usize = 256 << 20;
const CACHED_ACCESSES: usize = 256;

/// Every module, with what its import table must hold.
pub type Imports = Vec<(Constant<Module>, Vec<usize>)>;

/// A launch with all that it needs to run later.
pub struct Run {
    device: &'static Device,
    kernel: Constant<Kernel>,
    queue: Queue,
    entry: Entry,
    shape: Shape,
    /// A copy of the arguments, aligned for any type.
    arguments: Vec<u128>,
    scratch_bytes: usize,
    /// The caller's results; it waits for a launch that has any.
    results: Range<usize>,
    imports: Arc<Imports>,
}

#[derive(Default)]
struct Stacks {
    shared: Option<DefaultStack>,
    fibers: Vec<DefaultStack>,
}

/// Held while a kernel runs.
static STACKS: Mutex<Stacks> = Mutex::new(Stacks { shared: None, fibers: Vec::new() });

/// What the calls of the running kernel need.
struct Machine<'a> {
    run: &'a Run,
    memory: RefCell<&'a mut Memory>,
    /// The bounds of the running thread's stack, and its way back to the scheduler if it is a fiber.
    stack: Cell<(usize, usize)>,
    yielder: Cell<*const Yielder<u32, State>>,
    /// The range in which each place in the code last made a valid access, as start and end.
    valid: [Cell<(usize, usize)>; CACHED_ACCESSES],
    /// Under `-gpu=check`. It must see every access, so `valid` then stays empty.
    watch: Option<RefCell<Box<Watch>>>,
}

/// The running kernel's machine. It is not a thread-local because every access reads it.
struct Current(UnsafeCell<*const Machine<'static>>);

// SAFETY: only the thread that holds `STACKS` touches it.
unsafe impl Sync for Current {}

static CURRENT: Current = Current(UnsafeCell::new(std::ptr::null()));

#[inline]
fn machine() -> &'static Machine<'static> {
    // SAFETY: only emulated device code calls in here, and it runs inside `Run::execute`, which has set the pointer.
    unsafe { &**CURRENT.0.get() }
}

fn new_stack(bytes: usize) -> Result<DefaultStack> {
    let bytes = bytes.max(settings().stack_size.unwrap_or(0));
    DefaultStack::new(bytes).map_err(|cause| Error::new(format!("cannot make a stack for an emulated thread: {cause}")))
}

fn bounds(stack: &DefaultStack) -> (usize, usize) {
    (stack.limit().get(), stack.base().get())
}

/// Puts the turns of gangs or threads in the order that the user asked for.
fn arrange<T>(turns: &mut [T], random: &mut fastrand::Rng) {
    match settings().emulated_order {
        Order::Forward => {}
        Order::Reverse => turns.reverse(),
        Order::Random(_) => random.shuffle(turns),
    }
}

impl Run {
    pub fn new(job: &Job, shape: Shape, imports: Arc<Imports>) -> Result<Self> {
        let entry = job.kernel.emulated.ok_or_else(|| job.not_compiled())?;
        let launch = job.launch;
        let bytes = launch.argument_bytes as usize;
        let mut arguments = vec![0; bytes.div_ceil(16)];
        // SAFETY: the launch has that many bytes of arguments, and the vector has room for them.
        unsafe { move_bytes(arguments.as_mut_ptr() as usize, launch.arguments as usize, bytes) };
        let results = launch.results as usize..launch.results as usize + launch.result_bytes as usize;
        let scratch_bytes = shape.scratch_bytes(launch);
        Ok(Self {
            device: job.device,
            kernel: job.kernel,
            queue: job.queue,
            entry,
            shape,
            arguments,
            scratch_bytes,
            results,
            imports,
        })
    }

    pub fn execute(mut self, memory: &mut Memory) -> Result {
        let mut stacks = STACKS.lock();
        for (module, values) in self.imports.iter().filter(|(module, _)| !module.emulated_import_table.is_null()) {
            // SAFETY: a module's table has a word for each import, and `STACKS` keeps other kernels from reading it.
            unsafe {
                move_bytes(module.emulated_import_table as usize, values.as_ptr() as usize, size_of_val(&values[..]))
            };
        }
        // One block holds the tickets, the results and, last so that an overrun shows, the scratch memory.
        let splits_rows = self.kernel.flags & accc_abi::kernel_flags::SPLIT_ROWS != 0;
        let zeros = vec![0u8; if splits_rows { accc_abi::TICKETS as usize * size_of::<u32>() } else { 16 }];
        let scratch_offset = (zeros.len() + self.results.len()).next_multiple_of(256);
        let ticket = memory
            .allocate(self.scratch_bytes.saturating_add(scratch_offset))?
            .ok_or_else(|| data::explain::no_room_for_region(Some(self.kernel.site()), self.scratch_bytes))?;
        let results = ticket + zeros.len();
        // SAFETY: the new block has room for the tickets and the results, a launch with results waits for its kernel, and
        // `arguments` is a copy of the launch's.
        unsafe {
            move_bytes(ticket, zeros.as_ptr() as usize, zeros.len());
            move_bytes(results, self.results.start, self.results.len());
            Job::set_header(self.arguments.as_mut_ptr().cast(), ticket + scratch_offset, ticket, results);
        }

        let (line, threads) = ((self.device.number, self.queue), self.shape.threads() as usize);
        let watch = Watch::start(line, self.kernel.site(), self.shape.gang_count(), threads, ticket);
        let machine = Machine {
            watch: watch.map(RefCell::new),
            run: &self,
            memory: RefCell::new(memory),
            stack: Cell::default(),
            yielder: Cell::new(std::ptr::null()),
            valid: [const { Cell::new((0, 0)) }; _],
        };
        // SAFETY: `STACKS` is held, and no device code runs after `machine` is gone.
        unsafe { *CURRENT.0.get() = std::ptr::from_ref(&machine).cast() };
        let outer = RUNNING.get();
        machine.run_grid(&mut stacks)?;
        RUNNING.set(outer);
        machine.tell(Watch::finish);

        // SAFETY: the block is still live, and a launch with results is still waiting.
        unsafe {
            debug_assert_eq!(host_bytes(ticket, zeros.len()), zeros, "a kernel leaves its tickets at zero");
            move_bytes(self.results.start, results, self.results.len());
        }
        machine.memory.borrow_mut().free(ticket);
        Ok(())
    }

    fn thread(&self, first: Thread, index: usize) -> Thread {
        Thread {
            worker: index as u64 >> self.shape.lanes.ilog2(),
            lane: index as u64 & (self.shape.lanes - 1),
            ..first
        }
    }
}

impl Machine<'_> {
    #[inline]
    fn tell(&self, news: impl FnOnce(&mut Watch)) {
        if let Some(watch) = &self.watch {
            news(&mut watch.borrow_mut());
        }
    }

    fn run_grid(&self, stacks: &mut Stacks) -> Result {
        let run = self.run;
        let mut random =
            fastrand::Rng::with_seed(if let Order::Random(seed) = settings().emulated_order { seed } else { 0 });
        let mut gangs: Vec<u64> = (0..run.shape.gang_count()).collect();
        let mut threads: Vec<usize> = (0..run.shape.threads() as usize).collect();
        arrange(&mut gangs, &mut random);
        arrange(&mut threads, &mut random);
        let mut firsts = gangs.into_iter().map(|gang| {
            self.tell(Watch::next_gang);
            first_thread(&run.shape, gang)
        });
        if run.kernel.flags & kernel_flags::SYNCHRONISES != 0 && threads.len() > 1 {
            let mut gang = Gang::default();
            return firsts.try_for_each(|first| self.run_fibers(first, &threads, &mut gang, &mut stacks.fibers));
        }
        let mut stack = stacks.shared.take().map_or_else(|| new_stack(SHARED_STACK), Ok)?;
        self.stack.set(bounds(&stack));
        corosensei::on_stack(&mut stack, || {
            for (first, index) in firsts.flat_map(|first| threads.iter().map(move |&index| (first, index))) {
                let thread = run.thread(first, index);
                self.tell(|watch| watch.next_turn(index));
                RUNNING.set(&thread);
                // SAFETY: the compiler made the entry for these arguments.
                unsafe { (run.entry)(run.arguments.as_ptr().cast()) };
            }
        });
        stacks.shared = Some(stack);
        Ok(())
    }

    fn run_fibers(&self, first: Thread, order: &[usize], gang: &mut Gang, stacks: &mut Vec<DefaultStack>) -> Result {
        let (entry, arguments) = (self.run.entry, self.run.arguments.as_ptr().cast::<u8>());
        let threads: Vec<_> = (0..order.len()).map(|index| self.run.thread(first, index)).collect();
        let mut fibers: Vec<_> = order.iter().map(|_| None).collect();
        gang.start(order);
        while let Some((index, received)) = gang.next() {
            let (mut fiber, stack) = match fibers[index].take() {
                Some(started) => started,
                None => {
                    let stack = stacks.pop().map_or_else(|| new_stack(STACK), Ok)?;
                    let stack_bounds = bounds(&stack);
                    let body = move |yielder: &Yielder<u32, State>, _| {
                        machine().yielder.set(yielder);
                        // SAFETY: the compiler made the entry for these arguments.
                        unsafe { entry(arguments) }
                    };
                    (Coroutine::with_stack(stack, body), stack_bounds)
                }
            };
            self.stack.set(stack);
            RUNNING.set(&threads[index]);
            self.tell(|watch| watch.next_turn(index));
            match fiber.resume(received) {
                CoroutineResult::Yield(state) => {
                    fibers[index] = Some((fiber, stack));
                    gang.stop(index, state);
                }
                CoroutineResult::Return(()) => {
                    stacks.push(fiber.into_stack());
                    gang.stop(index, State::Done);
                }
            }
        }
        // Fibers that are stuck in device code cannot be unwound, so the error is not returned.
        gang.deadlock().map_or(Ok(()), |waiting| fatal(fault::deadlock(self.run.kernel, first, waiting)))
    }

    /// Hands the processor to the gang's other threads. `None` if there are none.
    fn wait(&self, state: State) -> Option<u32> {
        // SAFETY: the pointer is null or the running fiber's, which lives as long as the fiber.
        let Some(yielder) = (unsafe { self.yielder.get().as_ref() }) else {
            if self.run.shape.threads() > 1 {
                fatal(in_region(
                    Error::new("internal error: a barrier in a kernel that declares none"),
                    self.run.kernel,
                ));
            }
            return None;
        };
        self.tell(|watch| {
            watch.wait(if let State::InWarp { mask, .. } = state { Meeting::Warp { mask } } else { Meeting::Barrier });
        });
        let received = yielder.suspend(state);
        self.yielder.set(yielder);
        Some(received)
    }

    /// The memory around an address that all threads may touch.
    fn valid_range(&self, address: usize) -> Option<Range<usize>> {
        let block = self.memory.borrow().block_at(address);
        block.or_else(|| managed::block_at(address).map(|(start, bytes)| start..start + bytes)).or_else(|| {
            let modules = self.run.imports.iter().map(|(module, _)| module);
            let constants = modules.clone().flat_map(|module| module.emulated_ranges());
            let tables =
                modules.map(|module| (module.emulated_import_table as usize, module.import_count as usize * 8));
            let arguments = (self.run.arguments.as_ptr() as usize, size_of_val(&self.run.arguments[..]));
            let ranges =
                constants.map(|range| (range.start as usize, range.bytes as usize)).chain(tables).chain([arguments]);
            ranges.map(|(start, bytes)| start..start + bytes).find(|range| range.contains(&address))
        })
    }

    /// Whether `-gpu=check` has dealt with an access.
    #[inline]
    fn is_watched(&self, address: usize, bytes: usize, access: Option<Constant<Access>>) -> bool {
        let (Some(watch), Some(access)) = (&self.watch, access.as_deref()) else { return false };
        let is_old_news = watch.borrow().is_old_news(address, bytes, access);
        is_old_news || watch.borrow_mut().repeated(address, bytes, access)
    }

    /// An access that `valid` does not answer for.
    #[inline(never)]
    fn examine(&self, address: usize, bytes: usize, access: Option<Constant<Access>>, cached: &Cell<(usize, usize)>) {
        if !self.is_watched(address, bytes, access) {
            self.check(address, bytes, access, cached);
        }
    }

    #[cold]
    fn check(&self, address: usize, bytes: usize, access: Option<Constant<Access>>, cached: &Cell<(usize, usize)>) {
        let (low, high) = self.stack.get();
        if bytes == 0 || (low..high).contains(&address) {
            return;
        }
        match self.valid_range(address) {
            Some(range) if bytes <= range.end - address => match &self.watch {
                Some(watch) => {
                    watch.borrow_mut().first(address, bytes, access.expect("checked code describes each access"), range)
                }
                None => cached.set((range.start, range.end)),
            },
            range => {
                let on_device = range.is_some() || self.memory.borrow().owns(address);
                let Run { device, kernel, imports, .. } = self.run;
                fatal(fault::illegal_access(device, *kernel, imports, access, address, bytes, on_device))
            }
        }
    }
}

#[inline]
pub fn access(address: usize, bytes: usize, access: Option<Constant<Access>>) {
    let machine = machine();
    let cached = &machine.valid[access.map_or(0, Constant::address) / 16 % CACHED_ACCESSES];
    let (start, end) = cached.get();
    if address < start || address.saturating_add(bytes) > end {
        machine.examine(address, bytes, access, cached);
    }
}

pub fn barrier() {
    machine().wait(State::AtBarrier);
}

pub fn shuffle(mask: u32, value: u32, lane: u32) -> u32 {
    machine().wait(State::InWarp { mask, value, lane }).unwrap_or(value)
}

pub fn malloc(bytes: usize) -> Result<usize> {
    Ok(machine().memory.borrow_mut().allocate(bytes)?.unwrap_or(0))
}

pub fn free(block: usize) -> Result {
    let machine = machine();
    let mut memory = machine.memory.borrow_mut();
    match memory.block_at(block) {
        Some(range) if range.start == block => {
            machine.valid.iter().filter(|cached| cached.get().0 == block).for_each(|cached| cached.set((0, 0)));
            machine.tell(|watch| watch.free(block));
            memory.free(block);
            Ok(())
        }
        _ if block == 0 => Ok(()),
        _ => {
            let error =
                Error::new(format!("device code freed {block:#x}, which is not a live block of the device's heap"));
            Err(in_region(error, machine.run.kernel).help("memory must be freed once, on the side that allocated it"))
        }
    }
}

pub fn trap() -> ! {
    fatal(in_region(Error::new("device code stopped with a trap"), machine().run.kernel))
}
