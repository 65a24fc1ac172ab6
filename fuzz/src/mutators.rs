//! Has libFuzzer change whole fields, most of the time.

use fastrand::Rng;
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzzer_mutate};

use crate::wire::{Fields, graft, mutate};

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let message = Fields::decode(&data[..size]).filter(|_| rng.u8(..8) > 0);
    let changed = message.and_then(|mut message| {
        mutate(&mut message, &mut rng);
        store(&message, &mut data[..most])
    });
    changed.unwrap_or_else(|| fuzzer_mutate(data, size, most))
});

fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    let changed = Fields::decode(first).zip(Fields::decode(second)).and_then(|(mut it, donor)| {
        graft(&mut it, &donor, &mut Rng::with_seed(seed.into()));
        store(&it, out)
    });
    changed.unwrap_or(0)
});

fn store(message: &Fields, out: &mut [u8]) -> Option<usize> {
    let bytes = message.encode();
    out.get_mut(..bytes.len())?.copy_from_slice(&bytes);
    Some(bytes.len())
}
