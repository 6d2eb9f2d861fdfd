//! One execution of a directive, from the record that generated code fills in to the work on its device.

use accc_abi::{
    ASYNC_SYNC, Action, Clause, Construct, ConstructKind, Kernel, Launch, Site, Span, UNSET, construct_flags as flags,
    debts,
};
use parking_lot::Mutex;

use crate::data::{self, Lifetime, Work, explain};
use crate::device::{Device, Direction, Queue};
use crate::error::Result;
use crate::lazy::copies::{self, Use};
use crate::lazy::{self, waits};
use crate::observe::{self, Activity, Phase};
use crate::raw::{array, move_bytes};
use crate::records::Constant;
use crate::select::{self, device_type};
use crate::{compare, managed, probe};

/// Finished [`Work`], kept so that a directive over present data allocates nothing. It is boxed because a construct
/// holds its address.
#[expect(clippy::vec_box)]
static SPARE: Mutex<Vec<Box<Work>>> = Mutex::new(Vec::new());

fn site(construct: &Construct) -> Constant<Site> {
    // SAFETY: a construct's site is a constant record.
    unsafe { Constant::new(construct.site) }
}

fn actions(construct: &mut Construct) -> &mut [Action] {
    match construct.action_count as usize {
        0 => &mut [],
        // SAFETY: the actions are on the caller's stack, next to the construct.
        count => unsafe { std::slice::from_raw_parts_mut(construct.actions, count) },
    }
}

/// The work of a construct between [`enter`] and [`exit`].
fn work(construct: &mut Construct) -> &mut Work {
    // SAFETY: `enter` stored a box here, which only this construct's thread uses.
    unsafe { &mut *(construct.state[0] as *mut Work) }
}

fn has(construct: &Construct, flag: u64) -> bool {
    construct.flags & flag != 0
}

fn device(construct: &Construct) -> Result<&'static Device> {
    if has(construct, flags::ON_HOST) { Ok(select::local_thread()) } else { select::current() }
}

/// Picks the queue, and honours `wait`.
fn join_queue(construct: &Construct, device: &'static Device) -> Result<Queue> {
    let site = site(construct);
    let on_host = has(construct, flags::ON_HOST);
    let queue = |argument| select::queue(argument).map_err(|error| explain::located(error, Some(site)));
    let own = queue(if on_host || construct.queue == UNSET { ASYNC_SYNC } else { construct.queue })?;
    lazy::settle_for(device, own)?;
    if has(construct, flags::WAIT) {
        // Queued work may have changed the host's memory under a kept copy.
        lazy::settle(debts::COPIES)?;
    }
    if has(construct, flags::WAIT) && on_host {
        // The region is about to read the host's data, which queued downloads may still be writing.
        if site.kind.is_compute() {
            select::started().into_iter().try_for_each(|device| device.wait(None, Queue::Sync, Some(site)))?;
        }
    } else if has(construct, flags::WAIT) {
        let awaited = if construct.device_num == UNSET { device } else { select::numbered(construct.device_num)? };
        let wait = |queue| device.wait_for(awaited, queue, own, Some(site));
        // SAFETY: the queues' numbers are on the caller's stack, next to the construct.
        match unsafe { array(construct.waits, construct.wait_count) } {
            [] => wait(None)?,
            queues => queues.iter().try_for_each(|&number| wait(Some(queue(number)?)))?,
        }
    }
    Ok(own)
}

/// Picks the device and the queue, and cuts the actions into pieces.
fn begin(construct: &mut Construct) -> Result<Box<Work>> {
    let (site, device) = (site(construct), device(construct)?);
    let own = join_queue(construct, device)?;
    let mut work = SPARE.lock().pop().unwrap_or_else(|| Box::new(Work::new(device, own)));
    (work.device, work.queue, work.site) = (device, own, Some(site));
    // SAFETY: an action's item is a constant record.
    let matters =
        |action: &Action| !device.kind.shares_memory() || unsafe { (*action.item).clause } == Clause::Firstprivate;
    data::cut(site, actions(construct).iter().enumerate().filter(|(_, action)| matters(action)), &mut work.pieces)?;
    Ok(work)
}

