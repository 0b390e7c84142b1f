//! The system calls that a worker may make: enough to compute, and to talk to the gateway.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// Allowed with any arguments.
const ALLOWED: &[c_long] = &[
    // Memory.
    libc::SYS_brk,
    libc::SYS_mremap,
    libc::SYS_munmap,
    // Waiting.
    libc::SYS_clock_nanosleep,
    libc::SYS_futex,
    libc::SYS_nanosleep,
    libc::SYS_restart_syscall,
    libc::SYS_sched_yield,
    // Time and randomness.
    libc::SYS_clock_gettime,
    libc::SYS_getrandom,
    libc::SYS_gettimeofday,
    // Exiting and crashing.
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
];

/// Binds every thread of the process. A call under another architecture's ABI kills it. Any other
/// that is not listed merely fails, since the C library tries to open files that it can do without,
/// such as the time zone's.
pub(super) fn apply() -> Result<(), seccompiler::Error> {
    let filter = SeccompFilter::new(
        rules()?,
        SeccompAction::Errno(libc::EPERM.unsigned_abs()),
        SeccompAction::Allow,
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
}

fn rules() -> Result<BTreeMap<c_long, Vec<SeccompRule>>, BackendError> {
    let outputs = [libc::STDOUT_FILENO, libc::STDERR_FILENO];
    let not_executable = masked(2, libc::PROT_EXEC, 0)?;
    // Shared memory, and memory that grows like a stack, would not count toward the limit.
    let kind = libc::MAP_SHARED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_GROWSDOWN;
    let private = masked(3, kind, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS)?;
    let conditional = [
        (libc::SYS_read, one_of(0, &[libc::STDIN_FILENO])?),
        (libc::SYS_write, one_of(0, &outputs)?),
        (libc::SYS_writev, one_of(0, &outputs)?),
        (libc::SYS_mmap, vec![SeccompRule::new(vec![not_executable.clone(), private])?]),
        (libc::SYS_mprotect, vec![SeccompRule::new(vec![not_executable])?]),
        (libc::SYS_madvise, one_of(2, &[libc::MADV_DONTNEED, libc::MADV_FREE])?),
        // `abort` signals its own process.
        (libc::SYS_tgkill, one_of(0, &[std::process::id().cast_signed()])?),
    ];
    Ok(ALLOWED.iter().map(|&call| (call, Vec::new())).chain(conditional).collect())
}

fn one_of(argument: u8, values: &[c_int]) -> Result<Vec<SeccompRule>, BackendError> {
    values.iter().map(|&value| SeccompRule::new(vec![masked(argument, !0, value)?])).collect()
}

/// Holds if the bits of `mask` in the argument at this position equal `value`.
fn masked(argument: u8, mask: c_int, value: c_int) -> Result<SeccompCondition, BackendError> {
    let comparison = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
    let value = value.cast_unsigned().into();
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)
}
