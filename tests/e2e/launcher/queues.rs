//! Programs that queue more than the hardware's queue holds.

use omniprobe_tests::sum;

use super::*;

/// Runs `launches` with and without `-i`, and checks that `kernel` was timed, and analysed, so many times.
#[track_caller]
fn assert_all_are_seen(arguments: &str, kernel: &str, launches: usize, variables: &[(&str, &str)]) {
    for flags in ["", "-i -a MemoryAnalysis"] {
        let mut command = emulated(flags);
        command.envs(variables.iter().copied());
        let (rows, run) = table(command, &program("launches"), arguments);
        assert_eq!(run.stdout, "launches: ok\n");
        let rows: Vec<_> = rows.iter().filter(|row| row.kernel() == kernel).collect();
        if flags.is_empty() {
            assert_eq!(rows.len(), launches);
        } else {
            assert_eq!(sum(rows, "executions"), 2 * launches as u64, "{}", run.stderr);
        }
    }
}

#[test]
fn a_hundred_thousand_unsynchronised_launches_are_right() {
    assert_all_are_seen("repeat 100000", "first", 100_000, &[]);
}

/// They fit HIP's queue of 16,384 packets, and would not with ours added.
#[test]
fn launches_pile_up_behind_a_kernel_that_waits_for_the_host() {
    // With its usual room for arguments, HIP itself would wait for the first kernel.
    assert_all_are_seen("behind-the-host 12000", "step", 12_001, &[("HSA_KERNARG_POOL_SIZE", "16777216")]);
}

#[test]
fn graphs_of_several_threads_share_one_queue() {
    let variables = [("GPU_MAX_HW_QUEUES", "1"), ("ROC_AQL_QUEUE_SIZE", "1024")];
    assert_all_are_seen("graphs-in-threads 6 10", "step", 6 * 10 * 250, &variables);
}

#[test]
fn hip_is_kept_from_ringing_the_hardwares_doorbell() {
    assert_all_are_seen("repeat 3", "first", 3, &[("DEBUG_CLR_DIRECT_DOORBELL", "1")]);

    let mut command = emulated("-- env DEBUG_CLR_DIRECT_DOORBELL=1");
    let run = command.arg(program("launches")).args(["repeat", "3"]).succeed();
    assert_contains(&run.stderr, "run unchanged and are not counted; unset DEBUG_CLR_DIRECT_DOORBELL");
}