fn end(mut work: Box<Work>) -> Result {
    work.finish()?;
    SPARE.lock().push(work);
    Ok(())
}

pub fn enter(construct: &mut Construct) -> Result {
    let (site, credit) = (site(construct), lazy::take_credit());
    let mut work = begin(construct)?;
    work.credit = (site.kind.is_compute() && !lazy::is_as_written(work.device, work.queue)).then_some(credit);
    // What the construct waits for may still be writing the host's data.
    work.may_hold_back = work.credit.is_some() && !has(construct, flags::WAIT);
    observe::region(work.device, site, true);
    if site.kind.is_compute() {
        observe::emit(Phase::Start, || work.event(Activity::Compute))?;
    }
    work.enter(Lifetime::Structured, has(construct, flags::IF_PRESENT))?;
    if site.kind == ConstructKind::HostData {
        work.device.backend.admit_library()?;
    }
    data::lazily::forget_overwritten();
    if work.may_put_off_wait() && !waits::are_hidden(work.device, &work.device.table.lock(), &work.pieces) {
        work.withdraw_wait_credit();
    }
    let actions = actions(construct);
    actions.iter_mut().for_each(|action| action.device = action.base);
    for piece in &work.pieces {
        if let (Some(index), Some(device)) = (piece.action, piece.device) {
            actions[index].device = device as *mut u8;
        }
    }
    // A compute construct's kernels follow in the same queue, so it waits only once, at its end.
    if site.kind.is_compute() {
        work.refresh_device_pointers()?
    } else {
        work.settle()?
    }
    construct.state[0] = Box::into_raw(work) as u64;
    Ok(())
}

pub fn exit(construct: &mut Construct) -> Result {
    // SAFETY: `enter` stored the box, and generated code ends a construct once.
    let mut work = unsafe { Box::from_raw(std::mem::take(&mut construct.state[0]) as *mut Work) };
    work.exit(Lifetime::Structured, false)?;
    observe::region(work.device, site(construct), false);
    work.finish()?;
    if site(construct).kind.is_compute() {
        observe::emit(Phase::End, || work.event(Activity::Compute))?;
    }
    SPARE.lock().push(work);
    Ok(())
}

pub fn execute(construct: &mut Construct) -> Result {
    let site = site(construct);
    if has(construct, flags::ON_HOST) {
        return Ok(());
    }
    if matches!(site.kind, ConstructKind::Init | ConstructKind::Shutdown | ConstructKind::Set) {
        lazy::settle(debts::ALL)?;
    }
    let number = (construct.device_num != UNSET).then_some(construct.device_num);
    let named = construct.device_types;
    let mut types = (0..64).filter(|bit| named >> bit & 1 != 0).chain((named == 0).then_some(device_type::CURRENT));
    match site.kind {
        ConstructKind::Init => types.try_for_each(|device_type| select::init(device_type, number)),
        ConstructKind::Shutdown => types.try_for_each(|device_type| select::shutdown(device_type, number)),
        ConstructKind::Set => {
            if named != 0 || number.is_some() {
                types.try_for_each(|device_type| select::choose(device_type, number))?;
            }
            if construct.queue == UNSET { Ok(()) } else { select::set_default_queue(construct.queue) }
        }
        ConstructKind::Declare => {
            let mut pieces = Vec::new();
            data::cut(site, actions(construct).iter().enumerate(), &mut pieces)?;
            data::declare(&pieces)
        }
        ConstructKind::Wait => end(begin(construct)?),
        kind => {
            let mut work = begin(construct)?;
            observe::region(work.device, site, true);
            match kind {
                ConstructKind::EnterData => work.enter(Lifetime::Dynamic, false)?,
                ConstructKind::ExitData => work.exit(Lifetime::Dynamic, has(construct, flags::FINALIZE))?,
                _ => work.update(has(construct, flags::IF_PRESENT))?,
            }
            end(work)
        }
    }
}

