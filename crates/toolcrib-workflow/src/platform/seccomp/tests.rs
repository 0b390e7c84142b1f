//! The filter alone, without Landlock, each time in a child process.

#![expect(unsafe_code, reason = "code that escaped the engine would make raw system calls")]

use std::io;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::process::{Command, Output};

use libc::c_long;
use rustix::process::{Resource, Rlimit, setrlimit};

/// Tells a child that reached its end from one that ran no test.
const FINISHED: i32 = 42;

/// Runs the calling test again in a child, which applies the filter and then calls `action`.
fn filtered(action: impl FnOnce()) -> Output {
    const IS_CHILD: &str = "TOOLCRIB_TEST_FILTERED";
    if std::env::var_os(IS_CHILD).is_some() {
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
        super::apply().unwrap();
        action();
        std::process::exit(FINISHED);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", &test]).env(IS_CHILD, "1").output().unwrap()
}

fn assert_denied(call: c_long, [first, second, third, fourth]: [c_long; 4]) {
    const NONE: c_long = 0;
    // SAFETY: no argument points to memory of this process.
    let result = unsafe { libc::syscall(call, first, second, third, fourth, NONE, NONE) };
    let error = io::Error::last_os_error().raw_os_error();
    assert_eq!((result, error), (-1, Some(libc::EPERM)), "system call {call}");
}

#[test]
fn files_sockets_and_other_processes_are_out_of_reach() {
    let parent = parent_id().into();
    let child = filtered(|| {
        // Without the filter these arguments are invalid, which is another error.
        for call in [
            libc::SYS_openat,
            libc::SYS_openat2,
            libc::SYS_unlinkat,
            libc::SYS_socket,
            libc::SYS_socketpair,
            libc::SYS_execve,
            libc::SYS_execveat,
            libc::SYS_clone,
            libc::SYS_clone3,
            libc::SYS_ptrace,
            libc::SYS_process_vm_readv,
            libc::SYS_pidfd_open,
            libc::SYS_io_uring_setup,
            libc::SYS_prlimit64,
            libc::SYS_ioctl,
            libc::SYS_read,
            libc::SYS_write,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open,
        ] {
            assert_denied(call, [-1; 4]);
        }
        // Signal 0 is never delivered.
        assert_denied(libc::SYS_kill, [parent, 0, 0, 0]);
        assert_denied(libc::SYS_tkill, [parent, 0, 0, 0]);
        assert_denied(libc::SYS_tgkill, [parent, parent, 0, 0]);
        assert!(std::fs::File::open("/").is_err());
        assert!(std::thread::Builder::new().spawn(|| {}).is_err());
    });
    assert_eq!(child.status.code(), Some(FINISHED), "{child:?}");
}

#[test]
fn new_memory_is_private_and_not_executable() {
    let child = filtered(|| {
        let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        for (protection, flags) in [
            (libc::PROT_EXEC, private),
            (libc::PROT_READ, libc::MAP_SHARED | libc::MAP_ANONYMOUS),
            (libc::PROT_READ, libc::MAP_PRIVATE),
            (libc::PROT_READ, private | libc::MAP_GROWSDOWN),
        ] {
            assert_denied(libc::SYS_mmap, [0, 4096, protection.into(), flags.into()]);
        }
        assert_denied(libc::SYS_mprotect, [0, 0, libc::PROT_EXEC.into(), 0]);
        std::hint::black_box(vec![1_u8; 64 << 20]);
    });
    assert_eq!(child.status.code(), Some(FINISHED), "{child:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_x32_abi_is_denied() {
    let child = filtered(|| assert_denied(libc::SYS_getpid | 0x4000_0000, [0; 4]));
    assert_eq!(child.status.code(), Some(FINISHED), "{child:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_i386_abi_kills_the_process() {
    const GETPID: u32 = 20;
    // SAFETY: `getpid` changes nothing but registers, which are declared.
    let child = filtered(|| unsafe {
        std::arch::asm!("int 0x80", inlateout("eax") GETPID => _, clobber_abi("C"));
    });
    // A kernel without that ABI faults instead.
    assert!(matches!(child.status.signal(), Some(libc::SIGSYS | libc::SIGSEGV)), "{child:?}");
}

#[test]
fn an_abort_still_ends_the_process() {
    let child = filtered(|| std::process::abort());
    // musl aborts with `tkill`, which could reach any process, and faults when that is denied.
    let is_glibc = cfg!(target_env = "gnu");
    assert!(child.status.signal().is_some_and(|signal| signal == libc::SIGABRT || !is_glibc));
}
