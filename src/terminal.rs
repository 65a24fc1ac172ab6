//! The command's progress on standard error, and its Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use trtmend::Progress;

const WIPE_LINE: &str = "\r\x1b[K";

/// A smaller write is over before its progress could be read.
const LONG_WRITE: u64 = 256 << 20;

/// Keeps one line of the terminal up to date, and wipes it at the end.
pub fn show_writing(written: u64, total: u64) {
    show(match total {
        ..LONG_WRITE => return,
        _ if written == total => WIPE_LINE.to_owned(),
        _ => format!("{WIPE_LINE}Writing {:.1} GB: {}%", total as f64 / 1e9, written * 100 / total),
    });
}

/// A log gets the steps, and a terminal also a line that counts the seconds.
pub fn show_build(progress: Progress) {
    match progress {
        Progress::Step(step) => show(format!("{step}\n")),
        Progress::Waiting(wait) if io::stderr().is_terminal() => show(format!("{WIPE_LINE}{wait}")),
        Progress::Waiting(_) => {}
    }
}

fn show(text: String) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// A signal sets `interrupt`, so that `work` can clean up. The process then ends by that signal.
pub fn interruptible<T, E>(
    interrupt: &Arc<AtomicBool>,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, caught.clone(), signal as usize)
            .and(flag::register(signal, interrupt.clone()))
            .expect("these signals can be caught");
    }
    work().inspect_err(|_| {
        if let signal @ 1.. = caught.load(Ordering::SeqCst) {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    })
}
