//! Launches, and what threads ask of the emulated device.

use accc::entry::*;
use accc_abi::ConstructKind::Parallel;
use accc_abi::{ArgumentHeader, Clause, Layout, Thread, kernel_flags};

use crate::driver::fake;
use crate::program::*;
use crate::{ALL, ends, fails, passes};

/// Runs two gangs of `workers` by `lanes` threads that may wait for each other.
fn gangs(workers: i64, lanes: i64, body: impl Fn(&ArgumentHeader, Thread) + Sync + 'static) {
    within(construct(Parallel, 1, vec![]), |construct, _| {
        let adjust = |kernel: &mut accc_abi::Kernel, launch: &mut accc_abi::Launch| {
            kernel.flags = kernel_flags::SYNCHRONISES;
            (launch.gangs[0], launch.workers, launch.lanes, launch.scratch_per_gang) = (2, workers, lanes, 64);
        };
        launch(construct, adjust, body);
    });
}

#[test]
fn every_iteration_runs_once_and_results_come_back() {
    passes(ALL, || {
        let (hits, mut result) = (leak([0u8; 1000]), 5u64);
        within(construct(Parallel, 1, vec![whole(Clause::Copy, "hits", hits)]), |construct, d| {
            let adjust = |kernel: &mut accc_abi::Kernel, launch: &mut accc_abi::Launch| {
                (kernel.layout, launch.lanes, launch.extents[0]) = (Layout::Threads, 0, 1000);
                (launch.results, launch.result_bytes) = (place(&mut result) as _, 8);
            };
            launch(construct, adjust, move |header, thread| {
                let first = thread.gang[0] * thread.lanes + thread.lane;
                (first..1000)
                    .step_by((thread.gangs[0] * thread.lanes) as usize)
                    .for_each(|i| *at::<u8>(d[0] + i as usize) += 1);
                if first == 0 {
                    *at::<u64>(header.results as usize) += 1 + u64::from(*at::<u32>(header.ticket as usize));
                }
            });
        });
        assert_eq!((*hits, result), ([1; 1000], 6));
    });
}

#[test]
fn a_kernel_starts_early_only_if_its_image_says_that_it_waits() {
    ends("nvidia", &[("FAKE_CUDA_KERNELS_WAIT", "1")], 0, &[], || {
        serial(vec![], |_| ());
        unsafe { std::env::remove_var("FAKE_CUDA_KERNELS_WAIT") };
        serial(vec![], |_| ());
        assert_eq!((fake("early_starts", &[]), fake("launches", &[0])), (1, 2));
    });
}

#[test]
fn multicore_gangs_run_on_threads_of_their_own() {
    passes(&["multicore"], || {
        let threads = log();
        for _ in 0..100 {
            within(construct(Parallel, 1, vec![]), |construct, _| {
                let record = |_: &ArgumentHeader, thread: Thread| {
                    threads.lock().unwrap().push((thread.gang[0], std::thread::current().id()))
                };
                launch(construct, |kernel, _| kernel.layout = Layout::Gangs, record);
            });
        }
        let threads = threads.lock().unwrap();
        let pairs: std::collections::HashSet<_> = threads.iter().collect();
        let ids: std::collections::HashSet<_> = threads.iter().map(|(_, id)| id).collect();
        assert_eq!((threads.len(), pairs.len(), ids.len()), (300, 3, 3));
    });
}

#[test]
fn shuffles_and_barriers_give_the_same_sum_in_every_order() {
    for order in ["forward", "reverse", "random:3"] {
        ends("emulated", &[("ACCC_EMULATED_ORDER", order)], 0, &[], || {
            let sums = log();
            gangs(8, 8, |header, thread| {
                // Each worker has a mask of its own, and one of them leaves early.
                if thread.worker == 5 {
                    return;
                }
                let (first, mut sum) = (thread.worker as u32 % 4 * 8, thread.lane as u32 + 1);
                for distance in [4, 2, 1] {
                    sum +=
                        unsafe { accc_emulated_shuffle(0xff << first, sum, first + (thread.lane as u32 ^ distance)) };
                }
                let partial = at::<[u32; 8]>(header.scratch as usize + 64 * thread.gang[0] as usize);
                partial[thread.worker as usize] = sum;
                unsafe { accc_emulated_barrier() };
                sums.lock().unwrap().push(partial[..5].iter().chain(&partial[6..]).sum::<u32>());
            });
            assert_eq!(*sums.lock().unwrap(), [7 * 36; 2 * 56]);
        });
    }
}

#[test]
fn the_order_of_gangs_and_threads_can_be_reversed() {
    ends("emulated", &[("ACCC_EMULATED_ORDER", "reverse")], 0, &[], || {
        let turns = log();
        gangs(1, 2, |_, thread| turns.lock().unwrap().push((thread.gang[0], thread.lane)));
        assert_eq!(*turns.lock().unwrap(), [(1, 1), (1, 0), (0, 1), (0, 0)]);
    });
}

#[test]
fn threads_that_wait_in_different_places_are_a_deadlock() {
    fails(&["emulated"], &["wait for each other for ever", "test.c:1", "1 threads wait for the gang and 31"], || {
        gangs(1, 32, |_, thread| unsafe {
            if thread.lane == 0 { accc_emulated_barrier() } else { accc_emulated_warp_barrier(!0) }
        });
    });
}

#[test]
fn device_code_may_touch_its_stack_and_heap_until_it_frees_it() {
    fails(&["emulated"], &["accesses 4 bytes outside any block"], || {
        serial(vec![], |_| unsafe {
            let (local, block) = (0u64, accc_emulated_malloc(24));
            accc_emulated_access(address(&local) as _, 8, std::ptr::null());
            accc_emulated_access(block, 24, std::ptr::null());
            accc_emulated_free(block);
            accc_emulated_access(block, 4, std::ptr::null());
        });
    });
}

#[test]
fn notifications_and_timing_have_the_layout_that_scripts_parse() {
    let expected = [
        "upload CUDA data  file=test.c function=main line=50 device=0 threadid=1 variable=v bytes=8\n",
        "launch CUDA kernel  file=test.c function=main line=50 device=0 threadid=1 num_gangs=1 num_workers=1 vector_length=1 grid=1 block=1\n",
        "Accelerator Kernel Timing data\ntest.c\n  main  NVIDIA  devicenum=0\n    time(us): ",
        "    50: compute region reached 1 time\n        50: kernel launched 1 time\n            grid: [1]  block: [1]\n             device time(us): total=1,500 ",
        "    50: data region reached 2 times\n        50: data copyin transfers: 1\n",
    ];
    ends("nvidia", &[("PGI_ACC_NOTIFY", "3"), ("NVCOMPILER_ACC_TIME", "1")], 0, &expected, || {
        serial(vec![whole(Clause::Copy, "v", leak(0i64))], |_| ());
    });
}
