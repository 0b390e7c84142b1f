//! Hands libFuzzer's inputs to the target that `TOOLCRIB_FUZZ_TARGET` names. `scripts/fuzz` builds
//! it with `--cfg fuzzing`, and links the `main` of libFuzzer in.

#![allow(unexpected_cfgs, reason = "only scripts/fuzz sets `fuzzing`")]
#![cfg_attr(fuzzing, no_main)]

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("run scripts/fuzz instead")
}

#[cfg(fuzzing)]
#[unsafe(no_mangle)]
#[expect(unsafe_code, reason = "libFuzzer calls it by its name, with a pointer")]
unsafe extern "C" fn LLVMFuzzerTestOneInput(bytes: *const u8, length: usize) -> i32 {
    use toolcrib_cli::fuzz::{TARGETS, Target};

    static TARGET: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
        // Also for a panic on another thread, which the parser's caller might survive.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort();
        }));
        let wanted = std::env::var("TOOLCRIB_FUZZ_TARGET").unwrap_or_default();
        TARGETS.iter().find(|(name, _)| *name == wanted).expect("the name of a target").1
    });
    // SAFETY: libFuzzer lends `length` bytes for this call, and its pointer is never null.
    TARGET(unsafe { std::slice::from_raw_parts(bytes, length) });
    0
}