pub fn launch(construct: &mut Construct, kernel: Constant<Kernel>, launch: &mut Launch) -> Result {
    let work = work(construct);
    work.recent.forget();
    if compare::is_on() {
        compare::launch(work, kernel, launch)?;
    } else {
        work.device.launch(kernel, launch, work.queue)?;
    }
    work.pending = launch.result_bytes == 0;
    Ok(())
}

pub fn reaches(construct: &mut Construct, pointer: usize, offsets: &[i64]) {
    let work = work(construct);
    if work.may_put_off_wait() && !waits::leads_to_hidden(work.device, &work.device.table.lock(), pointer, offsets) {
        work.withdraw_wait_credit();
    }
}

pub fn temporary(construct: &mut Construct, bytes: usize) -> Result<usize> {
    work(construct).temporary(bytes)
}

/// Reads (`Download`) or writes (`Upload`) the copy of a scalar that the construct's kernels see.
///
/// # Safety
/// `host` and `value` each lead to `bytes` bytes of host memory, and the side that is written is writable.
pub unsafe fn access_scalar(
    construct: &mut Construct,
    direction: Direction,
    host: usize,
    value: usize,
    bytes: usize,
) -> Result {
    let work = work(construct);
    let present =
        work.device.table.lock().find(host, bytes).filter(|e| e.contains(host, bytes)).map(|e| e.translate(host));
    if let Some(device) = present {
        work.recent.forget();
        work.copy(direction, value, device, bytes, None)?;
        return if direction == Direction::Download { work.wait() } else { Ok(()) };
    }
    let result = work.result_at(host, bytes);
    if result.is_some() || managed::contains(host) {
        work.wait()?;
    }
    copies::touch(host..host + bytes, if direction == Direction::Download { Use::Read } else { Use::Write })?;
    let scalar = result.unwrap_or(host);
    let (to, from) = if direction == Direction::Download { (value, scalar) } else { (scalar, value) };
    // SAFETY: the caller vouches for `host` and `value`, and a result's slot holds the same bytes in host memory.
    unsafe { move_bytes(to, from, bytes) };
    Ok(())
}

pub fn distinct(construct: &mut Construct, a: usize, b: usize) -> bool {
    let table = work(construct).device.table.lock();
    let block =
        |address| managed::block_at(address).map(|(start, _)| start).or_else(|| Some(table.target(address)?.start));
    matches!((block(a), block(b)), (Some(a), Some(b)) if a != b)
}

pub fn is_absent(construct: &Construct, address: usize) -> Result<bool> {
    probe::is_absent(device(construct)?, address)
}

/// # Safety
/// As for [`probe::read_current`].
pub unsafe fn read_current(construct: &Construct, address: usize, value: &mut [u8]) -> Result {
    let device = device(construct)?;
    copies::touch(address..address + value.len(), Use::Read)?;
    // SAFETY: the caller vouches for the address.
    unsafe { probe::read_current(device, join_queue(construct, device)?, address, value) }
}

/// # Safety
/// As for [`probe::read_device`].
pub unsafe fn read_device(construct: &mut Construct, address: usize, value: &mut [u8]) -> Result {
    let work = work(construct);
    // SAFETY: the caller vouches for the address.
    unsafe { probe::read_device(work.device, work.queue, address, value, &mut work.recent) }
}

pub fn are_disjoint(construct: &mut Construct, spans: &[Span]) -> bool {
    probe::are_disjoint(work(construct).device, spans)
}

pub fn bytes_left(construct: &mut Construct, address: usize) -> usize {
    probe::block_of(work(construct).device, address).end.saturating_sub(address)
}
