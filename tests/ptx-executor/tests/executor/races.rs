//! On random programs, the race detector agrees with the definition of a race.

use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;
use ptx_executor::{Access, Cause, Launch, LaunchError};

use crate::support::{Device, module_around};

const THREADS: usize = 96;

#[derive(Debug)]
enum Step {
    Access { thread: usize, kind: Access, bytes: Range<usize> },
    WarpSync { warp: usize, lanes: u32 },
    Barrier,
}

impl Step {
    /// Few threads and few bytes, so that accesses meet.
    fn random(rng: &mut Rng) -> Self {
        let lanes = [u32::MAX, 0b011, 0b101, 0b110][rng.usize(..4)];
        let warp = [0, 0, 0, 0, 0, 1, 1, 2][rng.usize(..8)];
        let (kind, size) = match rng.u8(..12) {
            0 => return Self::Barrier,
            1..5 => return Self::WarpSync { warp, lanes },
            5..9 => (Access::Read, 1 << rng.u8(..4)),
            9..11 => (Access::Write, 1 << rng.u8(..4)),
            _ => (Access::Atomic, 4),
        };
        let start = rng.usize(..8 / size) * size;
        Self::Access { thread: 32 * warp + rng.usize(..3), kind, bytes: start..start + size }
    }

    fn threads(&self) -> Vec<usize> {
        match *self {
            Self::Access { thread, .. } => vec![thread],
            Self::WarpSync { warp, lanes } => {
                (0..32).filter(|lane| lanes >> lane & 1 == 1).map(|lane| 32 * warp + lane).collect()
            }
            Self::Barrier => (0..THREADS).collect(),
        }
    }

    fn ptx(&self) -> String {
        match self {
            Self::Access { thread, kind, bytes } => {
                let (bits, address) = (8 * bytes.len(), format!("[cell+{}]", bytes.start));
                let access = match kind {
                    Access::Read => format!("ld.shared.u{bits} %rd0, {address}"),
                    Access::Write => format!("st.shared.u{bits} {address}, 0"),
                    Access::Atomic => format!("red.shared.add.u32 {address}, 1"),
                };
                format!("setp.eq.u32 %p0, %tid32, {thread}; @%p0 {access};")
            }
            Self::WarpSync { warp, lanes } => format!(
                "sub.u32 %r0, %tid32, {}; shr.u32 %r0, {lanes}, %r0; and.b32 %r0, %r0, 1;
                setp.ne.u32 %p0, %r0, 0; @%p0 bar.warp.sync {lanes};",
                32 * warp
            ),
            Self::Barrier => "bar.sync 0;".into(),
        }
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Access { kind, bytes, .. },
                Self::Access { kind: second, bytes: others, .. },
            ) => {
                (kind != second || *kind == Access::Write)
                    && bytes.clone().any(|byte| others.contains(&byte))
            }
            _ => false,
        }
    }
}

/// Each thread keeps the set of steps that are known to come before its next one.
fn has_race(steps: &[Step]) -> bool {
    let mut known = vec![HashSet::new(); THREADS];
    steps.iter().enumerate().any(|(number, step)| {
        let threads = step.threads();
        let before: HashSet<_> =
            threads.iter().flat_map(|&thread| &known[thread]).copied().chain([number]).collect();
        threads.into_iter().for_each(|thread| known[thread].clone_from(&before));
        (0..number)
            .any(|earlier| !before.contains(&earlier) && step.conflicts_with(&steps[earlier]))
    })
}

fn reports_race(steps: &[Step]) -> bool {
    let first_write = Step::Access { thread: 0, kind: Access::Write, bytes: 0..8 };
    let body: String = [first_write, Step::Barrier].iter().chain(steps).map(Step::ptx).collect();
    let mut device = Device::new(&module_around(&format!(".shared .b64 cell; {body}")));
    match device.try_run("test", Launch::linear(2, THREADS as u32), &[0]) {
        Ok(_) => false,
        Err(LaunchError::Fault(fault)) if matches!(fault.cause, Cause::Race { .. }) => true,
        Err(error) => panic!("{error}"),
    }
}

/// Programs grow a step at a time and drop each step that races, so that long histories are tried.
#[test]
fn exactly_the_racy_programs_are_reported() {
    let mut rng = Rng::with_seed(3);
    let mut verdicts = [0; 2];
    for _ in 0..300 {
        let mut steps = Vec::new();
        for _ in 0..24 {
            steps.push(Step::random(&mut rng));
            let is_racy = has_race(&steps);
            assert_eq!(reports_race(&steps), is_racy, "{steps:?}");
            steps.pop_if(|_| is_racy);
            verdicts[usize::from(is_racy)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 1000), "one verdict is rare: {verdicts:?}");
}
