//! The words for a deep copy's errors, which name a pointer by its path from the clause's variable.

use std::collections::BTreeMap;
use std::ffi::CString;

use accc_abi::link_flags::CONTAINER;
use accc_abi::reach_flags::INDEXED;
use accc_abi::{Item, LinkKind, item_flags};
use parking_lot::Mutex;

use super::heap;
use super::reach::Node;
use super::slot::{Lead, Slot};
use super::store::{Id, Named, Store};
use crate::data::explain::{action, located};
use crate::error::{Code, Error};
use crate::records::{Constant, Origin};
use crate::types::variable;
use crate::{device, program};

pub const MOST_UNFOLLOWED: usize = 16;
/// A path through more pointers than this loses its middle.
const LONGEST_PATH: usize = 6;
/// An address this close to a pointer is taken to have come from it.
const NEAR: usize = 1 << 24;

/// Whether a slot leads to one object, and not to an array.
fn is_single(slot: &Slot) -> bool {
    slot.link.kind == LinkKind::Single || (slot.link.kind == LinkKind::Heap && !slot.link.target().has(INDEXED))
}

/// The index of the element that holds a slot, and the way from that element to it.
fn step(slot: &Slot, base: usize, node: Node) -> (isize, String) {
    let (distance, name) =
        (slot.at.wrapping_sub(base).wrapping_sub(slot.link.offset as usize) as isize, slot.link.name());
    let size = if node.variant_count > 0 || slot.link.count == 0 { isize::MAX } else { node.size() as isize };
    let repetition = distance.rem_euclid(size).checked_div(slot.link.pitch as isize).unwrap_or(0);
    (distance.div_euclid(size), name.replacen("[]", &format!("[{repetition}]"), 1))
}

fn through_pointer(name: &str) -> String {
    name.strip_prefix('.').map_or_else(|| name.to_owned(), |member| format!("->{member}"))
}

fn path_in_root(slot: &Slot, within: Named) -> String {
    let (index, name) = step(slot, within.base, within.node);
    let Origin::Clause(_, item) = within.origin else { return format!("(mapped data){name}") };
    let is_pointer = item.flags & item_flags::BARE_POINTER != 0
        || item.clause == accc_abi::Clause::Translate
        || item.flags & item_flags::INFERRED != 0;
    let is_array = item.rank > 0 || item.flags & item_flags::ARRAY != 0;
    match variable(&item.name()) {
        "this" if index == 0 => name.trim_start_matches('.').to_owned(),
        pointer if is_pointer && index == 0 && name.starts_with('.') => format!("{pointer}{}", through_pointer(&name)),
        array if is_pointer || is_array => format!("{array}[{index}]{name}"),
        object => format!("{object}{name}"),
    }
}

/// A slot as the program would write it, as in `mesh.rows[3].cells`.
fn path(store: &Store, slot: &Slot) -> String {
    let (mut slot, mut steps) = (*slot, Vec::new());
    let mut skips = false;
    let root = loop {
        let Some(id) = store.holding(slot.at) else {
            break store.loose.get(&slot.at).map_or(String::new(), |loose| path_in_root(&slot, loose.within));
        };
        let Some(finder) = store.slot_at(store[id].finder()) else {
            break format!("{}...{}", variable(&store.origin(id).name()), slot.link.name().trim_start_matches('.'));
        };
        skips |= steps.len() == LONGEST_PATH;
        if !skips {
            let (index, name) = step(&slot, finder.host, finder.link.target());
            steps.push(if is_single(&finder) && index == 0 {
                through_pointer(&name)
            } else {
                format!("[{index}]{name}")
            });
        }
        slot = finder;
    };
    root + if skips { "..." } else { "" } + &steps.into_iter().rev().collect::<String>()
}

/// What the present table says of a block, and the block's element 0. It reads like a clause on the block's path.
pub fn origin_of(store: &Store, id: Id) -> (Origin, usize) {
    static ITEMS: Mutex<BTreeMap<(String, usize), Constant<Item>>> = Mutex::new(BTreeMap::new());
    let (Origin::Clause(site, item), Some(finder)) = (store.origin(id), store.slot_at(store[id].finder())) else {
        return (store.origin(id), store[id].start);
    };
    let (name, node) = (format!("{}[:]", path(store, &finder)), finder.link.target());
    let describe = || {
        let name = CString::new(name.clone()).unwrap_or_default().into_raw();
        let (flags, reach) = (item.flags & item_flags::IMPLICIT, std::ptr::null());
        let item = Item { clause: item.clause, flags, name, type_name: node.type_name, rank: 1, ty: node.ty, reach };
        // SAFETY: the record and its name are never freed, and the rest is the program's constant data.
        unsafe { Constant::new(Box::into_raw(Box::new(item))) }
    };
    (Origin::Clause(site, *ITEMS.lock().entry((name.clone(), item.address())).or_insert_with(describe)), finder.host)
}

/// The variable that a directive should name to act on a slot.
fn root_name(path: &str) -> &str {
    path.split(['.', '[', '-']).next().unwrap_or(path)
}

pub fn moved(store: &Store, slot: &Slot, origin: Origin) -> Error {
    let (name, now) = (path(store, slot), Slot::read(slot.link, slot.at, Lead::Same));
    let what = if slot.link.has(CONTAINER) { "was resized or moved" } else { "was changed, or its target freed," };
    let mut error =
        located(Error::new(format!("`{name}` {what} on the host while it was on the device")), origin.site());
    if slot.link.kind == LinkKind::Bounded {
        let [then, now] = [slot.size, now.size].map(|bytes| bytes / slot.link.target().size());
        error = error.note(format!("It had {then} elements when it was copied, and has {now} now."));
    }
    if let Some(id) = slot.block() {
        error = error.note(format!("The device copy comes from {}.", action(store.origin(id))));
    }
    let root = root_name(&name);
    error.code(Code::NotPresent).note(format!("It is needed by {}.", action(origin))).note(format!(
        "`update device({root})` after the change maps it anew. If the device has results there, `update self({root})` must come before it."
    ))
}

pub fn overlap(store: &Store, id: Id, slot: &Slot, origin: Origin) -> Error {
    let name = format!("{}{}", variable(&origin.name()), slot.link.name());
    let other =
        store.slot_at(store[id].finder()).map_or("another pointer".to_owned(), |it| format!("`{}`", path(store, &it)));
    located(
        Error::new(format!("variable in data clause is partially present on the device: name={name}")),
        origin.site(),
    )
    .code(Code::PartlyPresent)
    .note(format!(
        "Some of its elements are on the device as the target of {other}, from {}.",
        action(store.origin(id))
    ))
    .note("The device has changed them, and a device copy cannot grow.")
    .help("map the container that owns the elements first, or both in one directive")
}

pub fn set_to_device_memory(store: &Store, slot: &Slot) -> Error {
    Error::new(format!(
        "device code has given `{}` memory of the device's own, which cannot come back",
        path(store, slot)
    ))
    .code(Code::Execution)
    .help("give the container its final size on the host, before the region")
}

/// The last pointers that regions could have used, and that were not followed: each one's value, and why not.
static UNFOLLOWED: Mutex<Vec<(usize, usize, String, &'static str)>> = Mutex::new(Vec::new());

fn reason(slot: &Slot) -> (&'static str, &'static str) {
    const BY_HAND: &str = "map its target with a clause of its own before the region, or allocate that on the heap";
    match slot.link.kind {
        LinkKind::Union => ("it is in a union, which may hold something else", "take the pointer out of the union"),
        LinkKind::Untyped => (
            "it points to `void` or to an incomplete type",
            "give it its target's type, or map the target with a clause of its own",
        ),
        LinkKind::Raw => {
            ("it is a raw pointer", "compile and link with -gpu=deepcopy, or map its target with a clause of its own")
        }
        _ if device::is_on_stack(slot.host) => ("it points into the stack", BY_HAND),
        _ if program::is_static(slot.host) => ("it points to a global or static variable", BY_HAND),
        _ if !heap::is_tracked() => {
            ("the size of its heap block is not known", "give -gpu=deepcopy when linking the program too")
        }
        _ => ("it points to no block of the heap; its target may have been freed", BY_HAND),
    }
}

pub fn note_unfollowed(store: &Store, places: &[usize]) {
    for slot in places.iter().filter_map(|&at| store.slot_at(at)).filter(|slot| slot.lead == Lead::Same) {
        let mut unfollowed = UNFOLLOWED.lock();
        if !unfollowed.iter().any(|&(at, value, ..)| (at, value) == (slot.at, slot.host)) {
            let (why, help) = reason(&slot);
            unfollowed.truncate(4 * MOST_UNFOLLOWED);
            unfollowed.insert(
                0,
                (slot.at, slot.host, format!("`{}` was not followed, because {why}.", path(store, &slot)), help),
            );
        }
    }
}

/// Adds to a kernel's fault the pointers that may have caused it. `Err` has the error back if there are none.
pub fn with_unfollowed(error: Error, address: Option<usize>) -> Result<Error, Error> {
    let unfollowed = UNFOLLOWED.lock();
    let suspects: Vec<_> = match address {
        Some(address) => {
            let near = unfollowed.iter().filter(|(_, value, ..)| value.abs_diff(address) < NEAR);
            near.min_by_key(|(_, value, ..)| (*value > address, value.abs_diff(address))).into_iter().collect()
        }
        None => unfollowed.iter().take(4).collect(),
    };
    match suspects.first() {
        Some((.., help)) => Ok(suspects.iter().fold(error, |error, (_, _, why, _)| error.note(why)).help(help)),
        None => Err(error),
    }
}
